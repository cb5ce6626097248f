# A paged nightly sync with OAuth and a kept cursor.
#
#   stepwell serve --config examples/nightly-sync/stepwell.yaml --env .env
#
# Put your own addresses below. .env sets CRM_CLIENT_SECRET and WAREHOUSE_TOKEN.
workflows:
  - file: sync.yaml

connectors:
  # Stepwell gets the access token, and a new one when it expires.
  crm:
    base_url: https://crm.example.com/api
    auth:
      oauth2:
        token_url: https://crm.example.com/oauth/token
        client_id: stepwell
        client_secret: "{{secret:CRM_CLIENT_SECRET}}"
        scope: contacts.read
  warehouse:
    base_url: https://warehouse.example.com/v1
    headers: {Authorization: "Bearer {{secret:WAREHOUSE_TOKEN}}"}
