/** Ten times the work should take about ten times as long. Everything goes through the gateway. */
import assert from "node:assert/strict";
import { growth, medianMs } from "./support/measure.js";
import { startRemote, startStepwell } from "./support/processes.js";
import { callTo, chainOf, inLine } from "./support/workflows.js";

const remote = await startRemote();
const items = "{{ inputs.items }}";
const size = "CEL: size(steps.s1.output)";
const fanOut = {
  kind: "foreach",
  over: items,
  batch: { parallel: 8 },
  body: { steps: { call: callTo(remote, "{{ item }}") } },
};
const sum = { kind: "reduce", over: "{{ steps.s1.output }}", initial: 0, expr: "acc + item.json.n" };
const iterate = {
  kind: "iterate",
  max_iterations: 10_000,
  until: "iteration + 1 == inputs.passes",
  body: { steps: { call: callTo(remote, "{{ iteration }}") } },
};

const { outputOf, stop } = await startStepwell({
  workflows: [
    inLine("fan-out", [fanOut, sum], "{{ steps.s2.output }}"),
    inLine("iterate", [iterate], "{{ steps.s1.output.json.n }}"),
    inLine("map", [{ kind: "map", over: items, expr: "item * 2" }], size),
    inLine("dedupe", [{ kind: "dedupe", over: items }], size),
    chainOf("chain-50", remote, 50),
    chainOf("chain-500", remote, 500),
  ],
});

const upTo = (length) => ({ items: Array.from({ length }, (_, index) => index) });

/** The median of three runs, after one that warms the process. The largest fan-out runs once. */
async function timed(workflow, inputs, expected, once = false) {
  const run = async () => assert.equal(await outputOf(workflow, inputs), expected);
  if (!once) await run();
  return medianMs(once ? 1 : 3, run);
}

await growth("fan-out", [1000, 10_000, 100_000], (n) => timed("fan-out", upTo(n), (n * (n + 1)) / 2, n > 10_000));
await growth("iterate", [1000, 10_000], (passes) => timed("iterate", { passes }, passes));
await growth("chain", [50, 500], (calls) => timed(`chain-${calls}`, {}, calls));
for (const name of ["map", "dedupe"]) await growth(name, [10_000, 100_000], (n) => timed(name, upTo(n), n));
await Promise.all([stop(), remote.stop()]);
