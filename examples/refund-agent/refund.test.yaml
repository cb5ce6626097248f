workflow: refund.yaml
tests:
  - name: the amount is paid back
    inputs: {order: A1, amount: 90}
    expect: {output: {refunded: 90}}

  - name: an amount below zero makes no run
    inputs: {order: A1, amount: -5}
    expect: {rejected: amount}
