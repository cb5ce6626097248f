import { describe, expect, test, vi } from "vitest";
import type { JsonObject } from "../../src/values/json.ts";
import { range } from "../support/expressions.ts";
import { around, begin, failureOf, flow, play, recordOf, STUB } from "../support/virtual.ts";

vi.setConfig({ testTimeout: 60_000 });

const NOOP = { steps: { x: { kind: "noop" } } };
const MIB_OF_TEXT = "x".repeat(2 ** 20);
const over = "{{ inputs.list }}";

describe("a limit is named when it is passed", () => {
  test("limits.steps counts body steps, and no on_error catches it", async () => {
    const limited = (steps: number) =>
      play(around({ kind: "foreach", over: [1, 2, 3], on_error: "continue", body: NOOP }, { limits: { steps } }));
    expect((await limited(5)).status).toBe("completed");
    expect(await limited(4)).toMatchObject({
      status: "failed",
      cause: "limit",
      error: expect.stringContaining("limits.steps"),
    });
  });

  test("the configuration's deadline is for a workflow that has none of its own", async () => {
    const nap = (top) => play(around("{kind: sleep, duration: 1d}", top), { settings: { deadlineMs: 60_000 } });
    expect(await nap({})).toMatchObject({
      cause: "deadline",
      elapsedMs: 60_000,
      error: "the run passed its deadline of 1m (limits.run.deadline)",
    });
    expect((await nap("limits: {deadline: 2d}")).status).toBe("completed");
  });

  test("the deadline comes even during a retry's backoff", async () => {
    const { cause, elapsedMs } = await play(
      around("{kind: fail, retry: {max: 1, backoff: 1d}}", "limits: {deadline: 1h}"),
    );
    expect([cause, elapsedMs]).toEqual(["deadline", 3_600_000]);
  });

  test.each<[string, object, JsonObject, string]>([
    ["elements", { kind: "foreach", over, body: NOOP }, { list: range(100_001) }, "limit of 100000"],
    [
      "open bodies",
      { kind: "foreach", over, batch: { size: 20_000 }, body: NOOP },
      { list: range(20_000) },
      "limit of 10000 bodies",
    ],
    ["iterations", { kind: "iterate", body: NOOP }, {}, "limit of 10000 iterations"],
    ["a value's size", { kind: "map", over, expr: "inputs.list" }, { list: range(50_000) }, "limit of 16 MiB"],
    [
      "a text's size",
      { kind: "template", text: "{{ inputs.s }}".repeat(17) },
      { s: "x".repeat(2 ** 20) },
      "limit of 16 MiB",
    ],
    ["depth", { kind: "reduce", over, initial: 0, expr: "[acc]" }, { list: range(200) }, "limit of 128"],
    ["depth in a text", { kind: "parse", text: "{{ inputs.s }}" }, { s: "[".repeat(50_000) }, "limit of 128"],
    ["the size of YAML", { kind: "parse", text: "{{ inputs.s }}" }, { s: "- a\n".repeat(600_000) }, "2 MiB for YAML"],
    [
      "texts that a map makes",
      { kind: "map", over, expr: "{{ inputs.s }} {{ item }}" },
      { list: range(100_000), s: MIB_OF_TEXT },
      "limit of 16 MiB",
    ],
    [
      "one text, placed many times",
      { kind: "approval", question: "Go?", details: range(600).map(() => "{{ inputs.s }}") },
      { s: MIB_OF_TEXT },
      "limit of 64 MiB",
    ],
    [
      "a call that grows as JSON",
      { kind: "http", method: "POST", url: STUB, body: "{{ inputs.s }}".repeat(6) },
      { s: "\u0001".repeat(2 ** 20) },
      "limit of 28 MiB",
    ],
    [
      "steps that open at once",
      {
        kind: "foreach",
        over,
        batch: { size: 5000 },
        body: { steps: Object.fromEntries(range(50).map((n) => [`s${n}`, { kind: "noop" }])) },
      },
      { list: range(5000) },
      "limit of 200000",
    ],
    [
      "overlap of long words",
      { kind: "chunk", value: "{{ inputs.s }}", by: "words", size: 1000, overlap: 999 },
      { s: `${"x".repeat(500)} `.repeat(10_000) },
      "limit of 16 MiB",
    ],
    [
      "a pattern's work",
      { kind: "assert", condition: "inputs.s.matches('(x|y){1,900}z')" },
      { s: MIB_OF_TEXT },
      "limit of 1000000 operations",
    ],
    [
      "overlap",
      { kind: "chunk", value: over, size: 50_000, overlap: 49_999 },
      { list: range(100_000) },
      "limit of 16 MiB",
    ],
  ])("on %s", async (_, step, inputs, message) => expect(await failureOf(step, inputs)).toContain(message));
});

