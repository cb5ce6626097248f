import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { summaryOf } from "../../src/engine/view.ts";
import { compileWorkflow } from "../../src/language/workflow.ts";
import { letter } from "../../src/protocol/letters.ts";
import { line } from "../support/runs.ts";
import { around, EPOCH, errorsOf, flow, recordOf } from "../support/virtual.ts";
import { CANCEL, deploy, napper, statusesOf } from "./deployment.ts";

const MINUTE = 60_000;
const limited = (concurrency, top = {}) => napper("job", { concurrency, ...top });
const UNLIMITED = { concurrency: { max_runs: "unlimited" } };
const startedAt = (run) => (recordOf(run).steps.nap.startedAt - EPOCH) / MINUTE;

describe("concurrency", () => {
  test("is four live runs by default, and the others start in order as slots come free", async () => {
    const { startMany, world, leftovers } = await deploy([napper("job")]);
    const runs = await startMany(9, "job");
    expect(statusesOf(runs)).toEqual([...Array(4).fill("suspended"), ...Array(5).fill("pending")]);
    await world.runFor(3 * MINUTE);
    expect(runs.map(startedAt)).toEqual([0, 0, 0, 0, 1, 1, 1, 1, 2]);
    expect([leftovers(), await world.step(Number.MAX_VALUE)]).toEqual([[], false]);
  });

  test("costs a run one call and one send, and nothing when it is unlimited", async () => {
    const { start, world, lettersTo } = await deploy([limited({ max_runs: 1024 }), napper("free", UNLIMITED)]);
    await start("free");
    await start("job");
    await world.runFor(60 * MINUTE);
    expect([lettersTo("Pool"), lettersTo("Queue")]).toEqual([["take", "release"], []]);
  });

  test("a pending run says what it waits for, and its deadline counts from its start", async () => {
    const { startMany, world } = await deploy([limited({ max_runs: 1 }, { limits: { deadline: "90s" } })]);
    const [, second] = await startMany(2, "job");
    const waitsFor = 'a slot of workflow "job" (concurrency.max_runs: 1)';
    expect(summaryOf(second.state)).toMatchObject({ status: "pending", waitsFor });
    expect(second.history[0]).toMatchObject({ type: "run", status: "pending", reason: waitsFor });
    await world.runFor(2 * MINUTE);
    expect(summaryOf(second.state)).toMatchObject({ status: "completed", waitsFor: undefined });
  });

  test("with two running, cancelling a queued run starts nothing", async () => {
    const { startMany, send, world, lettersTo } = await deploy([limited({ max_runs: 2 })]);
    const runs = await startMany(4, "job", { for: "1d" });
    await send(runs[2], CANCEL);
    expect(statusesOf(runs)).toEqual(["suspended", "suspended", "cancelled", "pending"]);
    await send(runs[3], CANCEL);
    await world.runFor(60 * MINUTE);
    expect(lettersTo("Pool")).not.toContain("patrol");
  });

  test("a run keeps its slot until its compensations have run", async () => {
    const steps = "{a: {kind: noop, compensate: {kind: sleep, duration: 1m}}, nap: {kind: sleep, duration: 1h}}";
    const { startMany, send, world } = await deploy([line("job", steps, { concurrency: { max_runs: 1 } })]);
    const [first, second] = await startMany(2, "job");
    await send(first, CANCEL);
    await world.runFor(MINUTE);
    expect([first.state.status, startedAt(second)]).toEqual(["cancelled", 1]);
  });

  test("scope: key counts the runs of each key", async () => {
    const { start } = await deploy([limited({ max_runs: 1, scope: "key" }, { key: "{{ inputs.customer }}" })]);
    const runs = [];
    for (const customer of ["a", "b", "a"]) runs.push(await start("job", { customer }));
    expect(statusesOf(runs)).toEqual(["suspended", "suspended", "pending"]);
    expect(runs[2].state.waitsFor).toContain('its key in workflow "job"');
  });

  test("a changed limit applies to the runs that are queued", async () => {
    const { startMany, configure, world, leftovers } = await deploy([limited({ max_runs: 1 })]);
    const runs = await startMany(250, "job");
    const live = () => statusesOf(runs).filter((status) => status === "suspended").length;
    await configure([limited({ max_runs: 3 })]);
    expect(live()).toBe(3);
    await configure([limited({ max_runs: "unlimited" })]);
    expect(live()).toBe(250);
    await world.runFor(MINUTE);
    expect(leftovers()).toEqual([]);
  });

  test.each([{ policy: "cancel" }, { timeout: "10s" }])("unload %j cancels the pending runs too", async (unload) => {
    const { startMany, configure, world, leftovers } = await deploy([limited({ max_runs: 1 }, { unload })]);
    const runs = await startMany(3, "job");
    await configure([]);
    await world.runFor(10_000);
    expect([statusesOf(runs), leftovers()]).toEqual([Array(3).fill("cancelled"), []]);
    expect(runs.map(startedAt)).toEqual([0, Number.NaN, Number.NaN]);
  });

  test("the pending runs of a removed workflow drain in their turn", async () => {
    const { startMany, configure, world } = await deploy([limited({ max_runs: 1 })]);
    const runs = await startMany(3, "job");
    await configure([]);
    await world.runFor(3 * MINUTE);
    expect([statusesOf(runs), runs.map(startedAt)]).toEqual([Array(3).fill("completed"), [0, 1, 2]]);
  });

  test("the patrol of a queue that stands for a week comes ever more seldom", async () => {
    const { startMany, world, lettersTo } = await deploy([limited({ max_runs: 1 })]);
    await startMany(2, "job", { for: "8d" });
    await world.runFor(7 * 24 * 60 * MINUTE);
    expect(lettersTo("Pool").length).toBeLessThan(7 * 24 * 6 + 20);
  });
});

