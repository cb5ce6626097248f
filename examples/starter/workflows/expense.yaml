name: expense
description: Books an expense. One above 100 waits for approval.

inputs:
  schema:
    type: object
    required: [what, amount]
    additionalProperties: false
    properties:
      what: {type: string}
      amount: {type: number, exclusiveMinimum: 0}
    examples: [{what: Train, amount: 240}]

# A run that waits for a person should not hold back the next one.
concurrency: {max_runs: unlimited}

steps:
  start: {kind: manual}

  size:
    kind: branch
    depends_on: start
    cases:
      - {when: inputs.amount > 100, goto: signoff}
    default: book

  signoff:
    kind: approval
    depends_on: size
    question: "Pay {{ inputs.amount }} for {{ inputs.what }}?"
    timeout: 30d

  book:
    kind: assign
    depends_on: [size, signoff]
    value: {what: "{{ inputs.what }}", paid: "{{ inputs.amount }}"}

  done:
    kind: finish
    depends_on: book
    output: "{{ steps.book.output }}"
