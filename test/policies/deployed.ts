/** One workflow on the virtual clock, to be run many times. */
import { around, EPOCH, load, recordOf, STUB, simulate } from "../support/virtual.ts";

/** The inputs `status` and `ms` steer the stub's reply. */
export const http = (fields = {}) => ({
  kind: "http",
  url: `${STUB}/x?status={{ inputs.status | 200 }}&ms={{ inputs.ms | 0 }}`,
  ...fields,
});

export async function deploy(step, top = {}) {
  const { simulation, world, calls } = simulate();
  const sentAt = [];
  const { answer } = simulation.options;
  simulation.options.answer = (request, now) => {
    sentAt.push(now - EPOCH);
    return answer(request, now);
  };
  const definitions = [];
  async function define(step, top = {}) {
    definitions.unshift(load(around(step, top)));
    await simulation.configure([definitions[0]]);
  }
  await define(step, top);
  const start = (inputs = {}) => simulation.start(definitions[0], { inputs });
  async function run(inputs = {}) {
    const started = await start(inputs);
    await started.runUntil();
    return { ...recordOf(started), history: started.history };
  }
  /** How many values the keepers of this service hold. */
  const held = (service) =>
    [...world.states].reduce((count, [key, { size }]) => count + (key.startsWith(`${service}/`) ? size : 0), 0);
  return { world, calls, sentAt, define, start, run, held };
}

export const cancel = (run) => run.take({ type: "cancel", by: null, reason: null });

export const each = (count, step, more = {}) => ({
  kind: "foreach",
  over: Array.from({ length: count }, (_, index) => index),
  body: { steps: { one: step } },
  ...more,
});
