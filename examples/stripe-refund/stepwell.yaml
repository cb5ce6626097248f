# A Stripe-signed refund that two people in finance approve from a mailed link.
#
#   stepwell serve --config examples/stripe-refund/stepwell.yaml --env .env
#
# .env sets STRIPE_WEBHOOK_SECRET, STRIPE_API_KEY, SMTP_URL, OPS_TOKEN, ADA_TOKEN and GRACE_TOKEN.
# Point Stripe at <gateway.url>/hooks/stripe.
workflows:
  - file: refund.yaml

vars:
  finance_mail: finance@example.com
  stripe_api: https://api.stripe.com
  stripe_api_is_private: false

email: {url: "{{secret:SMTP_URL}}", from: flows@example.com}

principals:
  - {id: ops, role: operator, token: "{{secret:OPS_TOKEN}}"}
  - {id: ada, role: user, token: "{{secret:ADA_TOKEN}}", labels: {team: finance}}
  - {id: grace, role: user, token: "{{secret:GRACE_TOKEN}}", labels: {team: finance}}
