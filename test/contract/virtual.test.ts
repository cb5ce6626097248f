import { describe, test } from "vitest";
import type { VirtualRun } from "../../src/simulation/virtual-run.ts";
import { begin, decide, recordOf, reply, STUB } from "../support/virtual.ts";
import { assertOutcome, CASES, type Move } from "./cases.ts";

async function make(move: Move, run: VirtualRun): Promise<void> {
  if (move.type === "cancel") {
    await run.runUntil(() => ["running", "suspended"].includes(recordOf(run).steps[move.step]?.status ?? ""));
    run.send({ type: "cancel", by: "ops", reason: move.reason });
  } else if (move.type === "answer") await decide(run, move.step, reply(move.answer, move.by));
  else await decide(run, move.step, { type: move.type, by: move.by, at: run.now, comment: move.comment ?? null });
}

describe.each([
  ["kept in memory", false],
  ["restored after every event", true],
])("a run that is %s", (_, restores) => {
  test.each(CASES)("$name", async ({ workflow, inputs, script, expect }) => {
    const { run, calls } = await begin(workflow, { inputs: { stub: STUB, ...inputs }, restores: () => restores });
    for (const move of script) await make(move, run);
    await run.runUntil();
    assertOutcome(expect, recordOf(run), calls);
  });
});
