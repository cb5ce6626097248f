import { describe, expect, test } from "vitest";
import { around, EPOCH } from "../support/virtual.ts";
import { deploy, ended, MOCKED, playStep, scripted } from "./deployment.ts";

const HOUR = 3_600_000;
const ASK = "{kind: summarize, input: x}";
/** Three calls of 100 tokens, one after another. */
const thrice = (step = ASK) =>
  `{kind: foreach, over: [1, 2, 3], on_error: fail, batch: {parallel: 1}, body: {steps: {ask: ${step}}}}`;
const within = (budget) => ({ intelligence: { ...MOCKED.intelligence, budget } });
const play = (config, step, top = {}) => playStep(config, step, {}, { answer: scripted("ok"), top });

test.each([
  [MOCKED, "limits: {tokens: 200}", "limits.tokens"],
  [{ ...MOCKED, limits: { run: { tokens: 200 } } }, {}, "limits.run.tokens"],
])("a run at its token limit makes no further call, whatever on_error says", async (config, top, setting) => {
  const { error, cause, calls } = await play(config, thrice("{kind: summarize, input: x, on_error: continue}"), top);
  expect([error, cause, calls.length]).toEqual([
    `the run has used 200 tokens, and its limit is 200 (${setting})`,
    "limit",
    2,
  ]);
});

test("a step's budget covers its corrections and its retries", async () => {
  const { error, cause, tokens } = await play(MOCKED, "{kind: think, prompt: x, budget: 150, retry: {max: 5}}");
  expect([error, cause, tokens]).toEqual([expect.stringContaining("its limit is 150 (budget)"), "limit", 200]);
});

describe.each([
  ["the deployment's", (budget, step = thrice()) => play(within(budget), step)],
  ["a workflow's", (budget, step = thrice()) => play(MOCKED, step, { limits: { budget } })],
])("%s budget", (_, playWithin) => {
  const windows = [{ per: "hour", tokens: 200 }];

  test("holds a call until its window resets, which no timeout counts", async () => {
    const { status, elapsedMs } = await playWithin({ windows }, thrice("{kind: summarize, input: x, timeout: 1m}"));
    expect([status, elapsedMs]).toEqual(["completed", HOUR]);
  });

  test("resets a day at its own time, and counts requests", async () => {
    const { elapsedMs } = await playWithin({ windows: { per: "day", requests: 2, reset: "06:00Z" } });
    expect(new Date(EPOCH + elapsedMs).toISOString()).toBe("2027-01-16T06:00:00.000Z");
  });

  test("spreads the calls when slow", async () => {
    const { elapsedMs } = await playWithin({ windows: { per: "hour", tokens: 1000 }, on_exhausted: "slow" });
    expect(elapsedMs).toBe(0.4 * HOUR);
  });

  test("degrades to another model", async () => {
    const { calls } = await playWithin({ windows, on_exhausted: "degrade", degrade: { model: "small" } });
    expect(calls.map(({ model }) => model)).toEqual([undefined, undefined, "small"]);
  });

  test("refuses for good, or fails an attempt whose retry waits for the reset", async () => {
    const retried = thrice("{kind: summarize, input: x, retry: {max: 1}}");
    expect(await playWithin({ windows, on_exhausted: "refuse" }, retried)).toMatchObject({
      cause: "limit",
      error: expect.stringContaining("allows 200 tokens per hour, and resets at 2027-01-15T13:00:00.000Z"),
    });
    expect(await playWithin({ windows, on_exhausted: "fail" }, retried)).toMatchObject({
      status: "completed",
      elapsedMs: HOUR,
    });
  });

  test("ends at its lifetime", async () => {
    expect(await playWithin({ lifetime_tokens: 200 })).toMatchObject({ cause: "limit", tokens: 200 });
  });
});

test("runs that come together share the deployment's budget", async () => {
  const config = {
    ...within({ windows: { per: "hour", requests: 3 } }),
    workflows: [around(ASK, "concurrency: {max_runs: 10}")],
  };
  const { begin, world } = await deploy(config, { answer: scripted({ content: "ok", delayMs: 1000 }) });
  const runs = [];
  while (runs.length < 5) runs.push(await begin());
  await world.runFor(HOUR / 2);
  expect(runs.map(({ state }) => state.status)).toEqual([...Array(3).fill("completed"), "suspended", "suspended"]);
  expect((await ended(runs[4])).status).toBe("completed");
});
