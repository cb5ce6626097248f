import { describe, expect, test } from "vitest";
import { CATALOG_KEY } from "../../src/protocol/catalog.ts";
import { letter } from "../../src/protocol/letters.ts";
import { deployment, leftovers, line } from "../support/runs.ts";
import { approve, decide, flow, recordOf, STUB } from "../support/virtual.ts";
import { CANCEL, deploy, napper, statusesOf } from "./deployment.ts";

const [MINUTE, DAY] = [60_000, 86_400_000];
const OPS = { by: "ops", reason: null };
const post = (path) => `{kind: http, method: POST, url: '${STUB}/${path}'}`;
const pathsOf = (calls) => calls.map(({ path }) => path);
const entriesOf = (run, ...types) => run.history.filter(({ type }) => types.includes(type));

async function send(run, event) {
  run.send({ ...OPS, ...event });
  await run.runFor(0);
}

/** As the operation does. False if it lost to the duration. */
async function resume(run, pause = run.state.pauses[0]) {
  const { wait, ticket, number } = pause;
  const decision = { waiter: { run: run.state.id, ticket }, verdict: { type: "heard", value: OPS } };
  const won = wait ? await run.simulation.world.call(letter("Wait", wait, "decide", decision)) : true;
  await send(run, wait ? { type: "continue" } : { type: "resume", number });
  return won;
}

describe("a paused run", () => {
  test("starts no step, and keeps the reply, the answer and the signal that arrive", async () => {
    const steps = `
      gate: {kind: approval, question: OK?, depends_on: start}
      signal: {kind: wait, on: signal, signal: go, depends_on: start}
      call: {kind: http, url: '${STUB}/slow?ms=5000', depends_on: start}
      next: {kind: http, method: POST, url: '${STUB}/next', depends_on: call}
      done: {kind: finish, depends_on: [gate, signal, next], output: '{{ steps.signal.output.payload }}'}`;
    const sender = line("sender", "it: {kind: workflow.signal, name: go, payload: 7}");
    const { start, finish, calls } = await deployment(flow(steps), sender);
    const run = await start("sample");
    await send(run, { type: "pause", reason: "audit" });
    expect(recordOf(run).steps.call.status).toBe("running");
    await decide(run, "gate", approve());
    await finish("sender");
    await run.runFor(DAY);
    const done = { status: "done" };
    expect(recordOf(run)).toMatchObject({
      status: "paused",
      steps: { gate: done, signal: done, call: done, next: { status: "pending" } },
    });
    expect(calls).toHaveLength(1);

    await resume(run);
    expect(recordOf(run)).toMatchObject({ status: "completed", output: 7 });
    expect(calls).toHaveLength(2);
    expect(entriesOf(run, "paused", "resumed")).toMatchObject([
      { type: "paused", cause: "request", by: "ops", reason: "audit" },
      { type: "resumed", cause: "request", by: "ops" },
    ]);
  });

  test("makes no retry, and a resume that comes twice does not lift its next pause", async () => {
    const { start } = await deployment(line("job", "it: {kind: fail, retry: {max: 5, backoff: 1m}}"));
    const run = await start("job");
    await send(run, { type: "pause" });
    const [first] = run.state.pauses;
    await run.runFor(DAY);
    expect(recordOf(run).steps.it.attempt).toBe(1);
    await resume(run);
    await send(run, { type: "pause" });
    await resume(run, first);
    await run.runFor(DAY);
    expect(recordOf(run)).toMatchObject({ status: "paused", steps: { it: { attempt: 2 } } });
  });

  test("still fails at its deadline and undoes nothing until it is resumed, but a cancelled one undoes at once", async () => {
    const steps = `{book: {kind: noop, compensate: ${post("undo")}}, nap: {kind: sleep, duration: 1w}}`;
    const { start, calls, world } = await deployment(line("job", steps, { limits: { deadline: "1h" } }));
    const [late, cancelled] = [await start("job"), await start("job")];
    for (const run of [late, cancelled]) await send(run, { type: "pause" });
    await send(cancelled, CANCEL);
    await world.runFor(DAY);
    expect([statusesOf([late, cancelled]), calls.length]).toEqual([["paused", "cancelled"], 1]);
    await resume(late);
    expect([recordOf(late).cause, calls.length]).toEqual(["deadline", 2]);
  });

  test("that is queued stays in its queue, and is paused once it has a slot", async () => {
    const { startMany, world } = await deploy([napper("job", { concurrency: { max_runs: 1 } })]);
    const runs = await startMany(2, "job");
    await send(runs[1], { type: "pause" });
    expect(statusesOf(runs)).toEqual(["suspended", "pending"]);
    await world.runFor(5 * MINUTE);
    expect(statusesOf(runs)).toEqual(["completed", "paused"]);
    expect(recordOf(runs[1]).steps.nap.attempt).toBe(0);
  });
});

