/** Workflows on the virtual clock with their `concurrency` as it is written. */
import { line } from "../support/runs.ts";
import { load, simulate } from "../support/virtual.ts";

export const CANCEL = { type: "cancel", by: "ops", reason: null };

/** Each run sleeps for `inputs.for`, or a minute. */
export const napper = (name: string, top = {}) =>
  line(name, "nap: {kind: sleep, duration: '{{ inputs.for | 1m }}'}", { concurrency: {}, ...top });

export const statusesOf = (runs) => runs.map(({ state }) => state.status);

export async function deploy(documents, settings = {}) {
  const { simulation, world, calls } = simulate({ settings });
  let definitions = [];

  async function configure(documents) {
    definitions = documents.map((document) => load(document));
    await simulation.configure(definitions);
    await world.runFor(0);
  }

  let started = 0;
  async function start(name: string, inputs = {}) {
    const definition = definitions.find((candidate) => candidate.name === name);
    const run = await simulation.start(definition, { inputs, id: `run${++started}` });
    await world.runFor(0);
    return run;
  }

  async function startMany(count: number, name: string, inputs = {}) {
    const runs = [];
    while (runs.length < count) runs.push(await start(name, inputs));
    return runs;
  }

  async function send(run, event) {
    run.send(event);
    await world.runFor(0);
  }

  await configure(documents);
  return {
    ...{ simulation, world, calls, configure, start, startMany, send },
    runsOf: (name: string) => [...simulation.runs.values()].filter(({ state }) => state.workflow === name),
    lettersTo: (service: string) =>
      world.delivered.flatMap((letter) => (letter.service === service ? letter.handler : [])),
    /** The names that pools and queues still hold. */
    leftovers: () =>
      [...world.states].flatMap(([key, state]) => (/^(Pool|Queue)\//.test(key) ? [...state.keys()] : [])),
  };
}
