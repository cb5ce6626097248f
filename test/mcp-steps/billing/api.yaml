openapi: 3.0.3
info: {title: Billing, version: "1"}
servers: [{url: "https://{region}.billing.example.com/v2", variables: {region: {default: eu}}}]
paths:
  /invoices:
    get:
      operationId: listInvoices
      parameters:
        - {name: status, in: query, schema: {type: array, items: {type: string}}}
        - {name: ids, in: query, explode: false, schema: {type: array}}
        - {name: created, in: query, style: deepObject, schema: {type: object}}
        - {name: X-Tenant, in: header, schema: {type: string}}
        - {name: X-Api-Key, in: header, required: true, schema: {type: string}}
    post:
      operationId: createInvoice
      summary: Makes an invoice
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "parts.yaml#/Invoice"}}}
  /invoices/{id}:
    parameters: [{$ref: "#/components/parameters/Id"}]
    get: {operationId: getInvoice}
    delete: {}
  /charges:
    post:
      operationId: charge
      requestBody:
        content: {application/x-www-form-urlencoded: {schema: {type: object}}}
  /scans:
    post:
      operationId: upload
      requestBody:
        content: {multipart/form-data: {}}
components:
  parameters:
    Id: {name: id, in: path, required: true, schema: {type: string}}
