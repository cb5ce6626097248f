import { describe, expect, test } from "vitest";
import { AGENT, deployment, leftovers, line, USER } from "../support/runs.ts";
import { approve, around, decide, errorsOf, flow, recordOf, requestsOf, STUB } from "../support/virtual.ts";

const CANCEL = { type: "cancel", by: "ops", reason: null };
const echo = line("echo", "{it: {kind: assign, value: '{{ inputs }}'}}");
const slow = line("slow", "{nap: {kind: sleep, duration: '{{ inputs.nap | 1d }}'}, it: {kind: assign, value: rested}}");
const broken = line("broken", "{it: {kind: fail, message: no stock}}");
const calling = (fields: string, name = "parent") => around(`{kind: workflow, ${fields}}`, `name: ${name}`);
const statusesOf = (runs) => runs.map(({ state }) => state.status);

describe("workflow", () => {
  test("gives the ending of a child, which belongs to its parent's principal", async () => {
    const child = line(
      "child",
      "{it: {kind: assign, value: ['{{ inputs }}', '{{ run.parent }}', '{{ steps.start.output }}']}}",
    );
    const { finish, runsOf, world } = await deployment(calling("name: child, inputs: {n: '{{ inputs.n }}'}"), child);
    const { output, steps, run } = await finish("parent", { n: 7 }, USER);
    const [{ state }] = runsOf("child");
    const seen = [{ n: 7 }, run.state.id, { requested_by: "alice" }];
    expect(output).toEqual({ run: state.id, status: "completed", output: seen, error: null });
    expect(state).toMatchObject({ principal: "alice", parent: run.state.id, ancestors: [run.state.id] });
    expect(steps.it.child).toBe(state.id);
    expect(await leftovers(world)).toEqual([]);
  });

  test("shows its child while it waits, and a repeated order starts no second", async () => {
    const { start, runsOf, world } = await deployment(calling("name: slow"), slow);
    const run = await start("parent");
    await world.call(world.delivered.find(({ service }) => service === "Children"));
    expect(runsOf("slow")).toHaveLength(1);
    expect(recordOf(run)).toMatchObject({ status: "suspended", steps: { it: { child: runsOf("slow")[0].state.id } } });
    await run.runUntil();
    expect(recordOf(run).output.output).toBe("rested");
  });

  test.each([
    ["{kind: fail, message: no stock}", "failed", 'failed: step "it" failed: no stock'],
    ["{kind: finish, status: refused, reason: not today}", "refused", "ended refused: not today"],
    ["{kind: noop, when: false}", "stalled", "ended stalled"],
  ])("fails if its child ends with %s, and each retry has a child of its own", async (step, status, message) => {
    const { finish, runsOf } = await deployment(calling("name: sample, retry: {max: 1}"), around(step));
    const { error, steps } = await finish("parent");
    expect(statusesOf(runsOf("sample"))).toEqual([status, status]);
    expect(error).toContain(`child run ${runsOf("sample")[1].state.id} of "sample" ${message}`);
    expect(steps.it.output).toMatchObject({ status });
  });

  test.each(["async", "detached"])("with mode %s goes on at once, and its child outlives the parent", async (mode) => {
    const { finish, runsOf, world } = await deployment(calling(`name: slow, mode: ${mode}`), slow);
    const { output, run } = await finish("parent");
    const [child] = runsOf("slow");
    expect([output, child.state.status]).toEqual([{ run: child.state.id, workflow: "slow", mode }, "suspended"]);
    expect(run.history.filter(({ status }) => status === "suspended")).toEqual([]);
    await child.runUntil();
    expect([child.state.status, await leftovers(world)]).toEqual(["completed", []]);
  });

  test("fires the start that it names, else the manual one, else the first", async () => {
    const starts =
      "tick: {kind: schedule, every: 1w, inputs: {a: 1}}, done: {kind: finish, depends_on: tick, output: ['{{ run.start }}', '{{ inputs }}']}";
    const both = flow(`{${starts.replace("on: tick", "on: [tick, start]")}}`, "{name: both, armed: false}");
    const { start: _, ...steps } = flow(`{${starts}}`).steps;
    const { finish } = await deployment(
      both,
      { name: "timed", armed: false, steps },
      calling("name: '{{ inputs.name }}'"),
      calling("name: both, start: '{{ inputs.start }}', inputs: {b: 2}", "naming"),
    );
    expect((await finish("parent", { name: "both" })).output.output).toEqual(["start", {}]);
    expect((await finish("parent", { name: "timed" })).output.output).toEqual(["tick", { a: 1 }]);
    expect((await finish("naming", { start: "tick" })).output.output).toEqual(["tick", { a: 1, b: 2 }]);
    expect((await finish("naming", { start: "tock" })).error).toContain('has no start "tock"; did you mean "tick"?');
  });

  test("starts nothing for another version, an unknown name or inputs that do not fit", async () => {
    const strict = { ...echo, inputs: { schema: { required: ["n"] } } };
    const parent = calling("name: '{{ inputs.name | echo }}', version: '{{ inputs.v }}', inputs: '{{ inputs.given }}'");
    const { finish, runsOf, definitions } = await deployment(strict, parent);
    const [{ hash }] = definitions;
    const given = { n: 1 };
    expect((await finish("parent", { v: "0000", given })).error).toContain(
      `is at version ${hash.slice(0, 12)}, not 0000`,
    );
    expect((await finish("parent", { v: hash, given, name: "eco" })).error).toContain('there is no workflow "eco"');
    expect((await finish("parent", { v: hash, given: {} })).error).toMatch(/inputs.*\bn\b/);
    expect(runsOf("echo")).toEqual([]);
    expect((await finish("parent", { v: hash.slice(0, 8).toUpperCase(), given })).output.output).toEqual(given);
  });

  test("nests 16 deep and no deeper", async () => {
    const { finish, runsOf } = await deployment(calling("name: parent"));
    expect((await finish("parent")).error).toContain("nested deeper than the limit of 16");
    expect(runsOf("parent").map(({ state }) => state.ancestors.length)).toEqual([...Array(17).keys()]);
  });

  test("starts any workflow that it writes out, but by a name from data only what its principal may", async () => {
    const inner = { ...echo, name: "inner", access: { labels: { team: "finance" } } };
    const boot = {
      name: "boot",
      armed: false,
      steps: { boot: { kind: "once" }, done: { kind: "finish", depends_on: "boot" } },
    };
    const { finish } = await deployment(
      ...[inner, boot, calling("name: inner", "fixed"), calling("name: boot, start: '{{ inputs.start }}'", "starting")],
      ...[calling("name: '{{ inputs.name }}'"), calling("name: parent, inputs: {name: inner}", "above")],
    );
    const errorOf = async (...given) => (await finish(...given)).error;
    expect(await errorOf("fixed", {}, AGENT)).toBeNull();
    expect(await errorOf("parent", { name: "inner" }, USER)).toBeNull();
    expect(await errorOf("parent", { name: "boot" }, { ...AGENT, role: "operator" })).toBeNull();
    expect(await errorOf("parent", { name: "inner" }, AGENT)).toContain('there is no workflow "inner"');
    expect(await errorOf("above", {}, AGENT)).toContain('there is no workflow "inner"');
    expect(await errorOf("parent", { name: "boot" }, USER)).toContain("only an operator may fire a once start");
    expect(await errorOf("starting", { start: "boot" }, USER)).toContain("only an operator may fire a once start");
  });

  test("keeps waiting when one of its child's two gates is approved", async () => {
    const gate = "{kind: approval, depends_on: start, question: OK?}";
    const child = flow(`{a: ${gate}, b: ${gate}, done: {kind: finish, depends_on: [a, b]}}`);
    const { start, runsOf, world } = await deployment(calling("name: sample"), child);
    const parent = await start("parent");
    for (const [step, status] of [
      ["b", "suspended"],
      ["a", "completed"],
    ]) {
      await decide(runsOf("sample")[0], step, approve());
      await world.runFor(1000);
      expect(parent.state.status).toBe(status);
    }
  });

  test("leaves {{secret:TOKEN}} in a payload literal, in the child's inputs, its header and its output", async () => {
    const text = "{{secret:TOKEN}} {{ run.id }}";
    const call = `{kind: http, url: "${STUB}/x", headers: {X-Note: "{{ inputs.note }}"}}`;
    const child = line("child", `{call: ${call}, it: {kind: assign, value: "{{ inputs.note }}"}}`);
    const { finish, runsOf } = await deployment(calling("name: child, inputs: {note: '{{ inputs.note }}'}"), child);
    expect((await finish("parent", { note: text })).output.output).toBe(text);
    expect(requestsOf(runsOf("child")[0])[0].call.headers).toContainEqual(["X-Note", [text]]);
  });

  test("does not let a child's end fire the event start that made its parent", async () => {
    const watcher = flow(
      `{start: {kind: event, on: workflow.finished}, call: {kind: workflow, depends_on: start, name: echo},
        done: {kind: finish, depends_on: call}}`,
    );
    const { finish, runsOf } = await deployment(watcher, echo);
    await finish("echo");
    expect([runsOf("sample").length, runsOf("echo").length]).toEqual([1, 2]);
  });
});

