# Three Restate nodes, two service processes and two gateways. One of each may be lost. docs/cluster.md has the steps.
# Only the gateways are published. Restate's ports take calls with no credential, so they stay on this network.

x-restate: &restate
  image: docker.restate.dev/restatedev/restate:1.8.1
  restart: unless-stopped
  secrets: [identity.pem]
  networks:
    # deploy/stepwell.yaml calls this name, which resolves to each node that is up.
    default: { aliases: [restate] }

x-cluster: &cluster
  RESTATE_CONFIG: /etc/restate.toml
  RESTATE_WORKER__INVOKER__REQUEST_IDENTITY_PRIVATE_KEY_PEM_FILE: /run/secrets/identity.pem
  RESTATE_DEFAULT_REPLICATION: "2"
  RESTATE_METADATA_CLIENT__ADDRESSES: '["http://restate-1:5122","http://restate-2:5122","http://restate-3:5122"]'

x-stepwell: &stepwell
  build: .
  restart: unless-stopped
  init: true
  stop_grace_period: 20s
  depends_on: [restate-1, restate-2, restate-3]
  volumes:
    - ./deploy:/etc/stepwell/deploy:ro
    - ./examples:/etc/stepwell/examples:ro

x-gateway: &gateway
  <<: *stepwell
  command: [serve, --config, /etc/stepwell/deploy/stepwell.yaml, --role, gateway, --host, 0.0.0.0]
  environment:
    STEPWELL_TOKEN: ${STEPWELL_TOKEN:?set STEPWELL_TOKEN to the token for the operator}
  healthcheck:
    test: [CMD, node, -e, "fetch('http://127.0.0.1:7410/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
    interval: 10s

services:
  restate-1:
    <<: *restate
    environment:
      <<: *cluster
      RESTATE_NODE_NAME: restate-1
      RESTATE_FORCE_NODE_ID: "1"
      RESTATE_ADVERTISED_ADDRESS: http://restate-1:5122
      RESTATE_AUTO_PROVISION: "true"
    volumes: ["./restate.toml:/etc/restate.toml:ro", "restate-1:/restate-data"]

  restate-2:
    <<: *restate
    environment:
      <<: *cluster
      RESTATE_NODE_NAME: restate-2
      RESTATE_FORCE_NODE_ID: "2"
      RESTATE_ADVERTISED_ADDRESS: http://restate-2:5122
      RESTATE_AUTO_PROVISION: "false"
    volumes: ["./restate.toml:/etc/restate.toml:ro", "restate-2:/restate-data"]

  restate-3:
    <<: *restate
    environment:
      <<: *cluster
      RESTATE_NODE_NAME: restate-3
      RESTATE_FORCE_NODE_ID: "3"
      RESTATE_ADVERTISED_ADDRESS: http://restate-3:5122
      RESTATE_AUTO_PROVISION: "false"
    volumes: ["./restate.toml:/etc/restate.toml:ro", "restate-3:/restate-data"]

  services:
    <<: *stepwell
    command: [serve, --config, /etc/stepwell/deploy/stepwell.yaml, --role, services]
    secrets: [identity.pub]
    deploy: { replicas: 2 }

  gateway-1:
    <<: *gateway
    ports: ["127.0.0.1:7410:7410"]

  gateway-2:
    <<: *gateway
    ports: ["127.0.0.1:7411:7410"]

secrets:
  identity.pem: { file: identity.pem }
  identity.pub: { file: identity.pub }

volumes:
  restate-1:
  restate-2:
  restate-3:
