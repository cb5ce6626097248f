workflow: find-order.yaml
tests:
  - name: an order is found by its id
    inputs: {order: A1}
    expect: {output: {item: lamp, total: 90}}

  - name: an id that the model made up is an error that it can read
    inputs: {order: Z9}
    expect: {status: failed, error: there is no such order}
