import { Ajv2020 } from "ajv/dist/2020.js";
import { describe, expect, test, vi } from "vitest";
import { workflowJsonSchema } from "../../src/language/published-schema.ts";
import { AGENT, deployment, line, USER } from "../support/runs.ts";
import { around, begin, EPOCH, errorsOf, failureOf, flow, play, recordOf } from "../support/virtual.ts";

const fitsSchema = new Ajv2020({ strictTypes: false }).compile(workflowJsonSchema());

test("a wait on a deadline ends done when its timeout passes", async () => {
  const document = around("{kind: wait, on: deadline, timeout: '{{ inputs.after }}'}");
  expect(fitsSchema(document)).toBe(true);
  const { output, steps, elapsedMs } = await play(document, { inputs: { after: "3w" } });
  expect([output, steps.it.status, elapsedMs]).toEqual([{ waited_ms: 1_814_400_000 }, "done", 1_814_400_000]);
});

test.each([
  ["", 'kind "wait" requires field "on"'],
  ["on: '{{ inputs.on }}'", "so it cannot be templated"],
  ["on: 'CEL: inputs.on'", "so it cannot be templated"],
  ["on: dedline, timeout: 1s", 'did you mean "deadline"?'],
  ["on: [deadline]", "on must be one of"],
  ["on: resource, server: a", 'requires field "uri"'],
  ["on: deadline", 'kind "wait" with on: deadline requires field "timeout"'],
  ["on: deadline, timeout: 1s, signal: go", 'unknown field "signal" for kind "wait" with on: deadline'],
  ["on: deadline, timeout: 1s, on_timeout: done", "on_timeout is never taken"],
])("the loader and the schema refuse a wait with {%s}", (fields, message) => {
  const document = around(`{kind: wait, ${fields}}`);
  expect(errorsOf(document)).toEqual([expect.stringContaining(message)]);
  expect(fitsSchema(document)).toBe(false);
});

test.each(["sleep, duration: 1w", "schedule.wait, until: 2030-01-01"])("a timeout cuts {%s} short", async (fields) => {
  const { steps, elapsedMs } = await play(around(`{kind: ${fields}, timeout: 1h}`));
  expect([steps.it.status, elapsedMs]).toEqual(["timeout", 3_600_000]);
});

describe("a wait on a condition", () => {
  const HOUR_MS = 3_600_000;
  const beside = (condition: string, steps: string, more = "") =>
    flow(`{${steps}, it: {kind: wait, depends_on: start, on: condition, condition: ${JSON.stringify(condition)}, ${more}},
      done: {kind: finish, depends_on: it, output: "{{ steps.it.output }}"}}`);
  const LATER = `nap: {kind: sleep, depends_on: start, duration: 1h}, set: {kind: assign, depends_on: nap, value: {n: 2}}`;
  const alarmsIn = async (run) => {
    const take = vi.spyOn(run, "take");
    await run.runUntil();
    return take.mock.calls.filter(([{ type }]) => type === "alarm").length;
  };

  test.each(["vars.set.n == 2", "steps.set.status == 'done'", "size(steps.set.output) > 0", "${ vars.set.n > 1 }"])(
    "ends as soon as %s holds, and does not poll",
    async (condition) => {
      const { run } = await begin(beside(condition, LATER));
      expect(await alarmsIn(run)).toBe(1);
      expect([recordOf(run).output, run.now - EPOCH]).toEqual([{ satisfied: true }, HOUR_MS]);
    },
  );

  test("that holds already does not wait, and one that holds for a single step is not missed", async () => {
    expect((await play(beside("inputs.go", LATER), { inputs: { go: true } })).elapsedMs).toBe(0);
    const count =
      "count: {kind: iterate, depends_on: start, max_iterations: 9, body: {steps: {n: {kind: assign, value: '{{ iteration }}'}}}}";
    expect((await play(beside("vars.n == 4", count))).status).toBe("completed");
  });

  test("in a body sees its element and what the other bodies write", async () => {
    const body = `{steps: {turn: {kind: wait, on: condition, condition: "size(vars.log) == item"},
      write: {kind: assign, depends_on: turn, writes: log, mode: append, value: "{{ item }}"}}}`;
    const steps = `{log: {kind: assign, value: []}, each: {kind: foreach, over: [2, 0, 3, 1], body: ${body}},
      it: {kind: assign, value: "{{ vars.log }}"}}`;
    expect((await play(line("turns", steps))).output).toEqual([0, 1, 2, 3]);
  });

  test.each(["now_ms >= inputs.at", "env.ts >= inputs.at", "${ $millis() >= input.at }"])(
    "on the clock, as in %s, polls ever less often, down to once a minute",
    async (condition) => {
      const { run } = await begin(beside(condition, "a: {kind: noop, depends_on: start}"), {
        inputs: { at: EPOCH + HOUR_MS },
      });
      expect(await alarmsIn(run)).toBe(67);
      expect([run.state.status, Math.floor((run.now - EPOCH) / 60_000)]).toEqual(["completed", 60]);
    },
  );

  test("on the clock is asked once more just before its timeout", async () => {
    const document = beside("now_ms >= inputs.at", LATER, "timeout: 100s");
    expect((await play(document, { inputs: { at: EPOCH + 90_000 } })).elapsedMs).toBe(99_000);
  });

  test.each([
    "inputs.ids.all(id, runs[id].status == 'completed')",
    "${ $count(input.ids[$lookup($$.runs, $).status = 'completed']) = 2 }",
  ])("on other runs, as in %s, sees those within its principal's reach", async (condition) => {
    const slow = line("slow", "{it: {kind: sleep, duration: 1h}}");
    const { start, world } = await deployment(slow, beside(condition, LATER, "timeout: 2h"));
    const ids = [(await start("slow", {}, USER)).state.id, (await start("slow", {}, USER)).state.id];
    const [own, foreign] = [await start("sample", { ids }, USER), await start("sample", { ids }, AGENT)];
    await world.runFor(HOUR_MS - 1);
    expect(own.state.status).toBe("suspended");
    await world.runFor(2 * HOUR_MS);
    expect([own.state.status, recordOf(foreign).steps.it.status]).toEqual(["completed", "timeout"]);
  });

  test("on memory sees what another run writes", async () => {
    const writer = line("writer", "{nap: {kind: sleep, duration: 1h}, it: {kind: memory.set, key: open, value: true}}");
    const { start, finish } = await deployment(writer, beside("memory.open", "a: {kind: noop, depends_on: start}"));
    await start("writer");
    const { status, run } = await finish("sample");
    expect([status, Math.floor((run.now - EPOCH) / 60_000)]).toEqual(["completed", 60]);
  });

  test("routes its timeout, and says what never came", async () => {
    const document = beside(
      "vars.sett.n == 2",
      `${LATER}, late: {kind: finish, output: late}`,
      "timeout: 1d, on_timeout: late",
    );
    const { output, steps, run } = await play(document);
    expect([output, steps.it.status, run.state.watching]).toEqual(["late", "timeout", []]);
    expect(steps.it.error).toContain("field not found: sett");
  });

  test.each([
    ["vars.set.n", "must give true or false"],
    ["vars.set.n > 'a'", "no matching overload"],
    ["varz.set.n == 2", 'unknown name varz; did you mean "vars"?'],
    ["runs.exists(id, true)", "cannot go through all runs"],
  ])("fails on %s", async (condition, message) =>
    expect((await play(beside(condition, LATER))).error).toContain(message),
  );

  test.each([
    ["'go' in signals", "use wait {on: signal}"],
    ["vars.a ==", "CEL syntax error"],
  ])("does not load with %s", (condition, message) => {
    expect(errorsOf(beside(condition, LATER))).toEqual([expect.stringContaining(message)]);
    expect(errorsOf(beside("vars.signals == 'signals'", LATER))).toEqual([]);
  });
});

