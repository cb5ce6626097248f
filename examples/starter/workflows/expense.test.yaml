workflow: expense.yaml

tests:
  - name: a small expense is booked at once
    inputs: {what: Coffee, amount: 4}
    expect:
      output: {paid: 4}
      steps: {signoff: pruned}

  - name: a large expense is booked once it is approved
    inputs: {what: Train, amount: 240}
    events:
      - {after: 2d, approve: signoff}
    expect:
      output: {paid: 240}

  - name: a denied expense is not booked
    inputs: {what: Yacht, amount: 90000}
    events:
      - {deny: signoff}
    expect: {status: refused, steps: {book: {times: 0}}}

  - name: it fails if nobody decides in 30 days
    inputs: {what: Train, amount: 240}
    expect: {status: failed, elapsed: 30d, steps: {signoff: timeout}}
