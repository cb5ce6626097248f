import { afterAll, expect, test } from "vitest";
import { Remote } from "../support/remote.ts";
import { clientOf, sql } from "../support/restate.ts";
import { chain, serve, until } from "../support/stepwell.ts";
import { around, errorsOf } from "../support/virtual.ts";

const CRASHED = { status: "failed", error: expect.stringContaining("it is not durable") };

const [api, remote] = await Promise.all([serve({ store: { durability: { work: "ephemeral" } } }), Remote.start()]);
afterAll(() => Promise.all([api.dispose(), remote.close()]));

async function begin(name, steps, top = {}, output = undefined) {
  await api.define(name, chain(steps, output, top));
  return (await api.begin(name)).id;
}

const each = (count, call) => ({
  kind: "foreach",
  over: `\${ [1..${count}] }`,
  batch: { size: 1, parallel: 1 },
  body: { steps: { call } },
});

test.each([
  ["kind: approval, question: OK?", 'step "it" is a gate'],
  ["kind: subgraph, body: {steps: {ask: {kind: human, question: Why?}}}", 'step "it.ask" is a gate'],
  ["kind: webhook.wait", "is a callback"],
  ["kind: wait, on: webhook", "is a callback"],
  ["kind: wait, on: signal, signal: go", "is a signal wait"],
])("durable: false is refused beside %s", (step, why) =>
  expect(errorsOf(around(`{${step}}`, { durable: false }))).toEqual([expect.stringContaining(why)]),
);

test("its calls are not journaled one by one", async () => {
  const restate = clientOf(api);
  await restate.admin("PATCH", "/services/StepwellRun", { journal_retention: "1h" }).finally(() => restate.close());
  const id = await begin("counted", { many: each(100, remote.post("/counted")) });
  expect([(await api.ended(id)).status, remote.callsTo("/counted").length]).toEqual(["completed", 100]);
  const entries = await sql(
    api,
    `SELECT j.name FROM sys_journal j JOIN sys_invocation_status i ON i.id = j.id
     WHERE i.target_service_key = '${id}' AND j.entry_type = 'Command: Run'`,
  );
  expect(entries).toContainEqual({ name: "burst" });
  // A busy machine needs more slices, each with a few entries.
  expect(entries.length).toBeLessThan(50);
});

test.concurrent("between its calls it reads memory and makes values that no one entry could hold", async ({
  expect,
}) => {
  const steps = {
    keep: { kind: "memory.set", key: "kept", value: 7 },
    one: remote.post("/large/one"),
    big: { kind: "assign", value: '${ $join([1..9].$pad("", 1000000, "x")) }' },
    two: remote.post("/large/two"),
    three: remote.post("/large/three", { json: "{{ memory.kept }}" }),
  };
  const id = await begin("large", steps, {}, "CEL: [size(steps.big.output), steps.three.output.json.body]");
  expect(await api.ended(id)).toMatchObject({ status: "completed", output: [9_000_000, 7] });
});

test.concurrent("a pause and a cancellation reach it between its calls", async ({ expect }) => {
  const id = await begin("busy", { many: each(5000, remote.post("/busy?ms=20")) });
  await remote.called("/busy");
  await api.ok("POST", `/v1/runs/${id}/pause`);
  await api.reaches(id, "paused");
  const made = remote.callsTo("/busy").length;
  await api.ok("POST", `/v1/runs/${id}/resume`);
  await remote.called("/busy", made + 1);
  await api.ok("POST", `/v1/runs/${id}/cancel`);
  expect((await api.ended(id)).status).toBe("cancelled");
});

test("SIGKILL fails each run that is under way and not durable, and repeats none of its calls", async () => {
  const retried = { retry: { max: 3 }, on_error: "continue" };
  const releases = ["/slow", "/durable"].map((path) => remote.hold(path));
  const booked = remote.post("/book", { compensate: remote.post("/unbook") });
  const slow = await begin("slow", { book: booked, call: remote.post("/slow", retried) }, { durable: false });
  const durable = await begin("durable", { call: remote.post("/durable") }, { durable: true });
  const gated = await begin("gated", { gate: { kind: "approval", question: "OK?" } });
  const paused = await begin("paused", { one: remote.post("/paused"), hold: { kind: "pause" } });
  await api.reaches(paused, "paused");
  const isAdopted = async () => (await api.get(slow)).steps.call.status === "running";
  await Promise.all([until("the slow call to outlast its slice", isAdopted), remote.called("/durable")]);
  const asleep = await begin("asleep", { nap: { kind: "sleep", duration: "3s" }, call: remote.post("/asleep") });
  remote.on("/quick/last", () => api.child.kill("SIGKILL"));
  const quick = await begin("quick", {
    many: each(3, remote.post("/quick")),
    last: remote.post("/quick/last", retried),
  });
  await remote.called("/quick/last");
  for (const release of releases) release();
  await api.crash();

  for (const id of [quick, slow, asleep]) expect(await api.ended(id)).toMatchObject(CRASHED);
  await api.answer((await api.gates(gated))[0], { decision: "approve" });
  await api.ok("POST", `/v1/runs/${paused}/resume`);
  for (const id of [durable, gated, paused]) expect((await api.ended(id)).status).toBe("completed");
  const counts = { quick: 3, "quick/last": 1, book: 1, unbook: 1, slow: 1, asleep: 0, paused: 1, durable: 2 };
  const made = Object.keys(counts).map((path) => [path, remote.callsTo(`/${path}`).length]);
  expect(Object.fromEntries(made)).toEqual(counts);
});
