import { describe, expect, test } from "vitest";
import { range } from "../support/expressions.ts";
import { around, EPOCH, failureOf, flow, outputOf, play, STUB } from "../support/virtual.ts";

const value = (written: unknown) => ({ steps: { x: { kind: "template", value: written } } });
const after = (duration: string, last: object) => ({
  steps: { nap: { kind: "sleep", duration }, x: { depends_on: "nap", ...last } },
});
const says = (duration: string, text: string) => after(duration, { kind: "template", text });
const breaks = (duration: string, message: string) => after(duration, { kind: "fail", message });
const startTimes = after("1s", { kind: "template", value: `CEL: env.ts - ${EPOCH} - 1000` });

describe("switch and branch", () => {
  const routed = (step: string) =>
    play(
      flow(`{it: {depends_on: start, ${step}}, a: {kind: finish, depends_on: it}, b: {kind: finish, depends_on: it}}`),
    );

  test.each([
    ["on: 404, cases: {404: a, 200: b}", { case: "404", goto: "a", skipped: ["b"] }],
    ["on: 'CEL: 1 > 2', cases: {true: a, false: b}", { case: "false", goto: "b", skipped: ["a"] }],
    ["on: constructor, cases: {x: a}, default: b", { case: "constructor", goto: "b", skipped: ["a"] }],
  ])("a switch with %s compares as text", async (fields, output) => {
    const { steps } = await routed(`kind: switch, ${fields}`);
    expect(steps.it?.output).toEqual(output);
    expect([steps[output.goto]?.status, steps[String(output.skipped)]?.status]).toEqual(["done", "pruned"]);
  });

  test("no match fails, naming the value and the cases", async () => {
    expect((await routed("kind: switch, on: z, cases: {x: a, y: b}")).error).toContain('"z" (cases: x, y)');
    expect((await routed("kind: branch, cases: [{when: false, goto: a}]")).error).toContain("no case is true");
  });

  test("on_no_match: skip prunes every arm", async () => {
    expect(await routed("kind: switch, on: z, cases: {x: a, y: b}, on_no_match: skip")).toMatchObject({
      status: "stalled",
      steps: { it: { output: { goto: null } }, a: { status: "pruned" }, b: { status: "pruned" } },
    });
  });

  test("a branch asks no condition after the first true one", async () => {
    const { steps } = await routed("kind: branch, cases: [{when: true, goto: b}, {when: inputs.absent, goto: a}]");
    expect(steps.it?.output).toEqual({ goto: "b" });
  });
});

describe("parallel and race", () => {
  const branches = { slow: says("3s", "{{ branch }}"), bad: breaks("1s", "no"), quick: says("2s", "q") };

  test("branches run at the same time", async () => {
    const { output, elapsedMs } = await play(
      around({ kind: "parallel", branches: { a: branches.slow, b: branches.quick } }),
    );
    expect([output, elapsedMs]).toEqual([{ a: "a", b: "q" }, 3000]);
  });

  test("a tolerant parallel lets the rest finish, and lists the errors", async () => {
    expect(await outputOf({ kind: "parallel", branches, on_error: "continue" })).toEqual({
      slow: "slow",
      quick: "q",
      bad: null,
      _errors: { bad: 'step "it{bad}.x" failed: no' },
    });
  });

  test("a race can wait for several", async () => {
    const output = await outputOf({ kind: "race", branches, min_success: 2 });
    expect(output).toEqual({ winner: "quick", output: "q", results: { quick: "q", slow: "slow" } });
  });

  test("a race fails as soon as it cannot be won", async () => {
    const { error, elapsedMs } = await play(around({ kind: "race", branches, min_success: 3 }));
    expect([error, elapsedMs]).toEqual([expect.stringContaining("too many branches failed"), 1000]);
  });

  test("a race that passes its timeout aborts its calls", async () => {
    const stuck = { steps: { get: { kind: "http", url: `${STUB}/?ms=9000` } } };
    const race = around({ kind: "race", timeout: "2s", branches: { stuck } });
    const { steps, run, elapsedMs } = await play({ ...race, concurrency: { max_runs: "unlimited" } });
    expect([steps.it?.status, elapsedMs, run.commands.map(({ type }) => type)]).toEqual([
      "timeout",
      2000,
      ["call", "abort"],
    ]);
  });
});

