import { describe, expect, test } from "vitest";
import type { CallResult } from "../../src/protocol/calls.ts";
import type { Answer } from "../../src/simulation/virtual-run.ts";
import { around, EPOCH, play, requestsOf, STUB } from "../support/virtual.ts";

const REFUSED: CallResult = { type: "error", error: "connection refused" };
const busy = (headers: Record<string, string>): Answer => ({
  result: { type: "reply", value: { status: 429, headers, body: "" } },
});

/** Runs one call that always gets the same answer, and notes when each attempt was sent. */
async function attempts(fields: string, top = "", answer: Answer = { result: REFUSED }) {
  const times: number[] = [];
  const played = await play(around(`{kind: http, url: "${STUB}", ${fields}}`, `{${top}}`), {
    answer(_, now) {
      times.push(now - EPOCH);
      return answer;
    },
  });
  return { ...played, times, gaps: times.slice(1).map((time, index) => time - (times[index] ?? 0)) };
}

describe("retry: {max, backoff}", () => {
  test("doubles ten times at most, within 20%, for 20 retries at most", async () => {
    const { gaps } = await attempts("retry: {max: 99, backoff: 1s}");
    const ratios = gaps.map((gap, index) => gap / (1000 * 2 ** Math.min(index, 10)));
    expect(ratios.filter((ratio) => ratio >= 0.8 && ratio <= 1.2)).toHaveLength(20);
    expect([gaps.length, new Set(ratios).size > 10]).toEqual([20, true]);
  });

  test("gives each attempt the whole timeout", async () => {
    const { times, steps } = await attempts("retry: {max: 2}, timeout: 5s", "", { result: REFUSED, delayMs: 60_000 });
    expect([times, steps.it?.status]).toEqual([[0, 5000, 10_000], "timeout"]);
  });

  test("is used up by a render error and by an output that misses its schema", async () => {
    for (const fields of ["value: '{{ inputs.absent }}'", "value: 1, output_schema: {type: string}"]) {
      const { steps, run } = await play(around(`{kind: assign, retry: {max: 2}, ${fields}}`));
      expect([steps.it?.status, steps.it?.attempt, run.state.vars]).toEqual(["failed", 3, []]);
    }
  });

  test("renders the step again, with a new attempt and time, and clears the error", async () => {
    const { steps } = await play(around("{kind: assert, condition: env.attempt == 3, retry: {max: 5, backoff: 1s}}"));
    expect([steps.it?.status, steps.it?.attempt, steps.it?.error]).toEqual(["done", 3, undefined]);
  });

  test("of a container sends the same keys again", async () => {
    const body = `{steps: {put: {kind: http, method: PUT, url: "${STUB}/?fail=1"}}}`;
    const { status, calls } = await play(around(`{kind: subgraph, retry: {max: 1}, body: ${body}}`));
    const [first, second] = calls.map(({ headers }) => headers["idempotency-key"]);
    expect([status, second]).toEqual(["completed", String(first)]);
  });
});

describe("the timed policy", () => {
  test.each([
    ["retry: {}", "", [1, 2, 4, 8, 16, 32, 64, 128, 256]],
    ["retry: {initial_delay: 2m, max_attempts: 4}", "", [120, 240, 300]],
    ["retry: {factor: 3, max_delay: 5s, max_attempts: 4}", "", [1, 3, 5]],
    ["retry: {max_duration: 10s}", "", [1, 2, 4]],
    ["retry: {max_duration: 1h}, timeout: 5s", "", [1, 2]],
    ["", "retry: {}, timeout: 30s", [1, 2, 4, 8]],
    ["retry: {max: 0}", "retry: {}", []],
  ])("of a step with {%s} in a workflow with {%s} waits %j seconds", async (fields, top, seconds) => {
    expect((await attempts(fields, top)).gaps).toEqual(seconds.map((count) => count * 1000));
  });

  test("gives a later attempt only what is left of the timeout", async () => {
    const { run, elapsedMs, steps } = await attempts("retry: {}, timeout: 10s", "", { result: REFUSED, delayMs: 6000 });
    expect(requestsOf(run).map(({ timeoutMs }) => timeoutMs)).toEqual([10_000, 3000]);
    expect([elapsedMs, steps.it?.status, steps.it?.error]).toEqual([10_000, "timeout", "timed out after 3s"]);
  });

  test("of the workflow applies only to steps that call out", async () => {
    expect((await play(around("kind: fail", "retry: {}"))).steps.it?.attempt).toBe(1);
    expect((await play(around("{kind: sleep, duration: 1h}", "timeout: 1s"))).status).toBe("completed");
  });
});

test.each([
  [{ "retry-after": "90" }, 90_000],
  [{ "retry-after": "0" }, 1000],
  [{ "retry-after": "soon" }, 1000],
  [{ "retry-after": new Date(EPOCH + 60_000).toUTCString() }, 60_000],
  [{ "retry-after": "Sun, 01 Mar 2020 00:00:20 GMT", date: "Sun, 01 Mar 2020 00:00:00 GMT" }, 20_000],
])("%j sets the least delay", async (headers, gap) => {
  expect((await attempts("retry: {max_attempts: 2}", "", busy(headers))).gaps).toEqual([gap]);
});

test("a final error, such as an oversized reply, is never retried", async () => {
  const { times, error } = await attempts("retry: {}", "", {
    result: { type: "error", error: "too large", final: true },
  });
  expect([times, error]).toEqual([[0], 'step "it" failed: too large']);
});

test("on_error: continue gives the error as the output if there is no other", async () => {
  const { steps } = await attempts("on_error: continue");
  expect(steps.it).toMatchObject({
    status: "done",
    error: "connection refused",
    output: { error: "connection refused" },
  });
});

test.each([
  ["skip", "completed", "skipped"],
  ["fail", "failed", "failed"],
])("on_replay: %s never sends an interrupted call again", async (policy, status, stepStatus) => {
  const played = await attempts(`on_replay: ${policy}, retry: {max: 3}`, "", { result: { type: "interrupted" } });
  expect([played.status, played.steps.it?.status]).toEqual([status, stepStatus]);
  expect(requestsOf(played.run).map(({ atMostOnce }) => atMostOnce)).toEqual([true]);
});