describe("cancellation", () => {
  const holding = (fields, name = "parent") =>
    line(name, `{call: {kind: workflow, ${fields}}, nap: {kind: sleep, duration: 1w}}`);

  test.each([
    ["mode: sync", "cancelled"],
    ["mode: async", "cancelled"],
    ["mode: sync, cascade: false", "suspended"],
    ["mode: async, cascade: false", "suspended"],
    ["mode: detached", "suspended"],
  ])("of a parent leaves a child with {%s} %s", async (fields, status) => {
    const { start, runsOf, world } = await deployment(holding(`name: slow, ${fields}`), slow);
    await (await start("parent")).take(CANCEL);
    expect([await leftovers(world), statusesOf(runsOf("slow"))]).toEqual([[], [status]]);
  });

  test.each(["sync", "async"])("reaches a %s child that is only just being started", async (mode) => {
    const { simulation, definitions, runsOf, world } = await deployment(holding(`name: slow, mode: ${mode}`), slow);
    await (await simulation.start(definitions[0])).take(CANCEL);
    expect([await leftovers(world), statusesOf(runsOf("slow"))]).toEqual([[], ["cancelled"]]);
  });

  test("goes through every depth and mode, and closes the last run's gate", async () => {
    const { start, simulation, runsOf, world } = await deployment(
      ...[holding("name: b, mode: async", "a"), holding("name: c", "b"), holding("name: d, mode: async", "c")],
      line("d", "{it: {kind: approval, question: OK?}}"),
    );
    const top = await start("a");
    expect(runsOf("d")[0].openGates).toHaveLength(1);
    await top.take(CANCEL);
    expect(await leftovers(world)).toEqual([]);
    expect(statusesOf([...simulation.runs.values()])).toEqual(Array(4).fill("cancelled"));
    expect(runsOf("b")[0].state.error).toBe(`its parent, run ${top.state.id}, was cancelled`);
    expect(runsOf("d")[0].openGates).toEqual([]);
  });

  test("of a child comes with its step's timeout, but an async child outlives a parent that fails", async () => {
    const steps = "{aside: {kind: workflow, name: slow, mode: async}, it: {kind: workflow, name: slow, timeout: 1h}}";
    const { finish, runsOf } = await deployment(line("parent", steps), slow);
    expect((await finish("parent")).steps.it.status).toBe("timeout");
    expect(statusesOf(runsOf("slow"))).toEqual(["suspended", "cancelled"]);
  });
});