describe("foreach and batch", () => {
  test.each([
    [{ over: { a: 1 }, body: value("{{ item }}") }, [{ key: "a", value: 1 }]],
    [{ over: null, body: value(1) }, []],
    [
      { over: [null, 0], as: "n", body: value(["{{ n }}", "${ source }"]) },
      [
        [null, null],
        [0, 0],
      ],
    ],
    [{ over: [7, 8, 9], batch: { size: 2 }, body: value("{{ batch }}.{{ index }}") }, ["0.0", "0.1", "1.2"]],
    [{ over: range(6), body: startTimes }, [0, 0, 0, 0, 1000, 1000]],
    [{ over: range(5), batch: { size: 2, parallel: 1 }, body: startTimes }, [0, 0, 1000, 1000, 2000]],
    [{ over: range(5), batch: { rate: "2/10s" }, body: startTimes }, [0, 0, 5000, 10_000, 15_000]],
    [{ kind: "batch", over: range(23), body: value("CEL: size(item)") }, [10, 10, 3]],
    [{ kind: "batch", over: range(3), size: 1, parallel: 2, body: startTimes }, [0, 0, 1000]],
    [{ kind: "batch", over: range(2), size: 1, rate: "1/1m", body: startTimes }, [0, 60_000]],
    [
      { kind: "batch", over: [{ a: { b: 1 } }, {}, { a: { b: 1 } }], by: "a.b", body: value("CEL: size(item)") },
      [2, 1],
    ],
  ])("case %# gives its results in input order", async (fields, output) => {
    expect(await outputOf({ kind: "foreach", ...fields })).toEqual(output);
  });

  test("a free lane is refilled at once", async () => {
    const step = { kind: "foreach", over: [9, 1, 1, 1], batch: { parallel: 2 }, body: says("{{ item }}s", "x") };
    expect((await play(around(step))).elapsedMs).toBe(9000);
  });

  test("a failed element starts no more, unless failures are tolerated", async () => {
    const body = { steps: { get: { kind: "http", url: `${STUB}/?status={{ item }}` } } };
    const step = { kind: "foreach", over: [200, 500, 200], batch: { parallel: 1 }, body };
    const strict = await play(around(step));
    expect([strict.error, strict.calls.length]).toEqual([expect.stringContaining('"it[1].get" failed'), 2]);
    expect(await outputOf({ ...step, on_error: "continue" })).toMatchObject([
      { status: 200 },
      { index: 1, error: expect.stringContaining("500") },
      { status: 200 },
    ]);
  });

  test("collect writes the results to a variable, by its mode", async () => {
    const { output } = await play(
      flow({
        seed: { kind: "assign", depends_on: "start", writes: "all", value: [0] },
        each: {
          kind: "foreach",
          depends_on: "seed",
          over: [1, 2],
          collect: { into: "all", mode: "append" },
          body: value("{{ item }}"),
        },
        done: { kind: "finish", depends_on: "each", output: "{{ vars.all }}" },
      }),
    );
    expect(output).toEqual([0, 1, 2]);
  });
});

describe("iterate", () => {
  const body = value("CEL: iteration + 1");

  test.each([
    [{ while: "iteration < 3" }, 3],
    [{ while: "false" }, null],
    [{ while: false, collect: {} }, []],
    [{ until: "true" }, 1],
    [{ until: "iteration == 2" }, 3],
    [{ until: "${ result = 2 }" }, 2],
    [{ while: "size(results) < 2", collect: {} }, [1, 2]],
    [{ max_iterations: 4, until: "false" }, 4],
    [{ max_iterations: 3, body: value("CEL: last == null ? 1 : last * 2 + size(results)") }, 8],
  ])("with %j gives %j", async (fields, output) => {
    expect(await outputOf({ kind: "iterate", body, ...fields })).toEqual(output);
  });

  test("fails with its body or its condition", async () => {
    expect(await failureOf({ kind: "iterate", body: breaks("1s", "no") })).toContain('"it[0].x" failed: no');
    expect(await failureOf({ kind: "iterate", body, until: "last" })).toContain("true or false");
  });
});

describe("the endings", () => {
  test.each([
    [{ output: 1 }, "completed", null],
    [{ kind: "end", output: 1, reason: "all well" }, "completed", null],
    [{ output: 1, status: "refused", reason: "not ours" }, "refused", "not ours"],
    [{ output: 1, status: "cancelled" }, "cancelled", null],
    [{ output: 1, status: "odd" }, "failed", 'finished with status "odd"'],
  ])("a finish with %j ends the run %s", async (fields, status, error) => {
    const document = flow({ done: { kind: "finish", depends_on: "start", ...fields } });
    expect(await play(document)).toMatchObject({ status, error, output: 1 });
  });

  test("only a completing finish must match outputs.schema", async () => {
    const finishing = (status: string) =>
      play(
        flow({ done: { kind: "finish", depends_on: "start", status, output: 1 } }, "outputs: {schema: {type: string}}"),
      );
    expect(await finishing("completed")).toMatchObject({
      status: "failed",
      error: expect.stringContaining("outputs.schema"),
    });
    expect((await finishing("refused")).status).toBe("refused");
  });

  test.each([
    ["{kind: fail, message: 'in {{ run.workflow }}', code: 7}", { status: "failed", error: "in sample", output: 7 }],
    ["{kind: assert, condition: 1 > 2}", { status: "failed", error: "assertion failed: 1 > 2" }],
    ["{kind: assert, condition: false, message: mine}", { status: "failed", error: "mine" }],
    ["{kind: assert, condition: 'CEL: 2 > 1'}", { status: "done", output: true }],
    ["{kind: noop}", { status: "done", output: null }],
    ["{kind: checkpoint, name: here}", { status: "done", output: null }],
    ["{kind: sleep, duration: 1w}", { output: { slept_ms: 604_800_000 }, finishedAt: EPOCH + 604_800_000 }],
    ["{kind: sleep, duration: 0}", { output: { slept_ms: 0 } }],
  ])("%s", async (step, state) => expect((await play(around(step))).steps.it).toMatchObject(state));
});
