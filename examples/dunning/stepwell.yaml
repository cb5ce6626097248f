# Chases an unpaid invoice by mail, until it is paid or finance writes it off.
#
#   export SMTP_URL=smtp://user:password@mail.example.com FINANCE_TOKEN=... BILLING_TOKEN=...
#   stepwell serve --config examples/dunning/stepwell.yaml
#   STEPWELL_TOKEN=$BILLING_TOKEN stepwell start dunning --input '{"invoice": "INV-7", "email": "ada@example.com", "amount": 900}'
workflows:
  - {name: dunning, file: dunning.yaml}

principals:
  - {id: billing, role: agent, token: "{{secret:BILLING_TOKEN}}"}
  - {id: finance, role: user, token: "{{secret:FINANCE_TOKEN}}", labels: {team: finance}}

email: {url: "{{secret:SMTP_URL}}", from: billing@example.com}

vars:
  payments_url: https://payments.example.com
  payments_are_private: false
  finance_email: finance@example.com
  # How long the customer has after each reminder.
  patience: 1w