describe.each(["workflow.wait", "wait, on: run"])("%s", (kind) => {
  const waiter = around(`{kind: ${kind}, run: "{{ inputs.run }}", timeout: 2d}`, "name: waiter");

  test("gives a run's ending, be it past or to come, good or bad", async () => {
    const { start, finish } = await deployment(waiter, slow, broken);
    const [failed, napping] = [(await start("broken")).state, (await start("slow")).state];
    const outputOf = async (run) => (await finish("waiter", { run })).output;
    expect(await outputOf(failed.id)).toEqual({ run: failed.id, status: "failed", output: null, error: failed.error });
    expect(await outputOf(napping.id)).toEqual({ run: napping.id, status: "completed", output: "rested", error: null });
  });

  test("times out, and leaves nothing with the other run", async () => {
    const { start, finish } = await deployment(waiter, slow);
    const other = await start("slow", { nap: "1w" });
    expect((await finish("waiter", { run: other.state.id })).steps.it.status).toBe("timeout");
    expect([other.state.status, other.state.subscribers]).toEqual(["suspended", {}]);
  });

  test("fails at once for a run that is unknown, someone else's or its own", async () => {
    const { start, finish } = await deployment(waiter, slow, around(`{kind: ${kind}, run: "{{ run.id }}"}`));
    const { id } = (await start("slow", {}, USER)).state;
    for (const run of [id, "nobody", "a/b"])
      expect((await finish("waiter", { run }, AGENT)).error).toContain(`there is no run "${run}"`);
    expect((await finish("sample")).error).toContain("cannot wait for its own end");
    expect((await finish("waiter", { run: id }, USER)).status).toBe("completed");
  });
});

