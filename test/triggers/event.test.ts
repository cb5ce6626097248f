import { expect, test } from "vitest";
import { approve, decide, deny, EPOCH, reply } from "../support/virtual.ts";
import { DAY, deploy, HOUR, triggered, warningsOf } from "./deployment.ts";

const manual = (more = {}) => triggered("kind: manual", more);
const watcher = (on, { name = "watcher", fields = "", ...more } = {}) =>
  triggered(`kind: event, on: ${on}, ${fields}`, { name, ...more });
const announcementsOf = ({ world }) => world.delivered.filter(({ handler }) => handler === "announce");

async function afterRunOf(job, watchers, options = {}) {
  const deployment = await deploy([job, ...watchers], options);
  const run = await deployment.start(job, { id: "r1" });
  await deployment.world.runFor(0);
  return { ...deployment, run };
}

test.each([
  ["completed", {}, "workflow.finished", null],
  ["failed", { steps: { no: "kind: fail, message: broken" } }, "workflow.failed", expect.stringContaining("broken")],
  ["refused", { done: { status: "refused", reason: "no" } }, "workflow.failed", "no"],
  ["cancelled", { done: { status: "cancelled", reason: "no" } }, "workflow.failed", "no"],
  ["stalled", { done: { when: "false" } }, "workflow.failed", expect.any(String)],
])("a run that ends %s fires one event", async (status, more, event, error) => {
  const watchers = [watcher("workflow.finished", { name: "a" }), watcher("workflow.failed", { name: "b" })];
  const { payloadsOf } = await afterRunOf(manual(more), watchers);
  const heard = [...payloadsOf("a"), ...payloadsOf("b")].filter(({ payload }) => payload.workflow === "job");
  expect(heard).toEqual([{ event, payload: { run: "r1", workflow: "job", status, error } }]);
});

test("filter sees the payload, inputs see the start's output, and a filter that fails is logged", async () => {
  const on = "workflow.finished";
  const { runsOf, world } = await afterRunOf(manual(), [
    watcher(on, {
      name: "yes",
      fields: `filter: "payload.workflow == 'job'", inputs: {of: "{{ payload.payload.run }}"}`,
    }),
    watcher(on, { name: "no", fields: `filter: "payload.workflow == 'other'"` }),
    watcher(on, { name: "broken", fields: "filter: payload.absent > 1" }),
  ]);
  expect(runsOf("yes").map((run) => run.read(run.state.inputs))).toEqual([{ of: "r1" }]);
  expect([...runsOf("no"), ...runsOf("broken")]).toEqual([]);
  expect(world.log[0]).toContain('the filter of start "start" of workflow "broken" failed');
});

test.each([
  ["kind: approval, to: {role: user, ids: [ada]}", approve("ada"), { role: "user", ids: ["ada"], labels: null }],
  ["kind: approval", deny("ada"), null],
  ["kind: human", reply("yes", "ada"), null],
])("%s fires human.asked as it opens and human.answered as it is decided", async (gate, ballot, to) => {
  const job = manual({ steps: { ask: `${gate}, question: "Go?", timeout: 1h` } });
  const settings = { urls: { gateway: "https://flows.test", webhooks: "https://flows.test" } };
  const watchers = [watcher("human.asked", { name: "asked" }), watcher("human.answered", { name: "answered" })];
  const { run, payloadsOf, world } = await afterRunOf(job, watchers, { settings });
  const task = run.openGates[0].id;
  const about = { task, run: "r1", workflow: "job", step: "ask" };
  const url = `https://flows.test/approvals/${task}`;
  expect(payloadsOf("asked")).toEqual([
    { event: "human.asked", payload: { ...about, question: "Go?", deadline_ms: EPOCH + HOUR, url, to } },
  ]);
  expect(payloadsOf("answered")).toEqual([]);
  await decide(run, "ask", ballot);
  await world.runFor(0);
  expect(payloadsOf("answered")).toEqual([
    { event: "human.answered", payload: { ...about, via: "api", by: "ada", decision: ballot.type } },
  ]);
});

test("a gate that times out was not answered", async () => {
  const job = manual({ steps: { ask: "kind: human, question: Go" } });
  const { run, runsOf, world } = await afterRunOf(job, [watcher("human.answered")]);
  await world.runFor(2 * DAY);
  expect([run.state.status, runsOf("watcher")]).toEqual(["failed", []]);
});

test("a run announces only what an armed start listens for at that moment", async () => {
  const job = manual({ steps: { nap: "kind: sleep, duration: 1h" } });
  const deployment = await afterRunOf(job, [
    watcher("workflow.failed"),
    watcher("human.asked", { name: "b", armed: false }),
  ]);
  const { world } = deployment;
  expect((await world.catalog()).ambient.events).toEqual(["workflow.failed"]);
  await world.runFor(HOUR);
  expect(announcementsOf(deployment)).toEqual([]);

  await deployment.start(job);
  await deployment.configure([job, watcher("workflow.finished")]);
  await world.runFor(HOUR);
  expect(deployment.runsOf("watcher")).toHaveLength(1);

  await deployment.arm(false, "watcher");
  expect((await world.catalog()).ambient.events).toEqual([]);
  expect(deployment.keysOf("Event")).toEqual([]);
});

test("a workflow never hears its own events", async () => {
  const own = watcher("workflow.finished", { name: "job" });
  expect((await afterRunOf(own, [])).runsOf()).toHaveLength(1);
});

test.each([2, 8])("%i watchers of every run hear each other once, and then rest", async (count) => {
  const names = Array.from({ length: count }, (_, index) => `w${index}`);
  const watchers = names.map((name) => watcher("workflow.finished", { name }));
  const { payloadsOf } = await afterRunOf(manual(), watchers);
  for (const name of names) {
    const heard = payloadsOf(name).map(({ payload }) => payload.workflow);
    expect(heard).toEqual(["job", ...names.filter((other) => other !== name)]);
  }
});

test("the child of a watcher's run does not fire that watcher again", async () => {
  const child = manual({ name: "child" });
  const parent = watcher("workflow.finished", { steps: { call: "kind: workflow, name: child" } });
  const { runsOf } = await afterRunOf(manual(), [parent, child]);
  expect([...runsOf("watcher"), ...runsOf("child")].map(({ state }) => state.status)).toEqual([
    "completed",
    "completed",
  ]);
});

test("a pipeline of events runs to its end, and a watcher of all hears each stage", async () => {
  const stages = ["job", ..."abcdefghij"];
  const pipeline = stages
    .slice(1)
    .map((name, at) => watcher("workflow.finished", { name, fields: `filter: "payload.workflow == '${stages[at]}'"` }));
  const { payloadsOf } = await afterRunOf(manual(), [...pipeline, watcher("workflow.finished")]);
  expect(payloadsOf("watcher").map(({ payload }) => payload.workflow)).toEqual(stages);
});

test("an event that never fires is a warning", () => {
  expect(warningsOf(watcher("workflow.finish"))).toEqual([
    expect.stringMatching(/"workflow.finish" never fires.*did you mean "workflow.finished"/),
  ]);
  expect(warningsOf(watcher("lifecycle.shutdown"))).toEqual([]);
});
