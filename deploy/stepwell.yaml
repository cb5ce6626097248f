# The configuration that both compose files give to the services and to the gateways.
workflows:
  - dir: ../examples/workflows

vars:
  approval_above: 100

principals:
  - {id: operator, role: operator, token: "{{secret:STEPWELL_TOKEN}}"}

restate:
  url: http://restate:8080
  admin_url: http://restate:9070
  service_host: 0.0.0.0
  service_url: http://services:9080
  # The services serve only the Restate that holds the other half of this key.
  identity_keys: "{{secret-file:/run/secrets/identity.pub}}"
