name: dunning
description: Sends up to three reminders for an invoice, and then asks finance to write it off.

inputs:
  schema:
    type: object
    required: [invoice, email, amount]
    additionalProperties: false
    properties:
      invoice: {type: string}
      email: {type: string, format: email}
      amount: {type: number, exclusiveMinimum: 0}

key: "{{ inputs.invoice }}"
concurrency: {max_runs: unlimited}
retry: {max: 5, backoff: 30s}

steps:
  start: {kind: manual}

  # The payment provider will call `paid`, whose URL is known before that step begins.
  link:
    kind: http
    depends_on: start
    method: POST
    url: "{{ config.payments_url }}/payment-links"
    allow_private: "{{ config.payments_are_private }}"
    json: {invoice: "{{ inputs.invoice }}", amount: "{{ inputs.amount }}", callback: "{{ steps.paid.url }}"}

  # From here two lanes run side by side. The first to reach a `finish` ends the other.

  paid:
    kind: webhook.wait
    depends_on: link
    timeout: 365d
    schema: {type: object, required: [reference]}

  thank:
    kind: notify
    depends_on: paid
    when: steps.paid.output.webhook_received
    to: "{{ inputs.email }}"
    subject: "Invoice {{ inputs.invoice }} is paid"
    text: "Thank you. Your reference is {{ steps.paid.output.body.reference }}."

  settled:
    kind: finish
    depends_on: thank
    output: {outcome: paid, reference: "{{ steps.paid.output.body.reference }}"}

  reminders:
    kind: foreach
    depends_on: link
    over: [Reminder, Second reminder, Final notice]
    batch: {parallel: 1}
    body:
      steps:
        mail:
          kind: notify
          when: steps.paid.status != 'done'
          to: "{{ inputs.email }}"
          subject: "{{ item }}: invoice {{ inputs.invoice }}"
          text: "{{ inputs.amount }} is overdue. You can pay at {{ steps.link.output.json.url }}"
        grace: {kind: wait, depends_on: mail, on: deadline, timeout: "{{ config.patience }}"}

  # A payment that comes while this is open closes it.
  signoff:
    kind: approval
    depends_on: reminders
    question: "Write off {{ inputs.amount }} on invoice {{ inputs.invoice }}?"
    details: "{{ inputs }}"
    to: {labels: {team: finance}}
    notify: {to: "{{ config.finance_email }}", remind_every: 2d}
    on_deny: continue

  closed:
    kind: finish
    depends_on: signoff
    output:
      outcome: "CEL: steps.signoff.output.approved ? 'written off' : 'to collections'"
      by: "{{ steps.signoff.output.by }}"