test("the output of an async step stands for its run, and a wait for that run takes on_timeout", async () => {
  const run = "run: '{{ steps.call.output }}'";
  const parent = flow(`
    call: {kind: workflow, depends_on: start, name: slow, mode: async}
    brief: {kind: wait, depends_on: call, on: run, ${run}, timeout: 1h, on_timeout: tell}
    tell: {kind: workflow.signal, name: hurry, ${run}}
    stop: {kind: workflow.cancel, depends_on: tell, reason: too slow, ${run}}
    it: {kind: workflow.wait, depends_on: stop, ${run}}
    done: {kind: finish, depends_on: it, output: "{{ steps.it.output }}"}`);
  const { steps, output } = await (await deployment(parent, slow)).finish("sample");
  expect(steps).toMatchObject({ brief: { status: "timeout" }, tell: { output: { delivered: 0 } } });
  expect(output).toMatchObject({ run: steps.call.output.run, status: "cancelled", error: "too slow" });
});

test("workflow.cancel cancels a run within its principal's reach, and its own at once", async () => {
  const { start, finish } = await deployment(
    slow,
    around("{kind: workflow.cancel, run: '{{ inputs.run }}', reason: 'order {{ inputs.order | 1 }} is off'}"),
    around("{kind: workflow.cancel, run: '{{ run.id }}'}", "name: quitter"),
  );
  const other = await start("slow", {}, USER);
  const { id: run } = other.state;
  expect((await finish("sample", { run: "nobody" })).error).toContain('there is no run "nobody"');
  expect((await finish("sample", { run }, AGENT)).error).toContain(`there is no run "${run}"`);
  expect(other.state.status).toBe("suspended");
  for (const order of [1, 2]) expect((await finish("sample", { run, order }, USER)).output).toEqual({ ok: true, run });
  expect(other.state).toMatchObject({ status: "cancelled", error: "order 1 is off" });
  expect(await finish("quitter")).toMatchObject({ status: "cancelled", steps: { done: { status: "cancelled" } } });
});

