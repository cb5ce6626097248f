/** The real gateway and operations in front of the virtual clock, with no socket and no Restate. */
import { pino } from "pino";
import { loadConfiguration } from "../../src/config/load.ts";
import { runtimePolicyOf } from "../../src/config/settings.ts";
import { buildGateway } from "../../src/gateway/gateway.ts";
import { Source } from "../../src/language/source.ts";
import { Deployment } from "../../src/operations/deployment.ts";
import { CATALOG_KEY, keyOfText } from "../../src/protocol/catalog.ts";
import { letter } from "../../src/protocol/letters.ts";
import { PRINCIPALS, tokenOf } from "../support/stepwell.ts";
import { recordOf, simulate } from "../support/virtual.ts";

export const SECRET = "a-shared-signing-key-7c41";
process.env.HOOK_SECRET = SECRET;
export const NAMED = "{{secret:HOOK_SECRET}}";

export const loading = (config) => loadConfiguration(new Source("stepwell.json", JSON.stringify(config)));

/** A workflow whose `hook` takes `/in`, and whose output is the payload. */
export const hooked = (hook = {}, steps = {}, top = {}) => ({
  name: "sample",
  ...top,
  steps: {
    hook: { kind: "webhook", path: "/in", ...hook },
    ...steps,
    done: { kind: "finish", depends_on: Object.keys(steps).at(-1) ?? "hook", output: "{{ steps.hook.output }}" },
  },
});

export async function virtualGateway(workflows, more = {}) {
  const { configuration, diagnostics } = loading({ workflows, ...more });
  if (!configuration) throw new Error(diagnostics.map(({ message }) => message).join("\n"));
  const { config, directory } = configuration;
  const definitions = configuration.workflows.map(({ definition }) => definition);
  const { simulation, world, calls } = simulate();
  await simulation.configure(definitions);
  const application = { ...(await world.catalog()), streams: config.streams, restarted: false };
  await world.call(letter("Catalog", CATALOG_KEY, "apply", application));

  const historyOf = (id, { page }) => (page ? null : simulation.runs.get(id).history);
  const deployment = new Deployment({
    call: async (service, key, handler, input) =>
      handler === "history" ? historyOf(key, input) : world.call(letter(service, key, handler, input)),
  });
  Object.assign(deployment.store, {
    definition: async (hash) => world.definitions.get(hash),
    putDefinition: async (definition) => world.definitions.set(definition.hash, definition),
    putText: async (text) => keyOfText(text),
    page: async (run, page) => simulation.runs.get(run).pages.get(page),
  });
  deployment.configure({
    principals: Object.entries(PRINCIPALS).map(([id, rest]) => ({
      id,
      labels: {},
      grants: [],
      ...rest,
      token: tokenOf(id),
    })),
    policy: runtimePolicyOf(config),
    webhooks: { directory, defaultAuth: config.webhooks.default_auth },
  });
  deployment.isOpen = true;
  const log = [];
  const app = await buildGateway(deployment, pino({}, { write: (line) => log.push(JSON.parse(line).msg) }));

  /** Answers before any run has heard of it. An object goes as JSON. */
  async function offer(url, payload = undefined, headers = {}, method = "POST") {
    const reply = await app.inject({ method, url: url.replace(/^http:\/\/[^/]+/, ""), payload, headers });
    const json = reply.body && reply.headers["content-type"]?.includes("json") ? reply.json() : undefined;
    return { status: reply.statusCode, headers: reply.headers, json, text: reply.body };
  }
  async function send(...request) {
    const reply = await offer(...request);
    await world.runFor(0);
    return reply;
  }
  const api = (method, url, body = undefined, as = "ops") =>
    send(url, body, { authorization: `Bearer ${tokenOf(as)}` }, method);
  async function start(order = {}) {
    const run = await simulation.start(definitions[0], order);
    await world.runFor(0);
    return run;
  }
  const runOf = (reply) => simulation.runs.get(reply.json.run_id);
  const payloadOf = (reply) => recordOf(runOf(reply)).steps.hook.output;
  /** The keepers of these services that hold anything. */
  const held = (...services) =>
    [...world.states].flatMap(([key, state]) => (state.size && services.includes(key.split("/")[0]) ? key : []));
  return { simulation, world, calls, deployment, log, offer, send, api, start, runOf, payloadOf, held };
}
