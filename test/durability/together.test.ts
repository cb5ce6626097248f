import { afterAll, expect, test } from "vitest";
import { Client } from "../../src/client/client.ts";
import { expectProblem } from "../gateway/replies.ts";
import { folderWith, launch, paste, stepwell } from "../support/command.ts";
import { invocationsOf, sql } from "../support/restate.ts";
import { line } from "../support/runs.ts";
import { serve, tokenOf, until } from "../support/stepwell.ts";

const CROWD = Number(process.env.WAITING_RUNS ?? 200);
const flow = (name, steps) => line(name, steps, { concurrency: { max_runs: "unlimited" } });
const SOON = "timeout: '{{ inputs.timeout | 1w }}'";

/** A workflow for each way to wait. */
const WAITS = {
  signal: `kind: wait, on: signal, signal: '{{ inputs.name }}', ${SOON}`,
  deadline: `kind: wait, on: deadline, ${SOON}`,
  condition: `kind: wait, on: condition, condition: vars.never, ${SOON}`,
  event: `kind: wait, on: event, stream: orders, ${SOON}`,
  webhook: `kind: wait, on: webhook, ${SOON}`,
  run: `kind: wait, on: run, run: '{{ inputs.run }}', ${SOON}`,
  join: `kind: join, handles: ['{{ inputs.run }}'], ${SOON}`,
  child: `kind: workflow, name: approval, ${SOON}`,
  schedule: "kind: schedule.wait, until: '{{ inputs.at | 2099-01-01 }}'",
  callback: "kind: webhook.wait",
  sleep: "kind: sleep, duration: 1w",
  approval: "kind: approval, question: OK?",
  human: "kind: human, question: Why?",
};

const api = await serve({
  streams: { orders: {} },
  workflows: [
    ...Object.entries(WAITS).map(([name, fields]) => flow(name, `{it: {${fields}}}`)),
    flow("gated", `{gate: {${WAITS.approval}}, it: {${WAITS.signal}}}`),
    flow("top", "{call: {kind: workflow, name: child, mode: async}, it: {kind: sleep, duration: 1w}}"),
    flow("clock", "{it: {kind: wait, on: condition, condition: now_ms >= inputs.at}}"),
    {
      name: "hearer",
      steps: { start: { kind: "signal", name: "open" }, done: { kind: "finish", depends_on: "start" } },
    },
  ],
});
afterAll(() => api.dispose());

const client = new Client({ url: api.url, token: tokenOf("ops") });
const waiting = async (name, inputs = {}, as = "ops") =>
  api.reaches((await api.begin(name, inputs, { as })).id, "suspended");
const signal = (body, as = "ops") => api.call("POST", "/v1/signals", body, { as });
const pass = async (id) => api.answer((await api.gates(id))[0], { decision: "approve" });
const childOf = (id) => until("a child", async () => (await api.get(id)).steps.it.child);

test.concurrent("a signal reaches only a run that its sender may see, and says why it reached none", async ({
  expect,
}) => {
  const [own, foreign] = await Promise.all(["trusted", "alice"].map((as) => waiting("signal", { name: ".." }, as)));
  for (const run of [foreign.id, "unknown", "", "../x"])
    expectProblem(await signal({ name: "..", run }, "trusted"), 404, `there is no run "${run}"`);
  expectProblem(await signal({ name: "..", run: foreign.id }, "alice"), 403, "the grant workflow.signal");
  expectProblem(await signal({ name: "" }), 422, "1 to 256 characters");
  expectProblem(await signal({ name: "..", payload: "x".repeat(1_100_000) }), 422, "limit of 1 MiB");
  expectProblem(await signal({ name: "..", run: null }), 400, "run");
  const body = `{"name": "..", "run": "${own.id}", "payload": 1234567890123456789}`;
  expect((await signal(body, "trusted")).json).toEqual({ delivered: 1 });
  expect((await api.ended(own.id)).output).toEqual({ signal: "..", payload: "1234567890123456789", from: "trusted" });
  expectProblem(await signal({ name: "..", run: own.id }), 409, "already ended as completed");

  const env = { STEPWELL_URL: api.url, STEPWELL_TOKEN: tokenOf("ops") };
  const mistyped = await stepwell(["signal", "..", "--payload", "{paid: true}"], { env });
  expect(mistyped).toMatchObject({ code: 2, stderr: expect.stringContaining("--payload is not valid JSON") });
  expect(await stepwell(["signal", "..", "--payload", "[1]"], { env })).toMatchObject({
    code: 0,
    stdout: "Woke 1 wait.\n",
  });
  expect((await api.ended(foreign.id)).output.payload).toEqual([1]);
});

test.concurrent("a signal that races a timeout is heard exactly once, by that wait or the next", async ({ expect }) => {
  const hear = { kind: "wait", on: "signal", signal: "go" };
  await api.define("racing", {
    concurrency: { max_runs: "unlimited" },
    steps: {
      start: { kind: "manual" },
      first: { ...hear, depends_on: "start", timeout: "600ms", on_error: "continue" },
      second: { ...hear, depends_on: "first" },
      done: {
        kind: "finish",
        depends_on: "second",
        output: ["{{ steps.first.output.payload | null }}", "{{ steps.second.output.payload }}"],
      },
    },
  });
  const race = async (_, index) => {
    const { id: run, steps } = await waiting("racing");
    await new Promise((resolve) =>
      setTimeout(resolve, Date.parse(steps.first.started_at) + 450 + index * 20 - Date.now()),
    );
    await client.signal("go", { run, payload: 1 });
    await signal({ name: "go", run, payload: 2 });
    expect([
      [1, 2],
      [null, 1],
    ]).toContainEqual((await api.ended(run)).output);
  };
  await Promise.all(Array.from({ length: 10 }, race));
});

