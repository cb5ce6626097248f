# Restate, the services and the gateway, each in a container of its own:
#   openssl genpkey -algorithm ed25519 -out identity.pem && openssl pkey -in identity.pem -pubout -out identity.pub
#   STEPWELL_TOKEN=$(openssl rand -hex 24) docker compose up --build
# Only the gateway is published. Restate's ports take calls with no credential, so they stay on this network.

x-stepwell: &stepwell
  build: .
  restart: unless-stopped
  init: true
  stop_grace_period: 20s
  depends_on: [restate]
  volumes:
    - ./deploy:/etc/stepwell/deploy:ro
    - ./examples:/etc/stepwell/examples:ro

services:
  restate:
    image: docker.restate.dev/restatedev/restate:1.8.1
    restart: unless-stopped
    environment:
      RESTATE_CONFIG: /etc/restate.toml
      RESTATE_WORKER__INVOKER__REQUEST_IDENTITY_PRIVATE_KEY_PEM_FILE: /run/secrets/identity.pem
    secrets: [identity.pem]
    volumes:
      - ./restate.toml:/etc/restate.toml:ro
      - restate-data:/restate-data

  services:
    <<: *stepwell
    command: [serve, --config, /etc/stepwell/deploy/stepwell.yaml, --role, services]
    secrets: [identity.pub]

  gateway:
    <<: *stepwell
    command: [serve, --config, /etc/stepwell/deploy/stepwell.yaml, --role, gateway, --host, 0.0.0.0]
    environment:
      STEPWELL_TOKEN: ${STEPWELL_TOKEN:?set STEPWELL_TOKEN to the token for the operator}
    ports: ["127.0.0.1:7410:7410"]
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:7410/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
      interval: 10s

secrets:
  identity.pem: { file: identity.pem }
  identity.pub: { file: identity.pub }

volumes:
  restate-data:
