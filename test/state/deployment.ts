/** A virtual deployment with one stream, `orders`. */
import { parse } from "yaml";
import { letter } from "../../src/protocol/letters.ts";
import { load, recordOf, simulate } from "../support/virtual.ts";

export const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];

/** A workflow whose output is the payload of its start, which is on `orders`. */
export const reader = (start, more = {}, steps = {}) => ({
  name: "reader",
  concurrency: { max_runs: "unlimited" },
  ...more,
  steps: {
    start: { stream: "orders", ...parse(`{${start}}`) },
    done: { kind: "finish", depends_on: "start", output: "{{ steps.start.output }}" },
    ...steps,
  },
});

export async function deployment(documents = [], retention = {}) {
  const streams = { orders: { maxEvents: 10_000, maxAgeMs: 30 * DAY, ...retention } };
  const { simulation, world, calls } = simulate({ streams });
  let ids = 0;
  const settle = () => world.runFor(0);
  const append = (subject, data = null, more = {}) =>
    world.call(letter("Stream", "orders", "append", { id: `e${++ids}`, subject, data, correlation: null, ...more }));
  const configure = async (...all) => {
    await simulation.configure(all.map((document) => load(document)));
    await settle();
  };
  await configure(...documents);
  return {
    ...{ simulation, world, calls, streams, configure, settle, append },
    /** Appends, and lets all that follows at once happen. */
    async send(subject, data = null, more = {}) {
      const reply = await append(subject, data, more);
      await settle();
      return reply;
    },
    async start(document, order = {}) {
      const definition = load(document);
      world.definitions.set(definition.hash, definition);
      const run = await simulation.start(definition, order);
      await settle();
      return run;
    },
    /** Of the workflow's runs, oldest first. */
    outputs: (name = "reader") =>
      [...simulation.runs.values()].filter(({ state }) => state.workflow === name).map((run) => recordOf(run).output),
    /** The names in the state of the keepers whose `<service>/<key>` starts like this. */
    kept: (prefix) => [...world.states].flatMap(([key, state]) => (key.startsWith(prefix) ? [...state.keys()] : [])),
  };
}

/** How many reads and writes the keepers make, and how much they move, while `work` lasts. */
export async function costOf(world, work) {
  const cost = { touches: 0, bytes: 0 };
  const states = [...world.states.values()];
  for (const state of states) {
    const count = (value) => {
      cost.touches++;
      cost.bytes += JSON.stringify(value ?? null).length;
      return value;
    };
    state.get = (name) => count(Map.prototype.get.call(state, name));
    state.set = (name, value) => Map.prototype.set.call(state, name, count(value));
  }
  await work();
  for (const state of states) for (const method of ["get", "set"]) delete state[method];
  return cost;
}