test.each([
  ["a guard's error", { kind: "noop", when: "${ $error(inputs.s) }" }],
  ["a checkpoint's name", { kind: "checkpoint", name: "{{ inputs.s }}" }],
])("%s cannot swell the run's state or its history", async (_, step) => {
  const { run } = await play(around(step), { inputs: { s: MIB_OF_TEXT } });
  expect(JSON.stringify([run.state, run.history]).length).toBeLessThan(20_000);
});

describe("a large value", () => {
  const document = flow(`
    get: {kind: http, depends_on: start, url: "${STUB}/?size=100000"}
    keep: {kind: assign, depends_on: get, value: {text: "{{ steps.get.output.body }}"}}
    nap: {kind: sleep, depends_on: keep, duration: 1s}
    done:
      kind: finish
      depends_on: nap
      when: "size(steps.keep.output.text) > 0 || false"
      output:
        - "{{ steps.get.output.status | lost }}"
        - "CEL: has(vars.keep.text) ? size(vars.keep.text) : -1"
        - "\${ $length(steps.keep.output.text) + $count(input.list) }"`);

  test("stays out of the saved state, and reads as if inline after a restore", async () => {
    const { output, run } = await play(document, { inputs: { list: range(5000) } });
    expect(output).toEqual([200, 100_000, 105_000]);
    expect(JSON.stringify(run.state).length).toBeLessThan(3000);
  });

  test("that the store cannot give is the driver's error, not the step's", async () => {
    const { run } = await begin(document, { inputs: { list: [] } });
    await run.runFor(500);
    run.pages.clear();
    await expect(run.runUntil()).rejects.toThrow("never saved");
    expect(run.hasEnded).toBe(false);
  });
});

describe("what a long loop saves grows in step with its length", () => {
  const note = { kind: "assign", depends_on: "nap", writes: "notes", mode: "append" };
  const body = (value: string) => ({ steps: { nap: { kind: "sleep", duration: "1s" }, note: { ...note, value } } });

  async function measure(step: object, length: number) {
    let [events, largestState] = [0, 0];
    const { run } = await begin(around(step), { inputs: { list: range(length) }, restores: () => ++events % 50 === 0 });
    await run.runUntil(() => {
      if (events % 50 === 0) largestState = Math.max(largestState, JSON.stringify(run.state).length);
      return false;
    });
    const pageBytes = [...run.pages.values()].reduce((sum, text) => sum + text.length, 0);
    return { output: recordOf(run).output, largestState, pageBytes, entries: run.history.length };
  }

  test.each([
    ["foreach", { kind: "foreach", over, body: body("{{ item }}") }],
    [
      "iterate",
      {
        kind: "iterate",
        while: "size(results) < size(inputs.list)",
        collect: {},
        body: body("CEL: last == null ? 0 : last + 1"),
      },
    ],
  ])("for %s over 10,000", async (_, step) => {
    const [half, whole] = [await measure(step, 5000), await measure(step, 10_000)];
    expect(whole.output).toEqual(range(10_000));
    expect(whole.largestState).toBeLessThan(128 * 1024);
    expect(whole.pageBytes / half.pageBytes).toBeLessThan(2.5);
    expect(whole.entries / half.entries).toBeLessThan(2.1);
  });
});

test("a run that only computes still lets a cancellation in", async () => {
  const { run } = await begin(around({ kind: "iterate", body: NOOP }));
  run.send({ type: "cancel", by: "ada", reason: null });
  await run.runUntil();
  expect(run.state).toMatchObject({ status: "cancelled", error: "cancelled by ada" });
});
