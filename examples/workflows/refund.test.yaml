workflow: refund.yaml
tests:
  - name: a small refund needs no approval
    inputs: {order: A1, amount: 100}
    expect:
      output: {order: A1, refunded: 100}
      steps: {signoff: pruned}

  - name: a large refund is paid once it is approved
    inputs: {order: A1, amount: 900}
    events:
      - {after: 2d, approve: signoff}
    expect:
      output: {refunded: 900}
      steps: {signoff: {fields: {question: "Refund 900 on order A1?"}}}

  - name: a denied refund is not paid
    inputs: {order: A1, amount: 900}
    events:
      - {deny: signoff, comment: not our order}
    expect: {status: refused, error: not our order, steps: {pay: {times: 0}}}

  - name: a refund that nobody decides fails after a week
    inputs: {order: A1, amount: 900}
    expect: {status: failed, elapsed: 1w, steps: {signoff: timeout}}

  - name: an amount below zero makes no run
    inputs: {order: A1, amount: -5}
    expect: {rejected: amount}
