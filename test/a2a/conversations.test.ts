import { expect, test } from "vitest";
import { postingLetter } from "../support/postings.ts";
import { around, errorsOf, failureOf, load, recordOf, simulate } from "../support/virtual.ts";

const person = (id, role, labels = {}) => ({ id, role, labels, grants: [] });
const reviewer = person("reviewer", "agent", { team: "ops" });
const ada = person("ada@example.com", "user");
const ops = person("ops", "operator");

/** A deployment in which each `wait()` starts a run that waits at this step. */
async function waitingAt(step) {
  const { simulation, world } = simulate();
  const definition = load(around(step));
  await simulation.configure([definition]);
  let sent = 0;
  return {
    world,
    async wait(order = {}) {
      const run = await simulation.start(definition, order);
      await world.runFor(1000);
      return run;
    },
    async say(sender, conversation, text = "hello", id = `m${++sent}`) {
      const receipt = await world.call(postingLetter({ message: { id, conversation, parts: [{ text }], sender } }));
      await world.runFor(1000);
      return receipt;
    },
  };
}

test("a wait hears the named sender on its conversation, and nobody else", async () => {
  const { wait, say } = await waitingAt("{kind: a2a.wait, from: 'agent:reviewer', conversation: pr-7}");
  const run = await wait();
  const strangers = [ada, ops, null, person("reviewer", "user"), person("reviewer2", "agent")];
  for (const sender of strangers) expect(await say(sender, "pr-7")).toMatchObject({ type: "refused" });
  expect(await say(reviewer, "pr-8")).toMatchObject({ type: "refused" });
  expect(await say(reviewer, "pr-7", "fine", "verdict")).toEqual({ type: "woke", run: run.state.id });
  expect(recordOf(run).output).toEqual({
    conversation: "pr-7",
    contextId: "pr-7",
    message: { message_id: "verdict", text: "fine", parts: [{ text: "fine" }] },
    principal: "reviewer",
  });
});

test.each([
  ["'user:*'", ada, reviewer],
  ["'user:*@example.com'", ada, person("eve@example.com.evil", "user")],
  ["'agent:reviewer'", person("agent:reviewer", "agent"), person("agent:other", "agent")],
  ["operator", ops, ada],
  ["{role: agent, labels: {team: ops}}", reviewer, person("other", "agent", { team: "sales" })],
])("from: %s admits one sender and not another", async (from, admitted, other) => {
  const { wait, say } = await waitingAt(`{kind: a2a.wait, from: ${from}, conversation: "*"}`);
  await wait();
  expect([(await say(other, "any")).type, (await say(admitted, "any")).type]).toEqual(["refused", "woke"]);
});

test("without from, only the run's principal, an operator and the deployment wake a wait", async () => {
  const { wait, say } = await waitingAt("{kind: wait, on: message, conversation: c}");
  for (const sender of [ada, ops, null]) {
    await wait({ principal: ada.id, actor: ada });
    expect([(await say(reviewer, "c")).type, (await say(sender, "c")).type]).toEqual(["refused", "woke"]);
  }
});

test("a message wakes the oldest wait only, however often it is sent", async () => {
  const { wait, say } = await waitingAt("{kind: wait, on: message, conversation: c}");
  const runs = [await wait(), await wait()];
  expect(await say(ops, "c", "go", "same")).toEqual(await say(ops, "c", "go", "same"));
  expect(runs.map(({ state }) => state.status)).toEqual(["completed", "suspended"]);
});

test("a wait that has timed out or was cancelled takes no message, and nothing of either is kept", async () => {
  const { wait, say, world } = await waitingAt("{kind: wait, on: message, conversation: c, timeout: 1h}");
  await wait();
  await say(ops, "c");
  await (await wait()).take({ type: "cancel", by: null, reason: null });
  const late = await wait();
  await world.runFor(25 * 3_600_000);
  expect(recordOf(late).steps.it.status).toBe("timeout");
  expect(await say(ops, "c")).toMatchObject({ type: "refused" });
  expect([...world.states].filter(([key, state]) => /^(Inbox|Conversation)/.test(key) && state.size)).toEqual([]);
});

test("a malformed sender does not load, and a run without a conversation must name one", async () => {
  for (const from of ["reviewer", "'robot:x'", "{}"])
    expect(errorsOf(around(`{kind: a2a.wait, from: ${from}}`))).toEqual([expect.stringContaining("role")]);
  expect(await failureOf("{kind: a2a.wait, from: 'user:*'}")).toContain("has no conversation");
});
