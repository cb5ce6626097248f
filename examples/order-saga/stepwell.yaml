# Takes an order through stock, payment and shipping, and undoes what it has done if it cannot finish.
#
#   export SHOP_TOKEN=...
#   stepwell serve --config examples/order-saga/stepwell.yaml
#   stepwell start order --input '{"order": "A1", "customer": "ada", "amount": 90, "items": [{"sku": "lamp", "count": 2}]}'
workflows:
  - {name: order, file: order.yaml}

connectors:
  shop:
    base_url: https://shop.example.com/api/
    headers: {Authorization: "Bearer {{secret:SHOP_TOKEN}}"}
