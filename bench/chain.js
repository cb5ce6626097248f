/** Ten dependent HTTP calls, through Stepwell's gateway and through a hand-written Restate service. */
import assert from "node:assert/strict";
import { load, median } from "./support/measure.js";
import { startFloor, startRemote, startStepwell } from "./support/processes.js";
import { chainOf } from "./support/workflows.js";

const CALLS = 10;
const ROUNDS = 3;

const remote = await startRemote();
const workflow = chainOf("chain", remote, CALLS);

/** The floor calls with `fetch`, as most services do, or with undici's cheaper `request`. */
const FLOORS = ["fetch", "request"];

async function floor(httpClient) {
  const { api, stop } = await startFloor(remote, httpClient);
  return { run: () => api("/Floor/chain", { calls: CALLS }), stop };
}

const contenders = {
  fetch: () => floor("fetch"),
  request: () => floor("request"),
  async stepwell() {
    const { outputOf, stop } = await startStepwell({ workflows: [workflow] });
    return { run: () => outputOf("chain"), stop };
  },
};

async function measure(start) {
  const { run, stop } = await start();
  const checked = async () => assert.equal(await run(), CALLS);
  const callsBefore = await remote.calls();
  const warm = await load(checked, { concurrency: 4, runs: 200, forMs: 5000 });
  const alone = await load(checked, { concurrency: 1, runs: 200, forMs: 5000 });
  const crowded = await load(checked, { concurrency: 32, runs: 3000, forMs: 10_000 });
  assert.equal((await remote.calls()) - callsBefore, (warm.runs + alone.runs + crowded.runs) * CALLS);
  await stop();
  return { p50Ms: alone.p50Ms, perSecond: crowded.perSecond };
}

// The contenders take turns, so that a busy spell of the machine falls on all.
const rounds = { fetch: [], request: [], stepwell: [] };
for (let round = 0; round < ROUNDS; round++) {
  for (const [name, start] of Object.entries(contenders)) rounds[name].push(await measure(start));
}
const typical = (name, figure) => median(rounds[name].map((round) => round[figure]));
for (const name of Object.keys(contenders)) {
  console.log(
    `${name.padEnd(9)} p50 alone ${typical(name, "p50Ms").toFixed(1)} ms   ${typical(name, "perSecond").toFixed(0)} runs/s at 32`,
  );
}
for (const name of FLOORS) {
  const share = typical("stepwell", "perSecond") / typical(name, "perSecond");
  console.log(`Stepwell reaches ${share.toFixed(2)} of the floor with ${name}`);
}
await remote.stop();
