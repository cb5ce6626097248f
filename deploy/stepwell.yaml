# The configuration that docker-compose.yml gives to the services and to the gateway.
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