describe("on_overflow: drop", () => {
  const dropping = limited({ max_runs: 1, on_overflow: "drop" });

  test("makes no run, and no event of one, until a slot is free", async () => {
    const listener = flow({ on: { kind: "event", on: "workflow.failed" }, done: { kind: "finish", depends_on: "on" } });
    const { start, simulation, world } = await deploy([dropping, listener]);
    await start("job");
    await expect(start("job")).rejects.toThrow('the run was dropped: workflow "job" has no free slot');
    await world.runFor(MINUTE);
    expect(simulation.runs.size).toBe(1);
    expect((await start("job")).state.status).toBe("suspended");
  });

  test.each(["sync", "async", "detached"])("fails the step that starts it as a %s child", async (mode) => {
    const { start, runsOf } = await deploy([
      dropping,
      line("parent", `call: {kind: workflow, name: job, mode: ${mode}}`),
    ]);
    await start("job");
    expect(recordOf(await start("parent"))).toMatchObject({
      status: "failed",
      error: expect.stringContaining("dropped"),
    });
    expect(runsOf("job")).toHaveLength(1);
  });

  test("skips a schedule's ticks while its run is live", async () => {
    const steps = { ...dropping.steps, start: { kind: "schedule", every: "25s" } };
    const { world, runsOf } = await deploy([{ ...dropping, steps }]);
    await world.runFor(110_000);
    expect(runsOf("job").map(({ state }) => state.createdAt - EPOCH)).toEqual([25_000, 100_000]);
  });

  test("does not stop a loop, which hears that its run was dropped", async () => {
    const steps = { ...dropping.steps, again: { kind: "loop", delay: "1s", interval: "45s" } };
    steps.nap = { ...steps.nap, depends_on: ["start", "again"] };
    const { start, world, runsOf } = await deploy([{ ...dropping, steps }]);
    await start("job");
    await world.runFor(100_000);
    expect(runsOf("job").map(({ state }) => state.createdAt - EPOCH)).toEqual([0, 91_000]);
  });
});

