/** Several workflows on one virtual clock, for tests of what runs do to each other. */
import { parse } from "yaml";
import { chain } from "./stepwell.ts";
import { load, recordOf, simulate } from "./virtual.ts";

export const USER = { id: "alice", role: "user", labels: { team: "finance" }, grants: [] };
export const AGENT = { id: "bot", role: "agent", labels: {}, grants: [] };

/** These steps one after the other. The last one's output is the run's. */
export function line(name: string, written: string, top = {}) {
  const steps = parse(written);
  return { name, ...chain(steps, `{{ steps.${Object.keys(steps).at(-1)}.output }}`, top) };
}

export async function deployment(...documents) {
  const { simulation, world, calls } = simulate();
  const definitions = documents.map((document) => load({ concurrency: { max_runs: "unlimited" }, ...document }));
  await simulation.configure(definitions);

  /** Gives the run once nothing more happens at this moment. */
  async function start(name: string, inputs = {}, actor = undefined) {
    const definition = definitions.find((candidate) => candidate.name === name);
    const run = await simulation.start(definition, { inputs, principal: actor?.id, actor });
    await world.runFor(0);
    return run;
  }

  async function finish(name: string, inputs = {}, actor = undefined) {
    const run = await start(name, inputs, actor);
    await run.runUntil();
    await world.runFor(0);
    return { ...recordOf(run), run };
  }

  const runsOf = (name: string) => [...simulation.runs.values()].filter(({ state }) => state.workflow === name);
  return { simulation, world, calls, definitions, start, finish, runsOf };
}

/** What the keepers of signals, children and joins still hold, and the promises that nobody has closed. */
export async function leftovers(world) {
  await world.runFor(0);
  const closed = world.delivered.flatMap(({ service, key, handler }) => (handler === "run" ? `${service}/${key}` : []));
  return [...world.states]
    .filter(([key, state]) => /^(Signal|Mailbox|Children|Join|Wait)\//.test(key) && state.size && !closed.includes(key))
    .map(([key, state]) => `${key}: ${[...state.keys()]}`);
}
