/** Fifteen minutes of runs and acts that are kept for thirty seconds. Memory and the count of stored keys should stay flat. */
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { load, until } from "./support/measure.js";
import { startRemote, startStepwell } from "./support/processes.js";
import { memoryOf, usageOf } from "./support/usage.js";
import { chainOf, gated } from "./support/workflows.js";

const MINUTES = 15;
const LANES = 8;
/** A lane begins a round this often, so that the rate is steady. */
const ROUND_MS = 400;

const remote = await startRemote();
const { api, outputOf, count, pid, stop } = await startStepwell({
  retention: { runs: "30s", audit: "30s" },
  workflows: [chainOf("chain", remote, 10, { concurrency: { max_runs: 64 } }), gated("gated", remote)],
});

async function round() {
  assert.equal(await outputOf("chain"), 10);
  const { id } = await api("/v1/workflows/gated/runs", {});
  let gate;
  await until(async () => {
    [gate] = (await api(`/v1/approvals?run=${id}`)).approvals;
    return gate;
  });
  await api(`/v1/approvals/${gate.id}`, { decision: "approve" });
  assert.equal((await api(`/v1/runs/${id}?wait=30s`)).output, 1);
}

for (let minute = 1; minute <= MINUTES; minute++) {
  const paced = () => Promise.all([round(), sleep(ROUND_MS)]);
  const { runs } = await load(paced, { concurrency: LANES, runs: 10_000, forMs: 60_000 });
  const stored = `${await count("state")} keys, ${await count("sys_promise")} promises, ${await count("sys_invocation_status")} invocations`;
  console.log(`minute ${minute}: ${runs * 2} runs, ${memoryOf(usageOf(pid))}, ${stored}`);
}
await Promise.all([stop(), remote.stop()]);