describe("on_overflow: replace", () => {
  test("cancels the oldest live run", async () => {
    const { startMany } = await deploy([limited({ max_runs: 2, on_overflow: "replace" })]);
    const runs = await startMany(12, "job");
    expect(statusesOf(runs)).toEqual([...Array(10).fill("cancelled"), "suspended", "suspended"]);
    expect(runs[8].state.error).toBe("replaced by run run11 (concurrency.on_overflow: replace)");
  });

  test("tells the parent, the join and the loop that follow the replaced run", async () => {
    const replacing = limited({ max_runs: 1, on_overflow: "replace" });
    const steps = { ...replacing.steps, again: { kind: "loop", delay: "1s", interval: "10s" } };
    steps.nap = { ...steps.nap, depends_on: ["start", "again"] };
    const spawn = "spawn: {kind: workflow, name: job, mode: async}";
    const { start, world, runsOf } = await deploy([
      { ...replacing, steps },
      line("parent", "call: {kind: workflow, name: job}"),
      line("joiner", `{${spawn}, all: {kind: join, handles: ["{{ steps.spawn.output }}"]}}`),
    ]);
    const [parent, joiner] = [await start("parent"), await start("joiner")];
    await world.runFor(1000);
    const error = expect.stringContaining("replaced by run");
    expect(recordOf(parent)).toMatchObject({ status: "failed", error });
    expect(Object.values(recordOf(joiner).output)).toMatchObject([{ status: "cancelled", error }]);
    await start("job");
    await world.runFor(10_000);
    expect(runsOf("job").map(({ state }) => state.createdAt - EPOCH)).toEqual([0, 0, 1000, 1000, 11_000]);
  });

  test("lets only the newest of a burst start, once the replaced run has compensated", async () => {
    const steps = "{a: {kind: noop, compensate: {kind: sleep, duration: 1m}}, nap: {kind: sleep, duration: 1h}}";
    const { startMany, world } = await deploy([
      line("job", steps, { concurrency: { max_runs: 1, on_overflow: "replace" } }),
    ]);
    const runs = await startMany(4, "job");
    expect(statusesOf(runs)).toEqual(["suspended", "cancelled", "cancelled", "pending"]);
    await world.runFor(MINUTE);
    expect(statusesOf(runs)).toEqual(["cancelled", "cancelled", "cancelled", "suspended"]);
  });
});

describe("limits.max_runs", () => {
  test("counts all workflows together, and serves higher priorities first", async () => {
    const names = ["low", "normal", "high"];
    const { start, world, leftovers } = await deploy(
      names.map((priority) => napper(priority, { ...UNLIMITED, priority })),
      { maxRuns: 1 },
    );
    const runs = [];
    for (const name of ["low", "low", "normal", "high", "normal", "high"]) runs.push(await start(name));
    expect(runs[1].state.waitsFor).toBe("a slot of the deployment (limits.max_runs: 1)");
    await world.runFor(6 * MINUTE);
    expect([runs.map(startedAt), leftovers()]).toEqual([[0, 5, 3, 1, 4, 2], []]);
  });

  test("gives no slot to a run that waits for its own workflow", async () => {
    const { start, startMany } = await deploy([limited({ max_runs: 1 }), napper("other")], { maxRuns: 2 });
    await startMany(5, "job");
    expect((await start("other")).state.status).toBe("suspended");
  });

  test("frees the queue when it is lifted", async () => {
    const { startMany, simulation, configure } = await deploy([napper("job")], { maxRuns: 1 });
    const runs = await startMany(2, "job");
    simulation.settings.maxRuns = undefined;
    await configure([napper("job")]);
    expect(statusesOf(runs)).toEqual(["suspended", "suspended"]);
  });
});

describe("a child", () => {
  const parent = line("parent", "{wait: {kind: sleep, duration: 1s}, call: {kind: workflow, name: job}}");

  test("waits its turn in its own workflow", async () => {
    const { startMany, world, runsOf } = await deploy([limited({ max_runs: 1 }), parent]);
    const parents = await startMany(2, "parent");
    await world.runFor(1000);
    expect(statusesOf(runsOf("job"))).toEqual(["suspended", "pending"]);
    await world.runFor(2 * MINUTE);
    expect(statusesOf(parents)).toEqual(["completed", "completed"]);
  });

  test.each(["queue", "drop", "replace"])("never waits for the slot of an ancestor, under %s", async (on_overflow) => {
    const down = flow(
      {
        next: {
          kind: "workflow",
          depends_on: "start",
          when: "inputs.n > 0",
          name: "sample",
          inputs: { n: "CEL: inputs.n - 1" },
        },
        last: { kind: "noop", depends_on: "start" },
        done: { kind: "finish", depends_on: ["next", "last"] },
      },
      { concurrency: { max_runs: 1, on_overflow } },
    );
    const { start, runsOf, leftovers } = await deploy([down], { maxRuns: 1 });
    await start("sample", { n: 3 });
    expect([statusesOf(runsOf("sample")), leftovers()]).toEqual([Array(4).fill("completed"), []]);
  });

  test("does not wait behind a run that waits for its ancestor's slot", async () => {
    const { start, startMany, world, leftovers } = await deploy([limited({ max_runs: 1 }), parent], { maxRuns: 1 });
    const runs = [await start("parent"), ...(await startMany(2, "job"))];
    await world.runFor(4 * MINUTE);
    expect([statusesOf(runs), leftovers()]).toEqual([Array(3).fill("completed"), []]);
  });
});

