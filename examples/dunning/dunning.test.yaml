workflow: dunning.yaml

mock:
  link: {output: {json: {url: "https://pay.example.com/7"}}}
  mail: {}
  thank: {}

tests:
  - name: a payment stops the reminders
    inputs: &invoice {invoice: INV-7, email: ada@example.com, amount: 900}
    events:
      - {after: 10d, callback: paid, body: {reference: P-1}}
    expect:
      output: {outcome: paid, reference: P-1}
      steps:
        mail: {times: 2}
        reminders[1].mail: {fields: {subject: "Second reminder: invoice INV-7"}}

  - name: finance writes it off after 30 days
    inputs: *invoice
    events:
      - {after: 30d, approve: signoff, by: finance}
    expect:
      output: {outcome: written off, by: finance}
      elapsed: 30d
      steps: {mail: {times: 3}}

  - name: it goes to collections if finance declines
    inputs: *invoice
    events:
      - {deny: signoff, by: finance}
    expect: {output: {outcome: to collections}, elapsed: 3w}

  - name: a late payment closes the question to finance
    inputs: *invoice
    events:
      - {after: 25d, callback: paid, body: {reference: P-2}}
    expect: {output: {outcome: paid}, steps: {signoff: cancelled}}
