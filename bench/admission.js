/** What a limit on concurrent runs costs, and how a long queue drains. */
import assert from "node:assert/strict";
import { growth, load, median, timeMs, until } from "./support/measure.js";
import { startRemote, startStepwell } from "./support/processes.js";
import { callTo, chainOf, inLine } from "./support/workflows.js";

const CALLS = 10;
const SLOTS = 16;

const remote = await startRemote();
const hold = { kind: "approval", question: "Drain?", when: "has(inputs.holds)" };
const queued = inLine("queued", [hold, callTo(remote, 0)], null, { concurrency: { max_runs: SLOTS } });
// A pruned step alone would prune what follows it.
queued.steps.s2.depends_on = ["s0", "s1"];
const { api, outputOf, stop } = await startStepwell({
  workflows: [
    chainOf("unlimited", remote, CALLS),
    chainOf("limited", remote, CALLS, { concurrency: { max_runs: 1024 } }),
    chainOf("four", remote, CALLS, { concurrency: { max_runs: 4 } }),
    queued,
  ],
});

const rounds = { unlimited: [], limited: [], four: [] };
for (let round = 0; round < 4; round++) {
  for (const [name, rates] of Object.entries(rounds)) {
    const run = async () => assert.equal(await outputOf(name), CALLS);
    const { perSecond } = await load(run, { concurrency: 32, runs: 3000, forMs: 5000 });
    if (round) rates.push(perSecond);
  }
}
const [unlimited, limited, four] = Object.values(rounds).map(median);
console.log(
  `runs/s at 32: unlimited ${unlimited.toFixed(0)}, max_runs 1024 ${limited.toFixed(0)} (${(limited / unlimited).toFixed(2)}), max_runs 4 ${four.toFixed(0)}`,
);

/** Runs that wait for an approval hold every slot while the queue fills. */
async function drained(runs) {
  const begin = (inputs) => () => api("/v1/workflows/queued/runs", { inputs });
  const gates = async () => (await api("/v1/approvals")).approvals;
  await load(begin({ holds: true }), { concurrency: 1, runs: SLOTS });
  await until(async () => (await gates()).length === SLOTS);
  await load(begin({}), { concurrency: 32, runs });
  const expected = (await remote.calls()) + SLOTS + runs;
  const held = await gates();
  return timeMs(async () => {
    await Promise.all(held.map(({ id }) => api(`/v1/approvals/${id}`, { decision: "approve" })));
    await until(async () => (await remote.calls()) === expected);
  });
}
await growth("queue", [1000, 10_000], drained);
await Promise.all([stop(), remote.stop()]);