test("a full queue turns the lowest priority away first, and drains in linear time", async () => {
  const { world, start, leftovers } = await deploy(
    ["low", "high"].map((priority) => napper(priority, { ...UNLIMITED, priority })),
    { maxRuns: 1 },
  );
  const pool = (handler, input) => world.call(letter("Pool", "*", handler, input));
  const first = await start("high");
  const claim = { ancestors: [], limit: 1, asOf: EPOCH, now: EPOCH, overflow: "queue", lane: "normal" };
  for (let at = 1; at < 100_000; at++) {
    await pool("take", { ...claim, run: `other${at}` });
    await world.step(EPOCH);
  }
  const low = await start("low");
  expect(world.states.get("Queue/*").size).toBe(100_000);
  await expect(start("low")).rejects.toThrow("the queue of the deployment is full: 100000 runs wait");
  const high = await start("high");
  expect(recordOf(low)).toMatchObject({ status: "refused", error: expect.stringContaining("a higher priority") });
  expect(await pool("take", { ...claim, run: "late" })).toEqual({ type: "full" });

  await world.runFor(2 * MINUTE);
  expect(statusesOf([first, high])).toEqual(["completed", "completed"]);
  // All but the last are cancelled, which leaves one long gap.
  const queue = world.states.get("Queue/*");
  for (const name of [...queue.keys()].slice(0, -1)) queue.delete(name);
  const before = world.delivered.length;
  await pool("release", { run: "other1" });
  expect(world.delivered.length - before).toBeLessThan(110);
  await pool("release", { run: "other99999" });
  expect(leftovers()).toEqual([]);
}, 120_000);

test("however runs start, end and are cancelled, no limit is passed and no slot is lost", async () => {
  const move = fc.tuple(fc.constantFrom("queue", "queue", "drop", "replace", "cancel", "wait"), fc.nat(20));
  const overflows = ["queue", "drop", "replace"];
  await fc.assert(
    fc.asyncProperty(fc.array(move, { minLength: 15, maxLength: 30 }), async (moves) => {
      const documents = overflows.map((name) => napper(name, { concurrency: { max_runs: 2, on_overflow: name } }));
      const { start, send, world, simulation, runsOf, leftovers } = await deploy(documents, { maxRuns: 3 });
      for (const [what, n] of moves) {
        const runs = [...simulation.runs.values()];
        if (what === "wait") await world.runFor(n * 500);
        else if (what === "cancel") await (runs.length && send(runs[n % runs.length], CANCEL));
        else await start(what, { for: `${n + 1}s` }).catch(({ message }) => expect(message).toContain("dropped"));
        const live = overflows.map(
          (name) => statusesOf(runsOf(name)).filter((status) => status === "suspended").length,
        );
        expect(Math.max(...live)).toBeLessThanOrEqual(2);
        expect(live[0] + live[1] + live[2]).toBeLessThanOrEqual(3);
      }
      await world.runFor(20 * MINUTE);
      expect([...simulation.runs.values()].every((run) => run.hasEnded)).toBe(true);
      expect([leftovers(), await world.step(Number.MAX_VALUE)]).toEqual([[], false]);
    }),
    { seed: 7, numRuns: 25 },
  );
});

describe("at load", () => {
  const warningsOf = (document) =>
    compileWorkflow(document).problems.map(({ severity, message }) => `${severity}: ${message}`);
  const ASK = "{kind: approval, question: Go?}";

  test.each([
    ["concurrency: {max_runs: 0}", "must be at least 1"],
    ["concurrency: {max_runs: 1025}", "must be at most 1024"],
    ["concurrency: {max_runs: none}", '"unlimited"'],
    ["concurrency: {on_overflow: skip}", '"queue" or "drop" or "replace"'],
    ["concurrency: {scope: key}", "concurrency.scope: key needs a `key:` template"],
    ["priority: urgent", '"high" or "normal" or "low"'],
  ])("%s is refused", (top, message) => {
    expect(errorsOf(around("kind: noop", top))).toEqual([expect.stringContaining(message)]);
  });

  test("a gate under the default concurrency gets a warning", () => {
    expect(warningsOf(around(ASK))).toEqual([expect.stringMatching(/^warning: step "it" .* default of 4 live runs/)]);
    expect(warningsOf(around(ASK, "concurrency: {max_runs: 4}"))).toEqual([]);
  });

  test("a rule for overflow without a limit gets a warning", () => {
    const top = "concurrency: {max_runs: unlimited, on_overflow: drop}";
    expect(warningsOf(around("kind: noop", top))).toEqual([expect.stringContaining("has no effect")]);
  });
});
