name: refund
description: Pays an amount back on an order.
tool: {}
# So a user can reach it only through the agent, and its approval.
access: {roles: operator}

inputs:
  schema:
    type: object
    required: [order, amount]
    additionalProperties: false
    properties:
      order: {type: string}
      amount: {type: number, exclusiveMinimum: 0}

steps:
  start: {kind: manual}

  # A real workflow would make an `http` call here. It would carry this key by itself.
  pay:
    kind: assign
    depends_on: start
    value: {refunded: "{{ inputs.amount }}", reference: "{{ env.idempotency_key }}"}

  done: {kind: finish, depends_on: pay, output: "{{ steps.pay.output }}"}
