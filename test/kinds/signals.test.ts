import { describe, expect, test } from "vitest";
import { signalLetter } from "../../src/protocol/signals.ts";
import { AGENT, deployment, leftovers, line, USER } from "../support/runs.ts";
import { around, errorsOf, flow, recordOf } from "../support/virtual.ts";

const HEAR = "{kind: wait, on: signal, signal: go}";
const listener = around(HEAR, "name: listener");
const late = line("late", `{nap: {kind: sleep, duration: 1h}, it: ${HEAR}}`);
const teller = (fields: string) => around(`{kind: workflow.signal, ${fields}}`, "name: teller");

async function deploy(...documents) {
  const deployed = await deployment(...documents);
  const send = async (more = {}) => {
    const delivery = await deployed.world.call(signalLetter({ signal: "go", payload: null, from: "ops", ...more }));
    await deployed.world.runFor(0);
    return delivery;
  };
  return { ...deployed, send };
}

describe("a signal for one run", () => {
  test("wakes that run's waits of that name, and no other", async () => {
    const two = flow(
      `{a: &a {kind: wait, depends_on: start, on: signal, signal: "{{ inputs.name }}"}, b: *a,
        other: {kind: wait, depends_on: start, on: signal, signal: stop},
        done: {kind: finish, depends_on: [a, b], output: ["{{ steps.a.output }}", "{{ steps.b.output.payload }}"]}}`,
    );
    const { start, send, world } = await deploy(two);
    const [mine, another] = [await start("sample", { name: "go" }), await start("sample", { name: "go" })];
    expect(await send({ run: mine.state.id, payload: [7] })).toEqual({ delivered: 2 });
    expect(recordOf(mine).output).toEqual([{ signal: "go", payload: [7], from: "ops" }, [7]]);
    expect(another.state.status).toBe("suspended");
    await another.take({ type: "cancel", by: null, reason: null });
    expect(await leftovers(world)).toEqual([]);
  });

  test("that arrives before its wait is not lost", async () => {
    const { start, send, world } = await deploy(late);
    const run = await start("late");
    expect(await send({ run: run.state.id, payload: "early" })).toEqual({ delivered: 0 });
    await run.runUntil();
    expect(recordOf(run).output).toMatchObject({ payload: "early" });
    expect(await leftovers(world)).toEqual([]);
  });

  test("is held in order up to 1,000, and the next sender is told that the hold is full", async () => {
    const body = `{steps: {hear: ${HEAR}}}`;
    const loop = `{kind: iterate, max_iterations: 1000, collect: {}, body: ${body}}`;
    const { start, send } = await deploy(line("loop", `{nap: {kind: sleep, duration: 1h}, it: ${loop}}`));
    const run = await start("loop");
    for (let payload = 0; payload < 1000; payload++) await send({ run: run.state.id, payload });
    expect(await send({ run: run.state.id, signal: "other" })).toEqual({
      reason: "full",
      message: expect.stringContaining("limit of 1000 signals"),
    });
    await run.runUntil();
    expect(recordOf(run).output.map(({ payload }) => payload)).toEqual([...Array(1000).keys()]);
  });

  test.each([
    ["just before the timeout", -1, 1, "hear"],
    ["as the timeout is claimed", 0, 0, "again"],
  ])("that comes %s is heard once", async (_, offsetMs, delivered, by) => {
    const { start, send, world } = await deploy(
      flow(`{hear: {kind: wait, depends_on: start, on: signal, signal: go, timeout: 1h, on_timeout: again},
             again: ${HEAR}, a: {kind: finish, depends_on: hear, output: hear},
             b: {kind: finish, depends_on: again, output: again}}`),
    );
    const run = await start("sample");
    if (offsetMs) await world.runFor(3_600_000 + offsetMs);
    else await run.runUntil(() => world.delivered.some(({ handler }) => handler === "decide"));
    expect(await send({ run: run.state.id })).toEqual({ delivered });
    await run.runUntil();
    expect(recordOf(run).output).toBe(by);
    expect(await leftovers(world)).toEqual([]);
  });

  test("that comes after the deadline does not win because the alarm is late", async () => {
    const { start, send, world } = await deploy(around("{kind: wait, on: signal, signal: go, timeout: 1h}"));
    const run = await start("sample");
    world.now += 7_200_000;
    expect(await send({ run: run.state.id })).toEqual({ delivered: 0 });
    expect(recordOf(run).steps.it).toMatchObject({ status: "timeout", error: "timed out after 1h" });
  });

  test.each([
    ["were held", "1h"],
    ["come together", "0s"],
  ])("goes back to the hold if its wait loses a race, for signals that %s", async (_, nap) => {
    const arm = (name) => `${name}: {steps: {hear: {kind: wait, on: signal, signal: ${name}}}}`;
    const steps = `{nap: {kind: sleep, duration: ${nap}}, race: {kind: race, branches: {${arm("stop")}, ${arm("go")}}}, it: ${HEAR}}`;
    const { start, world } = await deploy(line("racing", steps));
    const run = await start("racing");
    for (const [payload, signal] of ["stop", "go", "go"].entries())
      await world.call(signalLetter({ signal, payload, from: null, run: run.state.id }));
    await run.runUntil();
    expect(recordOf(run)).toMatchObject({ steps: { race: { output: { winner: "stop" } } }, output: { payload: 1 } });
    expect(await leftovers(world)).toEqual([]);
  });

  test("that does not fit output_schema is used up, and a retry takes the next", async () => {
    const picky =
      "{kind: wait, on: signal, signal: go, retry: {max: 1}, output_schema: {properties: {payload: {const: 2}}}}";
    const { start, send, world } = await deploy(around(picky));
    const run = await start("sample");
    for (const payload of [1, 2]) await send({ run: run.state.id, payload });
    await run.runUntil();
    expect(recordOf(run).steps.it).toMatchObject({ attempt: 2, output: { payload: 2 } });
    expect(await leftovers(world)).toEqual([]);
  });

  test("is refused for a run that is unknown, someone else's or over, and when it is too large", async () => {
    const { start, send } = await deploy(listener);
    const { id: run } = (await start("listener", {}, USER)).state;
    const missing = (id) => ({ reason: "missing", message: `there is no run "${id}"` });
    for (const id of ["nobody", "../x", ""]) expect(await send({ run: id })).toEqual(missing(id));
    expect(await send({ run, onlyOf: "bob" })).toEqual(missing(run));
    expect((await send({ run, payload: "é".repeat(600_000) })).message).toContain("over the limit of 1 MiB");
    expect((await send({ run, signal: "x".repeat(257) })).message).toContain("1 to 256 characters");
    expect(await send({ run, onlyOf: USER.id })).toEqual({ delivered: 1 });
    expect(await send({ run })).toEqual({ reason: "ended", message: "the run has already ended as completed" });
  });
});

