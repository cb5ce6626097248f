/** The engine with nothing around it, and the two commands that an author waits for. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { compileWorkflow } from "../dist/src/language/workflow.js";
import { Simulation } from "../dist/src/simulation/simulation.js";
import { medianMs } from "./support/measure.js";
import { BIN, scratch } from "./support/processes.js";
import { inLine } from "./support/workflows.js";

const STEPS = 500;
const RUNS = 200;

const passOn = (_, index) => ({ kind: "assign", value: index ? `{{ steps.s${index}.output }}` : "{{ inputs.n }}" });
const { definition } = compileWorkflow(
  inLine("pure", Array.from({ length: STEPS }, passOn), `{{ steps.s${STEPS}.output }}`),
);
const engineMs = await medianMs(5, async () => {
  const simulation = new Simulation({ answer: () => assert.fail("a pure step makes no call") });
  await simulation.configure([definition]);
  for (let n = 0; n < RUNS; n++) {
    const run = await simulation.start(definition, { inputs: { n } });
    await run.runUntil();
    assert.equal(run.read(run.state.output), n);
  }
});
console.log(`engine    ${(((STEPS * RUNS) / engineMs) * 1000).toFixed(0)} pure steps/s`);

for (const command of ["validate", "run"]) {
  const ms = await medianMs(5, () => {
    const cwd = scratch();
    writeFileSync(join(cwd, "hello.json"), JSON.stringify(inLine("hello", [], "hello")));
    execFileSync(process.execPath, [BIN, command, "hello.json"], { cwd, stdio: "pipe" });
  });
  console.log(`${command.padEnd(9)} ${ms.toFixed(0)} ms from a cold start`);
}
