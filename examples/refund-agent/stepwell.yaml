# A support agent that may look orders up by itself, and needs a person's approval for each refund.
#
#   stepwell run examples/refund-agent/stepwell.yaml --workflow support \
#     --input '{"message": "The lamp of order A1 came broken. I want my money back."}'
workflows:
  - {file: support.yaml}
  - {file: find-order.yaml}
  - {file: refund.yaml}

# The playbook stands in for a model, so this runs offline. For a real one, write instead:
#   intelligence: {endpoints: https://api.anthropic.com, dialect: anthropic, token: "{{secret:MODEL_KEY}}", model: ...}
intelligence:
  endpoints: mock:file:playbook.json