describe("a breakpoint", () => {
  const each = `{kind: foreach, over: [a, b, c, d], batch: {size: 1, parallel: 1}, body: {steps: {put: ${post("{{ item }}")}}}}`;
  const job = line("job", `{nap: {kind: sleep, duration: 1m}, each: ${each}}`);

  test.each([
    ["each", []],
    ["each.put", []],
    ["each[2].put", ["/a", "/b"]],
    ["done", ["/a", "/b", "/c", "/d"]],
  ])("before %s stops the run there, once", async (step, made) => {
    const { start, calls } = await deployment(job);
    const run = await start("job");
    await send(run, { type: "break", step });
    expect(run.state.status).toBe("suspended");
    await run.runFor(DAY);
    expect([run.state.status, pathsOf(calls)]).toEqual(["paused", made]);
    await resume(run);
    expect([run.state.status, pathsOf(calls)]).toEqual(["completed", ["/a", "/b", "/c", "/d"]]);
  });

  test("does not stop the run once it is removed, nor at a step that its guard declines", async () => {
    const steps = `
      nap: {kind: sleep, duration: 1m, depends_on: start}
      never: {kind: noop, when: 'false', depends_on: nap}
      done: {kind: finish, depends_on: [nap, never]}`;
    const { start, world } = await deployment(flow(steps));
    const [removed, declined] = [await start("sample"), await start("sample")];
    await send(removed, { type: "break", step: "done" });
    await resume(removed, removed.state.breakpoint);
    await send(declined, { type: "break", step: "never" });
    await world.runFor(DAY);
    expect(statusesOf([removed, declined])).toEqual(["completed", "completed"]);
  });
});

