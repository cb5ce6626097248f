name: stripe-refund
description: Refunds a charge that Stripe warns is fraudulent, once two people in finance agree.

inputs:
  schema:
    type: object
    required: [charge, fraud_type]
    properties:
      charge: {type: string}
      fraud_type: {type: string}

key: "{{ inputs.charge }}"
concurrency: {max_runs: unlimited}

steps:
  # The scheme checks the signature and its age, and knows a redelivery by the event's id.
  warning:
    kind: webhook
    path: /hooks/stripe
    auth: {hmac: {scheme: stripe, secret: "{{secret:STRIPE_WEBHOOK_SECRET}}"}}
    filter: body.type == "radar.early_fraud_warning.created" && body.data.object.actionable
    inputs:
      charge: "{{ payload.body.data.object.charge }}"
      fraud_type: "{{ payload.body.data.object.fraud_type }}"

  # One denial ends the run as refused.
  signoff:
    kind: approval
    depends_on: warning
    question: "Refund charge {{ inputs.charge }}, reported as {{ inputs.fraud_type }}?"
    details: "{{ inputs }}"
    to: {labels: {team: finance}}
    required: 2
    timeout: 3d
    notify: {to: "{{ config.finance_mail }}", remind_every: 1d}

  # Each attempt carries the same Idempotency-Key, so Stripe makes one refund.
  refund:
    kind: http
    depends_on: signoff
    method: POST
    url: "{{ config.stripe_api }}/v1/refunds"
    allow_private: "{{ config.stripe_api_is_private }}"
    headers: {Authorization: "Bearer {{secret:STRIPE_API_KEY}}"}
    form: {charge: "{{ inputs.charge }}", reason: fraudulent}
    retry: {max: 5, backoff: 1s}

  done:
    kind: finish
    depends_on: refund
    output:
      refund: "{{ steps.refund.output.json.id }}"
      approved_by: "CEL: steps.signoff.output.votes.map(vote, vote.by)"