describe("schedule.wait", () => {
  test.each([
    ["until: '2027-02-01T09:00:00Z'", "2027-02-01T09:00Z"],
    ["until: '2027-02-01 09:00'", "2027-02-01T09:00Z"],
    ["until: '2027-02-01T09:00+02:00', tz: Asia/Tokyo", "2027-02-01T07:00Z"],
    ["until: 2027-07-01, tz: europe/paris", "2027-06-30T22:00Z"],
    ["until: '2027-03-14T02:30', tz: America/New_York", "2027-03-14T07:30Z"],
    ["until: 'CEL: env.ts + 60000'", "2027-01-15T12:01Z"],
    ["cron: '0 9 * * MON'", "2027-01-18T09:00Z"],
    ["cron: '0 12 * * *'", "2027-01-16T12:00Z"],
    ["cron: '0 9 * * *', tz: America/New_York", "2027-01-15T14:00Z"],
  ])("with {%s} waits until %s", async (fields, expected) => {
    const { output, run } = await play(around(`{kind: schedule.wait, ${fields}}`));
    expect([output, run.now]).toEqual([{ scheduled_for: Date.parse(expected) }, Date.parse(expected)]);
  });

  test("goes on at once for a time that is past", async () => {
    const { output, elapsedMs } = await play(around("{kind: schedule.wait, until: 2020-01-01}"));
    expect([output, elapsedMs]).toEqual([{ scheduled_for: Date.UTC(2020, 0) }, 0]);
  });

  test.each([
    ["", "needs `until` or `cron`"],
    ["until: 2027-02-01, cron: '@daily'", "exclude each other"],
    ["until: 03/04/2027", "is not a date and time"],
    ["until: 2027-02-30", "is not a date and time"],
    ["until: 1800000000", "looks like seconds"],
    ["cron: '0 0 30 2 *'", "never fires"],
    ["cron: '@daily', tz: Europe/Pari", 'did you mean "Europe/Paris"?'],
  ])("does not load with {%s}", (fields, message) =>
    expect(errorsOf(around(`{kind: schedule.wait, ${fields}}`))).toEqual([expect.stringContaining(message)]),
  );

  test.each([
    ["soon", "is not a date and time"],
    ["9999-01-01", "limit of 100 years"],
  ])("fails on %s from data", async (at, message) =>
    expect(await failureOf("{kind: schedule.wait, until: '{{ inputs.at }}'}", { at })).toContain(message),
  );
});
