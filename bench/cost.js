/** The CPU time that a run and an approval take from Stepwell's process and from Restate, once both are warm. */
import assert from "node:assert/strict";
import { load } from "./support/measure.js";
import { startRemote, startStepwell } from "./support/processes.js";
import { usageOf } from "./support/usage.js";
import { chainOf, gated } from "./support/workflows.js";

const CALLS = 10;
const ANSWERS = 200;

const remote = await startRemote();
const { api, outputOf, pid, stop } = await startStepwell({
  workflows: [chainOf("chain", remote, CALLS), gated("gated", remote)],
});

async function printCost(name, work, terms) {
  await load(work, terms);
  const before = usageOf(pid);
  const { runs } = await load(work, terms);
  const after = usageOf(pid);
  const [all, restate] = ["cpuMs", "restateCpuMs"].map((figure) => (after[figure] - before[figure]) / runs);
  console.log(`${name.padEnd(9)} Stepwell ${(all - restate).toFixed(1)} ms, Restate ${restate.toFixed(1)} ms`);
}

await printCost("chain", async () => assert.equal(await outputOf("chain"), CALLS), { concurrency: 32, runs: 1500 });

await load(() => api("/v1/workflows/gated/runs", {}), { concurrency: 32, runs: 2 * ANSWERS });
const { approvals } = await api(`/v1/approvals?limit=${2 * ANSWERS}`);
async function approve() {
  const { id, run } = approvals.pop();
  await api(`/v1/approvals/${id}`, { decision: "approve" });
  assert.equal((await api(`/v1/runs/${run}?wait=30s`)).output, 1);
}
await printCost("approval", approve, { concurrency: 1, runs: ANSWERS });
await Promise.all([stop(), remote.stop()]);
