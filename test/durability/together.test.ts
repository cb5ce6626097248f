import { afterAll, describe, expect, test } from "vitest";
import { Client } from "../../src/client/client.ts";
import { expectProblem } from "../gateway/replies.ts";
import { folderWith, launch, paste, stepwell } from "../support/command.ts";
import { postingLetter } from "../support/postings.ts";
import { clientOf, invocationsOf, sql } from "../support/restate.ts";
import { line, USER } from "../support/runs.ts";
import { serve, tokenOf, until } from "../support/stepwell.ts";
import { triggered } from "../triggers/deployment.ts";

const CROWD = 1000;
const flow = (name, steps) => line(name, steps, { concurrency: { max_runs: "unlimited" } });
const SOON = "timeout: '{{ inputs.timeout | 1w }}'";

/** A workflow for each way to wait. */
const WAITS = {
  signal: `kind: wait, on: signal, signal: '{{ inputs.name }}', ${SOON}`,
  deadline: `kind: wait, on: deadline, ${SOON}`,
  condition: `kind: wait, on: condition, condition: vars.never, ${SOON}`,
  event: `kind: wait, on: event, stream: orders, subject: '{{ inputs.name }}', ${SOON}`,
  webhook: `kind: wait, on: webhook, ${SOON}`,
  run: `kind: wait, on: run, run: '{{ inputs.run }}', ${SOON}`,
  following: `kind: workflow.wait, run: '{{ inputs.run }}', ${SOON}`,
  message: `kind: wait, on: message, conversation: '{{ inputs.name }}', ${SOON}`,
  a2a: `kind: a2a.wait, from: 'user:*', conversation: '{{ inputs.name }}', ${SOON}`,
  join: `kind: join, handles: ['{{ inputs.run }}'], ${SOON}`,
  child: `kind: workflow, name: approval, ${SOON}`,
  schedule: "kind: schedule.wait, until: '{{ inputs.at | 2099-01-01 }}'",
  callback: "kind: webhook.wait",
  sleep: "kind: sleep, duration: 1w",
  approval: "kind: approval, question: OK?",
  human: `kind: human, question: Why?, ${SOON}`,
};

const api = await serve({
  streams: { orders: {} },
  workflows: [
    ...Object.entries(WAITS).map(([name, fields]) => flow(name, `{it: {${fields}}}`)),
    flow("gated", `{gate: {${WAITS.approval}}, it: {${WAITS.signal}}}`),
    flow("top", "{call: {kind: workflow, name: child, mode: async}, it: {kind: sleep, duration: 1w}}"),
    flow("clock", "{it: {kind: wait, on: condition, condition: now_ms >= inputs.at}}"),
    triggered("kind: signal, name: open", { name: "hearer" }),
    ...["ensure", "always"].map((policy) => triggered(`kind: once, policy: ${policy}`, { name: policy })),
  ],
});
const restate = clientOf(api);
afterAll(() => Promise.all([api.dispose(), restate.close()]));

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
  expect((await stepwell(["signal", "unheard"], { env })).stdout).toMatch(/^No run was waiting .* is not held/);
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
  const [held, armed, top, parent, follower, joiner, asker, talker, called] = await Promise.all([
    waiting("gated", { name: "early" }),
    waiting("signal", { name: "open" }),
    waiting("top"),
    waiting("child"),
    waiting("run", { run: target.id }),
    waiting("join", { run: target.id }),
    waiting("human"),
    waiting("a2a", { name: "chat" }),
    waiting("webhook"),
  ]);
  const lasting = [armed, parent, follower, joiner, asker, talker, called];
  const others = ["deadline", "condition", "event", "following", "message", "schedule", "callback", "sleep"];
  const idle = await Promise.all(others.map((name) => waiting(name, { name: "never", run: top.id })));
  const alarms = () =>
    Promise.all([...lasting, ...idle].map(async ({ id }) => (await invocationsOf(api, id)).filter(({ due }) => due)));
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
  names.push("following", "event", "webhook", "message", "a2a", "human");
  const expiring = await Promise.all(names.map((name) => api.begin(name, brief)));
  expect(await client.signal("early", { run: held.id, payload: "kept" })).toEqual({ delivered: 0 });

  await api.crash();

  expect(await alarms()).toEqual(alarmsBefore);
  await Promise.all(idle.map(({ id }) => client.cancel(id)));
  const expired = await Promise.all(expiring.map(async ({ id }) => (await api.ended(id)).steps.it));
  expect(expired.map(({ status }) => status)).toEqual([...Array(3).fill("done"), ...Array(11).fill("timeout")]);
  for (const { attempt, finished_at } of expired) expect([attempt, Date.parse(finished_at) >= at]).toEqual([1, true]);

  expect(await client.signal("open")).toEqual({ delivered: 1 });
  await Promise.all([held.id, target.id, await childOf(parent.id)].map(pass));
  await api.answer((await api.gates(asker.id))[0], { answer: "because" });
  expect((await fetch(called.steps.it.url, { method: "POST" })).status).toBe(202);
  const { key, input } = postingLetter({ message: { id: "m", conversation: "chat", parts: [], sender: USER } });
  expect(await restate.call("Conversation", key, "deliver", input)).toEqual({ type: "woke", run: talker.id });
  for (const { id } of lasting)
    expect(await api.ended(id)).toMatchObject({ status: "completed", steps: { it: { attempt: 1 } } });
  expect((await api.ended(held.id)).output.payload).toBe("kept");
  for (const [name, firings] of Object.entries({ hearer: 1, ensure: 1, always: 2 }))
    await expect.poll(() => api.runsOf(name)).toHaveLength(firings);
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

