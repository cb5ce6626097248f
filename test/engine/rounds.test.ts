import { expect, test } from "vitest";
import { around, load, recordOf, requestsOf, STUB, simulate } from "../support/virtual.ts";

/** A step that calls three times in one attempt, and gives the replies. Each takes a second. */
async function startThreeCalls() {
  const definition = load(around({ kind: "http", url: STUB }));
  const step = definition.graph.byId.get("it");
  const call = { type: "http", url: STUB };
  step.kind = {
    ...step.kind,
    begin: () => ({ type: "call", call, memo: [] }),
    onReply: (reply, memo) =>
      memo.length < 2 ? { type: "call", call, memo: [...memo, reply] } : { type: "done", output: [...memo, reply] },
  };
  let count = 0;
  const { simulation } = simulate({ answer: () => ({ result: { type: "reply", value: ++count }, delayMs: 1000 }) });
  await simulation.configure([definition]);
  return simulation.start(definition);
}

test("a repeated result of one call is never taken for a later call's", async () => {
  const run = await startThreeCalls();
  for (const _ of [1, 2]) {
    await run.runFor(1000);
    for (const { ticket } of requestsOf(run).slice(0, -1))
      await run.take({ type: "result", ticket, result: { type: "reply", value: "again" } });
  }
  await run.runUntil();
  expect(recordOf(run)).toMatchObject({ output: [1, 2, 3], steps: { it: { attempt: 1 } } });
});

test("a cancellation aborts the call that is under way", async () => {
  const run = await startThreeCalls();
  await run.runFor(1000);
  await run.take({ type: "cancel", by: null, reason: null });
  expect(run.commands.filter(({ type }) => type === "abort")).toEqual([
    { type: "abort", ticket: requestsOf(run)[1].ticket },
  ]);
});
