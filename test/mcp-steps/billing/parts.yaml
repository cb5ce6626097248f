Invoice:
  type: object
  required: [id, customer]
  properties:
    id: {type: string, readOnly: true}
    customer: {type: string}
    lines: {type: array, items: {$ref: "#/Line"}}
Line:
  type: object
  required: [amount]
  properties:
    amount: {type: integer}
    parts: {type: array, items: {$ref: "#/Line"}}