describe("a pause step", () => {
  const paused = (fields = "") => line("job", `it: {kind: pause, ${fields}}`);

  test("holds the other lanes too, until someone resumes the run", async () => {
    const steps = `
      hold: {kind: pause, reason: 'check {{ inputs.order }}', depends_on: start}
      other: {kind: noop, depends_on: start}
      done: {kind: finish, depends_on: [hold, other], output: '{{ steps.hold.output }}'}`;
    const { start, world } = await deployment(flow(steps));
    const run = await start("sample", { order: "A1" });
    await run.runFor(30 * DAY);
    expect(recordOf(run)).toMatchObject({ status: "paused", steps: { other: { status: "pending" } } });
    expect(run.state.pauses).toMatchObject([{ cause: "step", step: "hold", reason: "check A1" }]);
    await resume(run);
    expect(recordOf(run).output).toEqual({ paused_ms: 30 * DAY, by: "ops" });
    expect(await leftovers(world)).toEqual([]);
  });

  test.each([
    [MINUTE - 1, true],
    [MINUTE, false],
  ])("with a duration of 1m and a resume after %i ms, only one of the two stands", async (afterMs, wins) => {
    const run = await (await deployment(paused("duration: 1m"))).start("job");
    const [pause] = run.state.pauses;
    await run.runFor(afterMs);
    expect(await resume(run, pause)).toBe(wins);
    await run.runFor(DAY);
    expect(recordOf(run).output).toEqual({ paused_ms: afterMs, by: wins ? "ops" : null });
    expect(entriesOf(run, "resumed")).toHaveLength(1);
  });

  test("goes by a resume that won the promise, even if its alarm reaches the run first", async () => {
    const { start, world } = await deployment(paused("duration: 1m"));
    const run = await start("job");
    const [{ wait, ticket, until }] = run.state.pauses;
    const verdict = { type: "heard", value: OPS };
    await world.call(letter("Wait", wait, "decide", { waiter: { run: run.state.id, ticket }, verdict }));
    await run.take({ type: "alarm", at: until });
    await run.runFor(DAY);
    expect(recordOf(run).output.by).toBe("ops");
  });

  test("does not lift, as its duration ends, a pause that someone asked for", async () => {
    const run = await (await deployment(paused("duration: 1m"))).start("job");
    await send(run, { type: "pause" });
    await run.runFor(DAY);
    expect(recordOf(run)).toMatchObject({ status: "paused", steps: { it: { status: "done" } } });
  });

  test("lets the run go on when it times out or loses a race", async () => {
    const branches = "{nap: {steps: {it: {kind: sleep, duration: 1m}}}, hold: {steps: {it: {kind: pause}}}}";
    const racing = line("racing", `it: {kind: race, branches: ${branches}}`);
    const { finish } = await deployment(paused("timeout: 1m, on_error: continue"), racing);
    expect((await finish("job")).output).toEqual({ error: "timed out after 1m" });
    expect((await finish("racing")).output.winner).toBe("nap");
  });
});

describe("a paused deployment", () => {
  async function deployed(...documents) {
    const all = await deploy(documents);
    const order = async (verb) => {
      await all.world.call(letter("Catalog", CATALOG_KEY, verb, OPS));
      await all.world.runFor(0);
    };
    const parked = () =>
      [...all.world.states].flatMap(([key, state]) => (/^Parking/.test(key) ? [...state.keys()] : []));
    return { ...all, order, parked: () => parked().filter((name) => name !== "release") };
  }

  test("starts no step, through a reload, and then finishes every run that it accepted", async () => {
    const job = line("job", `{nap: {kind: sleep, duration: 1m}, it: ${post("it")}}`, { limits: { deadline: "1h" } });
    const { start, startMany, order, world, calls, configure, parked, lettersTo } = await deployed(job);
    const [early, own] = [await start("job"), await start("job")];
    expect(lettersTo("Parking")).toEqual([]);
    await send(own, { type: "pause" });
    await order("pause");
    const runs = [early, ...(await startMany(40, "job"))];
    await configure([job]);
    await world.runFor(30 * MINUTE);
    await send(own, CANCEL);
    await world.runFor(DAY);
    expect([new Set(statusesOf(runs)), calls]).toEqual([new Set(["paused"]), []]);

    await order("resume");
    await world.runFor(MINUTE);
    expect([new Set(statusesOf(runs)), calls.length, parked()]).toEqual([new Set(["completed"]), 41, []]);
  });

  test("gives a run the rest of its deadline, and leaves it its own pause", async () => {
    const { start, order, world } = await deployed(napper("job", { limits: { deadline: "1h" } }));
    await order("pause");
    const [slow, own] = [await start("job", { for: "1w" }), await start("job")];
    await send(own, { type: "pause" });
    await world.runFor(DAY);
    await order("resume");
    await world.runFor(59 * MINUTE);
    expect(statusesOf([slow, own])).toEqual(["suspended", "paused"]);
    await world.runFor(MINUTE);
    expect(slow.state.cause).toBe("deadline");
  });

  test("does not strand a run whose process sees the resume late", async () => {
    const { start, order, world, parked } = await deployed(napper("job"));
    await order("pause");
    const stale = await world.catalog();
    await order("resume");
    world.catalog = async () => stale;
    const run = await start("job");
    await world.runFor(MINUTE);
    expect([run.state.status, parked()]).toEqual(["completed", []]);
    expect(entriesOf(run, "paused", "resumed")).toHaveLength(2);
  });
});
