name: find_order
description: Gives an order's item and its total.
tool: {}
access: {roles: operator}

inputs:
  schema:
    type: object
    required: [order]
    properties:
      order: {type: string, description: "The order's id, such as A1"}

steps:
  start: {kind: manual}

  # A real workflow would ask the shop with an `http` step.
  orders:
    kind: filter
    depends_on: start
    over: [{order: A1, item: lamp, total: 90}, {order: B2, item: desk, total: 400}]
    expr: item.order == inputs.order

  found: {kind: assert, depends_on: orders, condition: size(steps.orders.output) == 1, message: there is no such order}

  done: {kind: finish, depends_on: found, output: "{{ steps.orders.output.0 }}"}