describe(`with ${CROWD} runs that wait in every way`, { timeout: 240_000 }, () => {
  const names = Object.keys(WAITS);
  const orders = Array.from({ length: CROWD }, (_, index) => names[index % names.length]);
  const countOf = (wanted) => orders.filter((name) => name === wanted).length;
  const LIVE = "SELECT target, status FROM sys_invocation WHERE status NOT IN ('scheduled', 'completed')";
  const polling = { timeout: 120_000, interval: 250 };
  const SENDERS = {
    signal: (name) => client.signal(name),
    event: (subject) => api.ok("POST", "/v1/streams/orders/events", { subject }),
  };
  const alone = {};

  /** Restate forgets an invocation as it ends, unless its service keeps journals. */
  async function keepJournals(span) {
    const terms = { journal_retention: span, idempotency_retention: span };
    const { services } = await restate.admin("GET", "/services");
    for (const { name } of services) await restate.admin("PATCH", `/services/${name}`, terms);
  }

  /** The invocations so far, once no more come. Each process reads the catalog and the definitions at its own times. */
  async function invocations() {
    const counting = `SELECT count(*) AS made, count(*) FILTER (WHERE status NOT IN ('scheduled', 'completed')) AS live
      FROM sys_invocation WHERE target_service_name !~ '(Audit|Catalog|Definition)$'`;
    let last = Number.NaN;
    await until("Restate to rest", async () => {
      const [before, [{ made, live }]] = [last, await restate.query(counting)];
      last = live ? Number.NaN : made;
      return !live && made === before;
    });
    return last;
  }

  /** What it costs to wake this many runs of a workflow that wait under this name. */
  async function costOf(workflow, name, woken) {
    const ended = () => client.runs({ workflow, status: "completed" });
    const [{ length }, before] = [await ended(), await invocations()];
    await SENDERS[workflow](name);
    await expect.poll(ended, polling).toHaveLength(length + woken);
    return (await invocations()) - before;
  }

  async function costsOf(workflow) {
    await waiting(workflow, { name: "lone" });
    return { none: await costOf(workflow, "unheard", 0), one: await costOf(workflow, "lone", 1) };
  }

  test("none has an invocation, and nothing polls", async () => {
    // A stream's first event also sets the timer of its retention.
    await SENDERS.event("first");
    await keepJournals("1h");
    for (const workflow of Object.keys(SENDERS)) alone[workflow] = await costsOf(workflow);
    await keepJournals("0s");

    const { id: run } = await waiting("sleep");
    const starter = async (queue) => {
      for (const name of queue) await api.begin(name, { name: "crowd", run });
    };
    await Promise.all(Array(32).fill(orders.values()).map(starter));
    await expect.poll(() => client.runs({ status: "suspended" }), polling).toHaveLength(1 + CROWD + countOf("child"));
    await expect.poll(() => sql(api, LIVE), polling).toEqual([]);

    const timers = await sql(
      api,
      `SELECT scheduled_at, scheduled_start_at AS due FROM sys_invocation
       WHERE status = 'scheduled' AND target_service_name != 'StepwellRetention'`,
    );
    expect(timers.length).toBeGreaterThan(CROWD / 2);
    expect(timers.filter(({ due }) => Date.parse(due) < Date.now() + 3_600_000)).toEqual([]);
  });

  test.for(Object.keys(SENDERS))("each %s costs invocations only for the waits that it matches", async (workflow) => {
    await keepJournals("1h");
    const { none, one } = alone[workflow];
    expect([none > 0, one > none]).toEqual([true, true]);
    expect(await costsOf(workflow)).toEqual({ none, one });
    const matching = countOf(workflow);
    const all = await costOf(workflow, "crowd", matching);
    expect(all).toBeLessThanOrEqual(none + matching * (one - none));
  });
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
