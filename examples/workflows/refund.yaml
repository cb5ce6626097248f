name: refund
description: Refunds an order. A large amount waits for a person's approval.

inputs:
  schema:
    type: object
    required: [order, amount]
    additionalProperties: false
    properties:
      order: {type: string}
      amount: {type: number, exclusiveMinimum: 0}
    examples: [{order: A1, amount: 900}]

key: "{{ inputs.order }}"
concurrency: {max_runs: unlimited}

steps:
  start: {kind: manual}

  size:
    kind: branch
    depends_on: start
    cases:
      - {when: "inputs.amount > {{ config.approval_above | 100 }}", goto: signoff}
    default: pay

  signoff:
    kind: approval
    depends_on: size
    question: "Refund {{ inputs.amount }} on order {{ inputs.order }}?"
    details: "{{ inputs }}"
    timeout: 1w

  # A real workflow would make an `http` call here. It would carry this key by itself.
  pay:
    kind: assign
    depends_on: [size, signoff]
    value: {order: "{{ inputs.order }}", refunded: "{{ inputs.amount }}", reference: "{{ env.idempotency_key }}"}

  done:
    kind: finish
    depends_on: pay
    output: "{{ steps.pay.output }}"
