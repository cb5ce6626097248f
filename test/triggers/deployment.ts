/** A deployment on the virtual clock, as the tests of triggers look at it. */
import { parse } from "yaml";
import { compileWorkflow } from "../../src/language/workflow.ts";
import { CATALOG_KEY } from "../../src/protocol/catalog.ts";
import { letter } from "../../src/protocol/letters.ts";
import { load, recordOf, simulate } from "../support/virtual.ts";

export const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];

/** `start`, then `steps` in a line, then a finish. Each may be YAML. */
export function triggered(start, { name = "job", steps = {}, done = {}, ...top } = {}) {
  const all = Object.entries({ start, ...steps, done: { kind: "finish", ...done } });
  const linked = all.map(([id, step], at) => [
    id,
    { ...(at && { depends_on: all[at - 1][0] }), ...(typeof step === "string" ? parse(`{${step}}`) : step) },
  ]);
  return { name, concurrency: { max_runs: "unlimited" }, ...top, steps: Object.fromEntries(linked) };
}

export const warningsOf = (document) =>
  compileWorkflow(document).problems.flatMap(({ severity, message }) => (severity === "warning" ? message : []));

export async function deploy(documents, options = {}) {
  const { simulation, world } = simulate(options);
  const catalog = (handler, input) => world.call(letter("Catalog", CATALOG_KEY, handler, input));
  const entryOf = (document, file) => {
    const definition = load(document);
    const { name, hash, armed } = definition;
    world.definitions.set(hash, definition);
    return { name, hash, armed, file };
  };
  const runsOf = (name = "job") => [...simulation.runs.values()].filter(({ state }) => state.workflow === name);
  const deployment = {
    world,
    runsOf,
    payloadsOf: (name = "job") => runsOf(name).map((run) => recordOf(run).steps.start.output),
    configure: (documents, { revision = 0, restarted = false } = {}) =>
      catalog("apply", {
        revision,
        restarted,
        settings: simulation.settings,
        entries: documents.map((document) => entryOf(document, "stepwell.yaml")),
        streams: {},
      }),
    put: (document) => catalog("put", entryOf(document, null)),
    remove: (name = "job") => catalog("remove", { name }),
    arm: (armed, name = "job") => catalog("arm", { name, armed }),
    start: (document, order = {}) => simulation.start(load(document), order),
    /** The clock goes on and nothing is delivered, as while the server is down. */
    outage: (ms) => {
      world.now += ms;
    },
    /** The keys of this keeper that hold anything. */
    keysOf: (service) =>
      [...world.states].flatMap(([key, state]) => (key.startsWith(`${service}/`) && state.size ? key : [])),
  };
  await deployment.configure(documents);
  return deployment;
}
