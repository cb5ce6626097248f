/** The containers of a compose file as plain processes. Restate's settings are read from that file. */
import { generateKeyPairSync } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parse } from "yaml";
import { balance, freePort, HOST, Member } from "./processes.js";

const pathOf = (file) => fileURLToPath(new URL(`../${file}`, import.meta.url));
const RESTATE = fileURLToPath(
  import.meta.resolve(`@restatedev/restate-server-${process.platform}-${process.arch}/bin/restate-server`),
);
const COMPOSE_FILES = { single: "docker-compose.yml", cluster: "docker-compose.cluster.yml" };
const NEW_LEADER = /became Leader/i;

export const LAYOUTS = Object.keys(COMPOSE_FILES);

const urlAt = (port) => `http://${HOST}:${port}`;
const portsFor = (list) => Promise.all(list.map(freePort));
const answers = (url) =>
  fetch(url, { signal: AbortSignal.timeout(5000) }).then(
    ({ ok }) => ok,
    () => false,
  );

function containersOf(layout) {
  const { services } = parse(readFileSync(pathOf(COMPOSE_FILES[layout]), "utf8"), { merge: true });
  const named = (tier) => Object.entries(services).filter(([name]) => name.startsWith(tier));
  const replicas = Array.from({ length: services.services.deploy?.replicas ?? 1 }, (_, at) => `services-${at + 1}`);
  return { nodes: named("restate"), replicas, gateways: named("gateway").map(([name]) => name) };
}

function writeIdentity(folder) {
  const { privateKey, publicKey } = generateKeyPairSync("ed25519");
  writeFileSync(join(folder, "identity.pem"), privateKey.export({ type: "pkcs8", format: "pem" }), { mode: 0o600 });
  writeFileSync(join(folder, "identity.pub"), publicKey.export({ type: "spki", format: "pem" }));
}

async function restateNodes(nodes, folder, onNewLeader) {
  const [fabric, ingress, admin] = [await portsFor(nodes), await portsFor(nodes), await portsFor(nodes)];
  const localised = (value) =>
    nodes
      .reduce((text, [name], at) => text.replaceAll(`${name}:5122`, `${HOST}:${fabric[at]}`), value)
      .replace("/etc/restate.toml", pathOf("restate.toml"))
      .replace("/run/secrets", folder);
  const members = nodes.map(([name, { environment }], at) => {
    const env = {
      RESTATE_ADVERTISED_ADDRESS: urlAt(fabric[at]),
      ...Object.fromEntries(Object.entries(environment).map(([key, value]) => [key, localised(value)])),
      RESTATE_LISTEN_MODE: "tcp",
      RESTATE_BIND_ADDRESS: `${HOST}:${fabric[at]}`,
      RESTATE_INGRESS__BIND_ADDRESS: `${HOST}:${ingress[at]}`,
      RESTATE_ADMIN__BIND_ADDRESS: `${HOST}:${admin[at]}`,
      RESTATE_LOG_FILTER: "warn,restate_worker::partition=info",
    };
    const data = join(folder, name);
    const member = new Member({
      tier: "restate",
      name,
      command: [RESTATE, "--no-logo", "--base-dir", data],
      env,
      log: `${data}.log`,
      onLine: (line) => NEW_LEADER.test(line) && onNewLeader(),
      isReady: () => answers(`${urlAt(ingress[at])}/restate/health`),
    });
    return Object.assign(member, { data });
  });
  return { members, url: urlAt(await balance(ingress)), admin_url: urlAt(await balance(admin)) };
}

/** Starts nothing. `config` is a `stepwell.yaml` without `restate`. */
export async function prepareLayout(layout, folder, config, onNewLeader) {
  const { nodes, replicas, gateways } = containersOf(layout);
  writeIdentity(folder);
  const { members, url, admin_url } = await restateNodes(nodes, folder, onNewLeader);
  const [servicePorts, gatewayPorts] = [await portsFor(replicas), await portsFor(gateways)];
  // Alone, the services are run without `service_url`, as they are beside an embedded Restate.
  const service_url = replicas.length > 1 ? urlAt(await balance(servicePorts)) : undefined;

  function stepwell(tier, name, { service_port, args = [], isReady }) {
    const file = join(folder, `${name}.json`);
    const restate = { url, admin_url, service_url, service_port, identity_keys: "{{secret-file:identity.pub}}" };
    writeFileSync(file, JSON.stringify({ ...config, restate }));
    const command = [process.execPath, pathOf("dist/bin/stepwell.js"), "serve", "--config", file, "--role", tier];
    return new Member({ tier, name, command: [...command, ...args], log: join(folder, `${name}.log`), isReady });
  }

  return {
    tiers: {
      gateway: gateways.map((name, at) =>
        stepwell("gateway", name, {
          args: ["--port", String(gatewayPorts[at])],
          isReady: () => answers(`${urlAt(gatewayPorts[at])}/readyz`),
        }),
      ),
      services: replicas.map((name, at) =>
        stepwell("services", name, {
          service_port: servicePorts[at],
          isReady() {
            return this.printed.includes("services are ready");
          },
        }),
      ),
      restate: members,
    },
    gatewayUrls: gatewayPorts.map(urlAt),
    adminUrl: admin_url,
  };
}