describe("a broadcast", () => {
  test("wakes the waits that are armed, once, and is not held", async () => {
    const twice = line("twice", `{first: ${HEAR}, it: ${HEAR}}`);
    const { start, send, world } = await deploy(listener, late, twice);
    const runs = [await start("listener"), await start("late"), await start("twice")];
    expect(await send()).toEqual({ delivered: 2 });
    await world.runFor(7_200_000);
    expect(runs.map(({ state }) => state.status)).toEqual(["completed", "suspended", "suspended"]);
    expect([await send(), await send()]).toEqual([{ delivered: 2 }, { delivered: 0 }]);
    expect(await leftovers(world)).toEqual([]);
  });

  test("costs the same however many waits of other names there are", async () => {
    const { start, send, world } = await deploy(around("{kind: wait, on: signal, signal: '{{ inputs.name }}'}"));
    const lettersFor = async () => {
      await start("sample", { name: "go" });
      const before = world.delivered.length;
      await send();
      return world.delivered.length - before;
    };
    const alone = await lettersFor();
    for (let index = 0; index < 50; index++) await start("sample", { name: `other-${index}` });
    expect(await lettersFor()).toBe(alone);
  });

  test("fires the armed signal starts whose filter holds, which a signal for one run does not", async () => {
    const started = (name, more = "", top = {}) => ({
      ...flow(
        `{start: {kind: signal, name: go, ${more}}, done: {kind: finish, depends_on: start, output: ["{{ inputs }}", "{{ steps.start.output }}"]}}`,
      ),
      name,
      ...top,
    });
    const picky = started("picky", `filter: "payload.env == 'prod'", inputs: {env: "{{ payload.payload.env }}"}`);
    const { start, send, simulation, world } = await deploy(
      picky,
      started("any"),
      started("off", "", { armed: false }),
      late,
    );
    const outputs = (name) =>
      [...simulation.runs.values()].flatMap((run) => (run.state.workflow === name ? [recordOf(run).output] : []));
    await send({ payload: { env: "prod" }, principal: "ops" });
    await send({ payload: { env: "test" } });
    await send({ payload: 5 });
    await send({ payload: { env: "prod" }, run: (await start("late")).state.id });
    expect(outputs("picky")).toEqual([[{ env: "prod" }, { signal: "go", payload: { env: "prod" }, principal: "ops" }]]);
    expect([outputs("any").length, outputs("off")]).toEqual([3, []]);
    expect(outputs("any")[2]).toEqual([{}, { signal: "go", payload: 5 }]);
    expect(world.log).toEqual([expect.stringContaining('the filter of start "start" of workflow "picky" failed')]);
    await simulation.configure([]);
    await send();
    expect(outputs("any")).toHaveLength(3);
  });
});