test("every wait lives through SIGKILL with its deadline, and ends once", { timeout: 240_000 }, async () => {
  const target = await waiting("approval");
  const [held, armed, top, parent, follower, joiner] = await Promise.all([
    waiting("gated", { name: "early" }),
    waiting("signal", { name: "open" }),
    waiting("top"),
    waiting("child"),
    waiting("run", { run: target.id }),
    waiting("join", { run: target.id }),
  ]);
  const lasting = [armed, parent, follower, joiner];
  const alarms = () =>
    Promise.all(lasting.map(async ({ id }) => (await invocationsOf(api, id)).filter(({ due }) => due)));
  const alarmsBefore = await until(
    "the alarms",
    async () => (await alarms()).every(({ length }) => length) && alarms(),
  );
  const middle = top.steps.call.child;
  const grandchild = await childOf(middle);
  const [gate] = await api.gates(grandchild);
  const at = Date.now() + 3000;
  const brief = { name: "never", run: top.id, timeout: "3s", at };
  const names = ["deadline", "schedule", "clock", "signal", "condition", "run", "join", "child"];
  const expiring = await Promise.all(names.map((name) => api.begin(name, brief)));
  expect(await client.signal("early", { run: held.id, payload: "kept" })).toEqual({ delivered: 0 });

  await api.crash();

  expect(await alarms()).toEqual(alarmsBefore);
  const expired = await Promise.all(expiring.map(async ({ id }) => (await api.ended(id)).steps.it));
  expect(expired.map(({ status }) => status)).toEqual([...Array(3).fill("done"), ...Array(5).fill("timeout")]);
  for (const { attempt, finished_at } of expired) expect([attempt, Date.parse(finished_at) >= at]).toEqual([1, true]);

  expect(await client.signal("open")).toEqual({ delivered: 1 });
  await Promise.all([held.id, target.id, await childOf(parent.id)].map(pass));
  for (const { id } of lasting)
    expect(await api.ended(id)).toMatchObject({ status: "completed", steps: { it: { attempt: 1 } } });
  expect((await api.ended(held.id)).output.payload).toBe("kept");
  await expect.poll(() => api.runsOf("hearer")).toHaveLength(1);
  expect(await client.runs({ parent: parent.id })).toMatchObject([{ workflow: "approval", parent: parent.id }]);

  await client.cancel(top.id);
  for (const id of [middle, grandchild]) expect((await api.ended(id)).status).toBe("cancelled");
  expect((await api.get(grandchild)).ancestors).toEqual([top.id, middle]);
  expect((await api.answer(gate, { decision: "approve" })).status).toBe(409);
  const keepers = ["Signal", "Mailbox", "Children", "Join"].map((name) => `'Stepwell${name}'`);
  await expect
    .poll(() => sql(api, `SELECT service_name, key FROM state WHERE service_name IN (${keepers})`))
    .toEqual([]);
});

test(`${CROWD} runs that wait in every way hold no invocation`, { timeout: CROWD * 2000 }, async () => {
  const { id: run } = await waiting("sleep");
  const names = Object.keys(WAITS);
  const orders = Array.from({ length: CROWD }, (_, index) => names[index % names.length]);
  const starter = async (queue) => {
    for (const name of queue) await api.begin(name, { name: "crowd", run });
  };
  await Promise.all(Array(8).fill(orders.values()).map(starter));
  const live = "SELECT target, status FROM sys_invocation WHERE status NOT IN ('scheduled', 'completed')";
  const polling = { timeout: CROWD * 1000, interval: 500 };
  const countOf = (wanted) => orders.filter((name) => name === wanted).length;
  await expect.poll(() => client.runs({ status: "suspended" }), polling).toHaveLength(1 + CROWD + countOf("child"));
  await expect.poll(() => sql(api, live), polling).toEqual([]);

  // Nothing polls: no run has a message due within the hour.
  const timers = await sql(
    api,
    "SELECT scheduled_at, scheduled_start_at AS due FROM sys_invocation WHERE status = 'scheduled'",
  );
  expect(timers.length).toBeGreaterThan(CROWD / 2);
  expect(timers.filter(({ due }) => Date.parse(due) < Date.now() + 3_600_000)).toEqual([]);
  expect(await client.signal("crowd")).toEqual({ delivered: countOf("signal") });
});

test("stepwell run starts a configuration's children, shows their gates, and takes a signal", {
  timeout: 180_000,
}, async () => {
  const parent = flow("parent", `{call: {kind: workflow, name: child}, it: {kind: wait, on: signal, signal: go}}`);
  const workflows = [parent, flow("child", `{it: {${WAITS.child}}}`), flow("approval", `{it: {${WAITS.approval}}}`)];
  const cwd = folderWith({ "stepwell.json": { workflows } });
  const running = launch(["run", "stepwell.json", "--workflow", "parent"], { cwd });
  const [send] = await running.prints(/node \S+ signal .*/);
  const [approve] = await running.prints(/node \S+ approve .*/);
  expect((await paste(`${send.replace("NAME", "go")} --payload 7`, { cwd })).stdout).toContain('holds "go"');
  expect((await paste(approve, { cwd })).code).toBe(0);
  const { code, stdout } = await running.ended;
  expect([code, JSON.parse(stdout).payload]).toEqual([0, 7]);
});
