/** What runs that wait for an approval cost: memory, idle CPU, the latency of an answer, and the first pages. */
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { load, medianMs } from "./support/measure.js";
import { startRemote, startStepwell } from "./support/processes.js";
import { memoryOf, usageOf } from "./support/usage.js";
import { gated } from "./support/workflows.js";

const ANSWERS = 200;
const SETTLE_MS = 30_000;
const IDLE_MS = 60_000;

const remote = await startRemote();
const { api, pid, stop } = await startStepwell({ workflows: [gated("gated", remote)] });
const waiting = [];

async function fillTo(runs) {
  const park = async () => waiting.push((await api("/v1/workflows/gated/runs", {})).id);
  await load(park, { concurrency: 32, runs: runs - waiting.length });
  assert.equal(waiting.length, runs);
}

/** From the answer to the run's output, one at a time, on runs of every age. */
async function approveMs() {
  const gates = [];
  for (let left = ANSWERS; left; left--) {
    const [run] = waiting.splice(Math.floor(((waiting.length - 1) * left) / ANSWERS), 1);
    gates.push((await api(`/v1/approvals?run=${run}`)).approvals[0]);
  }
  return medianMs(ANSWERS, async (at) => {
    await api(`/v1/approvals/${gates[at].id}`, { decision: "approve" });
    assert.equal((await api(`/v1/runs/${gates[at].run}?wait=30s`)).output, 1);
  });
}

await fillTo(ANSWERS);
await approveMs();
for (const runs of [1000, 100_000]) {
  await fillTo(runs);
  await sleep(SETTLE_MS);
  const before = usageOf(pid);
  await sleep(IDLE_MS);
  const idle = ((usageOf(pid).cpuMs - before.cpuMs) / IDLE_MS) * 100;
  const approve = await approveMs();
  const pageMs = async (path) => (await medianMs(5, () => api(path))).toFixed(0);
  const pages = `runs ${await pageMs("/v1/runs")} ms, approvals ${await pageMs("/v1/approvals")} ms`;
  console.log(
    `${runs} waiting: ${memoryOf(usageOf(pid))}, idle ${idle.toFixed(1)}% of a core, approve p50 ${approve.toFixed(1)} ms, first page of ${pages}`,
  );
}
await Promise.all([stop(), remote.stop()]);
