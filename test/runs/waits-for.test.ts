import { expect, test } from "vitest";
import { openInstancesOf } from "../../src/engine/view.ts";
import { around, begin, EPOCH, recordOf, STUB } from "../support/virtual.ts";

const HOUR = 3_600_000;

async function suspendedAt(step) {
  const { run } = await begin(around(step));
  await run.runUntil(() => run.state.status === "suspended");
  return run;
}

test.each([
  ["{kind: sleep, duration: 2h}", undefined, 2],
  ["{kind: sleep, duration: 2h, timeout: 1h}", undefined, 1],
  ["{kind: wait, on: signal, signal: paid}", 'the signal "paid"', undefined],
  ["{kind: wait, on: signal, signal: paid, timeout: 3h}", 'the signal "paid"', 3],
  ["{kind: wait, on: condition, condition: now_ms < 0, timeout: 4h}", "the condition now_ms < 0", 4],
  ["{kind: approval, question: Go?, timeout: 5h}", undefined, 5],
  [`{kind: http, url: "${STUB}/a?fail=1", retry: {initial_delay: 1h, max_delay: 1h}}`, "its next attempt", 1],
])("%s says what it waits for, and until when", async (step, waitsFor, hours) => {
  const { it } = recordOf(await suspendedAt(step)).steps;
  expect([it.waitsFor, it.dueAt && Math.round((it.dueAt - EPOCH) / HOUR)]).toEqual([waitsFor, hours]);
});

test("each lane of a fan-out has its own time, and a step that has ended has none", async () => {
  const run = await suspendedAt(
    "{kind: foreach, over: [1h, 2h], batch: {parallel: 2}, body: {steps: {nap: {kind: sleep, duration: '{{ item }}'}}}}",
  );
  expect(openInstancesOf(run.state).map(({ dueAt }) => dueAt)).toEqual([EPOCH + HOUR, EPOCH + 2 * HOUR]);
  await run.runUntil();
  expect(recordOf(run).steps.it).not.toHaveProperty("dueAt");
});