describe("workflow.signal", () => {
  test("counts the waits that it woke, and names its run as the sender", async () => {
    const { start, finish } = await deploy(listener, teller("name: go, payload: {n: '{{ inputs.n }}'}"));
    const listeners = [await start("listener"), await start("listener")];
    const { output, run } = await finish("teller", { n: 7 }, AGENT);
    expect(output).toEqual({ delivered: 2 });
    expect(run.history.filter(({ status }) => status === "suspended")).toEqual([]);
    for (const heard of listeners)
      expect(recordOf(heard).output).toEqual({ signal: "go", payload: { n: 7 }, from: run.state.id });
  });

  test("reaches a wait of its own run, whichever of the two comes first", async () => {
    const { finish } = await deploy(
      flow(`{tell: {kind: workflow.signal, depends_on: start, name: go, run: "{{ run.id }}", payload: 1},
             hear: {kind: wait, depends_on: start, on: signal, signal: go},
             done: {kind: finish, depends_on: [tell, hear], output: "{{ steps.hear.output.payload }}"}}`),
    );
    expect((await finish("sample")).output).toBe(1);
  });

  test("from a user's run reaches only that user's runs, and wakes nothing in one that has ended", async () => {
    const { start, finish } = await deploy(listener, teller("name: go, run: '{{ inputs.run }}'"));
    const { id: run } = (await start("listener", {}, USER)).state;
    expect((await finish("teller", { run }, AGENT)).error).toContain(`there is no run "${run}"`);
    expect((await finish("teller", { run }, USER)).output).toEqual({ delivered: 1 });
    expect((await finish("teller", { run })).output).toEqual({ delivered: 0 });
    expect((await finish("teller", { run: null })).error).toContain("run must be");
  });

  test("needs its principal's grant to broadcast under a name from data", async () => {
    const { finish } = await deploy(teller("name: 'paid-{{ inputs.order }}'"));
    expect((await finish("teller", { order: 1 }, USER)).error).toContain("alice needs the grant workflow.signal");
    for (const actor of [{ ...USER, grants: ["workflow.signal"] }, { ...USER, role: "operator" }, undefined])
      expect((await finish("teller", { order: 1 }, actor)).output).toEqual({ delivered: 0 });
  });
});

test.each([
  ["{kind: wait, on: signal}", 'requires field "signal"'],
  ["{kind: wait, on: signal, signal: ''}", "1 to 256 characters"],
  ["{kind: wait, on: signal, signal: go, on_timeout: nowhere}", 'on_timeout names unknown step "nowhere"'],
  ["{kind: workflow.signal}", 'requires field "name"'],
])("%s does not load", (step, message) => expect(errorsOf(around(step))).toEqual([expect.stringContaining(message)]));
