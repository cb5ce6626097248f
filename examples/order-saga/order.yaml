name: order
description: Reserves each item, charges the card and books the parcel. If it cannot, it refunds and releases.

inputs:
  schema:
    type: object
    required: [order, customer, amount, items]
    properties:
      order: {type: string}
      customer: {type: string}
      amount: {type: number}
      items: {type: array, minItems: 1, items: {type: object, required: [sku, count]}}

# A customer's orders go one at a time, so the next is charged only after a failed one is refunded.
key: "{{ inputs.customer }}"
concurrency: {max_runs: 1, scope: key}

steps:
  start: {kind: manual}

  stock:
    kind: foreach
    depends_on: start
    over: "{{ inputs.items }}"
    on_error: fail
    # One at a time: a failure aborts the calls in flight, and a call with no reply is not undone.
    batch: {parallel: 1}
    body:
      steps:
        # Each reservation that was made is released, and no other.
        reserve:
          kind: http
          connector: shop
          method: POST
          url: reservations
          json: {order: "{{ inputs.order }}", sku: "{{ item.sku }}", count: "{{ item.count }}"}
          compensate:
            kind: http
            connector: shop
            method: DELETE
            url: "reservations/{{ steps.reserve.output.json.id }}"
            retry: {max: 10, backoff: 1s}

  charge:
    kind: http
    depends_on: stock
    connector: shop
    method: POST
    url: charges
    json: {order: "{{ inputs.order }}", amount: "{{ inputs.amount }}"}
    compensate:
      kind: http
      connector: shop
      method: POST
      url: refunds
      json: {charge: "{{ steps.charge.output.json.id }}"}
      retry: {max: 10, backoff: 1s}

  ship:
    kind: http
    depends_on: charge
    connector: shop
    method: POST
    url: shipments
    json: {order: "{{ inputs.order }}"}

  done:
    kind: finish
    depends_on: ship
    output: {charge: "{{ steps.charge.output.json.id }}", parcel: "{{ steps.ship.output.json.id }}"}
