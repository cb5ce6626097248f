name: support
description: Answers a customer's message. A refund waits for an operator.

inputs:
  schema:
    type: object
    required: [message]
    properties:
      message: {type: string}

concurrency: {max_runs: unlimited}
limits: {tokens: 50000}

steps:
  start: {kind: manual}

  help:
    kind: agent
    depends_on: start
    system: You work in a shop's support. Look an order up before you refund it, and never refund more than its total.
    instruction: "{{ inputs.message }}"
    output_contract: A short reply to the customer.
    tools: [find_order, refund]
    # Without `to`, a customer who starts this run could approve their own refund.
    approve: {tools: refund, to: operator}
    limits: {steps: 10}
    timeout: 1w

  done: {kind: finish, depends_on: help, output: "{{ steps.help.output }}"}
