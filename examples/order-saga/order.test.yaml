workflow: order.yaml

mock:
  stock[0].reserve: {output: {json: {id: r1}}}
  stock[1].reserve: {output: {json: {id: r2}}}
  charge: {output: {json: {id: c1}}}

tests:
  - name: an order is reserved, charged and shipped
    inputs: &order
      {order: A1, customer: ada, amount: 90, items: [{sku: lamp, count: 2}, {sku: desk, count: 1}]}
    mock:
      ship: {output: {json: {id: p1}}}
    expect: {output: {charge: c1, parcel: p1}}

  - name: an order that cannot ship is refunded and released
    inputs: *order
    mock:
      ship: {output: {status: 409, body: no courier}}
      charge.compensate: [{error: connection reset}, {}]
      stock.reserve.compensate: {}
    expect:
      status: failed
      error: no courier
      steps:
        charge.compensate: {status: done, attempt: 2, fields: {json: {charge: c1}}}
        stock.reserve.compensate: {status: done, times: 2}
        stock[1].reserve.compensate: {fields: {url: reservations/r2}}