describe("join", () => {
  const FAN = `{kind: foreach, over: "{{ inputs.naps }}", body: {steps: {
    call: {kind: workflow, name: slow, mode: async, inputs: {nap: "{{ item }}"}}}}}`;
  async function joining(fields: string, naps: string[]) {
    const steps = `{fan: ${FAN}, it: {kind: join, handles: "{{ steps.fan.output }}", ${fields}}}`;
    const deployed = await deployment(line("parent", steps), slow);
    const record = await deployed.finish("parent", { naps });
    expect(await leftovers(deployed.world)).toEqual([]);
    return { ...deployed, ...record, ids: record.steps.fan.output.map(({ run }) => run) };
  }
  const RESTED = { kind: "run", status: "completed", output: "rested", error: null };

  test("wakes its run once, and sends a fixed number of letters for each handle", async () => {
    const { output, ids, world, run } = await joining(
      "",
      [...Array(60).keys()].map((at) => `${60 - at}m`),
    );
    expect(Object.entries(output)).toEqual(ids.map((id) => [id, RESTED]));
    const heard = world.delivered.filter(({ key, input }) => key === run.state.id && input?.ticket === "it#1@1");
    expect(heard).toHaveLength(1);
    expect(world.delivered.filter(({ service }) => service === "Join")).toHaveLength(62);
  });

  test("goes on after min, and leaves the others running", async () => {
    const { output, ids, runsOf } = await joining("min: 2", ["2h", "1w", "1h"]);
    expect(output).toEqual({ [ids[0]]: RESTED, [ids[2]]: RESTED });
    expect(runsOf("slow")[1].state.status).toBe("suspended");
    expect(Object.keys(runsOf("slow")[1].state.subscribers)).toEqual(["parent"]);
  });

  test("at its timeout gives what it has with partials, and else times out", async () => {
    const { output, ids } = await joining("timeout: 1d, partials: true", ["1h", "1w"]);
    expect(output).toEqual({ partial: true, results: { [ids[0]]: RESTED } });
    const { steps } = await joining("timeout: 1d", ["1h", "1w"]);
    expect(steps.it).toMatchObject({ status: "timeout", error: "timed out with 1 of 2 handles ended" });
  });

  test("takes no handle, one, a repeated one, a failed run, and one that is unknown or out of reach", async () => {
    const join = (name, more = "") => around(`{kind: join, handles: "{{ inputs.handles }}", ${more}}`, `name: ${name}`);
    const { start, finish } = await deployment(join("all"), join("two", "min: 2"), broken);
    const { id, error } = (await start("broken", {}, USER)).state;
    const outputOf = async (handles, actor = USER) => (await finish("all", { handles }, actor)).output;
    const [failed, unknown] = [{ kind: "run", status: "failed", output: null, error }, { error: "unknown handle" }];
    expect(await outputOf([])).toEqual({});
    expect(await outputOf(id)).toEqual({ [id]: failed });
    expect(await outputOf(id, AGENT)).toEqual({ [id]: unknown });
    expect(Object.entries(await outputOf([id, "a b", id, "__proto__"]))).toEqual([
      [id, failed],
      ["a b", unknown],
      ["__proto__", unknown],
    ]);
    expect((await finish("two", { handles: [id, id] })).error).toContain("min is 2, but handles names only 1");
  });

  test("refuses results that no message could carry", async () => {
    const { start, finish } = await deployment(echo, around("{kind: join, handles: '{{ inputs.handles }}'}"));
    const handles = [];
    for (const mark of "ab") handles.push((await start("echo", { text: mark.repeat(8_400_000) })).state.id);
    expect((await finish("sample", { handles })).error).toContain("the results are over the limit of 16 MiB");
  });
});

test.each([
  ["{kind: workflow}", 'requires field "name"'],
  ["{kind: workflow, name: a, mode: later}", "mode must be"],
  ["{kind: workflow, name: a, version: latest}", "first hex digits"],
  ["{kind: workflow, name: a, mode: detached, cascade: true}", "never cancelled with its parent"],
  ["{kind: join, handles: [a], min: 0}", "min must be at least 1"],
  ["{kind: workflow.wait}", 'requires field "run"'],
  ["{kind: workflow.cancel}", 'requires field "run"'],
])("%s does not load", (step, message) => expect(errorsOf(around(step))).toEqual([expect.stringContaining(message)]));
