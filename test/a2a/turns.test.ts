import { expect, test } from "vitest";
import { turnWorkflow } from "../../src/language/turn.ts";
import { asking, deploy, ended, MOCKED, resultsIn, scripted } from "../models/deployment.ts";
import { postingLetter } from "../support/postings.ts";
import { approve, around, decide, recordOf } from "../support/virtual.ts";

const person = (id, role) => ({ id, role, labels: {}, grants: [] });
const [ada, bot, ops] = [person("ada", "user"), person("bot", "agent"), person("ops", "operator")];
const as = (actor) => ({ principal: actor.id, actor });
const INSTRUCTION = 'Be brief.\nSay "{{ config.x }}" and $' + "{HOME} as they stand.";

const workflow = (name, step, top = {}) => around(step, { name, concurrency: { max_runs: "unlimited" }, ...top });
const TOOLS = [
  workflow("refund", "{kind: approval, question: Pay?}", { tool: { grant: { agent: true, user: true } } }),
  workflow("payroll", "{kind: noop}", { tool: {} }),
];

/** Without `turns`, which are the model's answers, there is no agent. */
async function deployment(workflows, turns = undefined, config = {}) {
  const answer = turns && scripted(...turns);
  const { simulation, world } = await deploy({ ...MOCKED, workflows, ...config }, { answer });
  const definitions = [...world.definitions.values()];
  if (turns) {
    const turn = turnWorkflow(INSTRUCTION);
    world.definitions.set(turn.hash, turn);
    simulation.settings.turn = turn.hash;
    await simulation.configure(definitions);
  }
  let sent = 0;
  return {
    world,
    runs: () => [...simulation.runs.values()],
    async start(name, order = {}) {
      const run = await simulation.start(
        definitions.find((one) => one.name === name),
        order,
      );
      await world.runFor(1000);
      return run;
    },
    async say(sender, text, conversation = "c") {
      const message = { id: `m${++sent}`, conversation, parts: [{ text }], sender };
      const receipt = await world.call(postingLetter({ message }));
      await world.runFor(1000);
      return simulation.runs.get(receipt.run);
    },
  };
}

const heardBy = async (run) => (await ended(run)).calls[0].messages.map(({ content }) => content);

test("the agent has its instruction as written, and remembers a conversation for its sender alone", async () => {
  const { say, world } = await deployment([], ["one", "two"]);
  const first = await ended(await say(ada, "hello"));
  expect([first.output, first.run.state.principal]).toEqual(["one", "ada"]);
  expect(first.calls[0].system).toContain(INSTRUCTION);
  expect(await heardBy(await say(ada, "{{ again }}"))).toEqual(["hello", "one", "{{ again }}"]);
  expect(await heardBy(await say(bot, "me too"))).toEqual(["me too"]);
  expect(await heardBy(await say(ada, "anew", "other"))).toEqual(["anew"]);
  await world.runFor(31 * 24 * 3_600_000);
  expect([...world.states].filter(([key, state]) => key.startsWith("Conversation") && state.size)).toEqual([]);
});

test("a turn has the tools of its sender, and no others", async () => {
  const { say } = await deployment(TOOLS, [asking(["payroll"], ["workflow.delete", { name: "x" }]), "done"]);
  const toolsOf = async (run) => (await ended(run)).calls[0].tools.map(({ name }) => name).sort();
  const turn = await say(bot, "pay me");
  expect(await toolsOf(turn)).toEqual(["refund", "workflow.list", "workflow.run", "workflow.status", "workflow.wait"]);
  expect(resultsIn((await ended(turn)).calls)).toEqual(Array(2).fill(expect.stringContaining("not granted")));
  expect(await toolsOf(await say(ops, "hello"))).toEqual(expect.arrayContaining(["payroll", "workflow.delete"]));
});

test("the configuration's MCP servers are not for the turn of a user or an agent", async () => {
  const mcp = { servers: [{ name: "down", command: "false" }] };
  const { say } = await deployment([], ["hi"], { mcp });
  for (const sender of [ada, bot]) expect((await ended(await say(sender, "hello"))).output).toBe("hi");
  expect((await ended(await say(ops, "hello"))).error).toContain('mcp server "down"');
});

test("a turn that stands at an approval does not hold up its conversation", async () => {
  const { say, runs } = await deployment(TOOLS, [asking(["refund"]), "not yet", "paid"]);
  const first = await say(bot, "refund A1");
  expect(await heardBy(await say(bot, "well?"))).toEqual([
    "refund A1",
    expect.stringContaining("still working"),
    "well?",
  ]);
  await decide(
    runs().find(({ state }) => state.workflow === "refund"),
    "it",
    approve(),
  );
  expect((await ended(first)).output).toBe("paid");
});

test("a message step starts a turn with its run's rights, and can wait for the answer under limits.max_runs", async () => {
  const ask = workflow("ask", "{kind: message, to: root, text: hello, wait: reply}");
  const tell = workflow("tell", "{kind: message, to: new, parts: {total: 3}}");
  const { start, runs } = await deployment([ask, tell, ...TOOLS], ["hi"], { limits: { max_runs: 1 } });
  const lastCall = async () => (await ended(runs().at(-1))).calls[0];
  const names = async () => (await lastCall()).tools.map(({ name }) => name);
  expect(recordOf(await start("ask", as(ada))).output).toMatchObject({ conversation: "root", message: { text: "hi" } });
  expect(await names()).not.toContain("payroll");
  expect(recordOf(await start("tell")).output).toEqual({
    delivered: true,
    conversation: expect.stringMatching(/^\w{32}$/),
    depth: 1,
  });
  expect((await lastCall()).messages).toEqual([{ role: "user", content: '{"total":3}' }]);
  expect((await names()).sort()).toEqual(["payroll", "refund", "workflow.list", "workflow.status", "workflow.wait"]);
});

test("a message that leads to itself stops at limits.max_message_depth", async () => {
  const again = workflow("again", "{kind: message, to: new, text: go}", { tool: {} });
  const model = ({ messages }) => (messages.length > 1 ? "done" : asking(["again"]));
  const { start, runs } = await deployment([again], [model], { limits: { max_message_depth: 3 } });
  await start("again");
  const senders = runs()
    .filter(({ state }) => state.workflow === "again")
    .map(recordOf);
  expect(senders.map(({ output, error }) => output?.depth ?? error)).toEqual([
    1,
    2,
    3,
    expect.stringContaining("max_message_depth (3)"),
  ]);
});

test("a message step wakes a waiting step, and hears an answer that comes at once", async () => {
  const echo = workflow("echo", "{kind: wait, on: message, conversation: c}");
  echo.steps.back = { kind: "message", depends_on: "it", to: "c", text: "got {{ steps.it.output.message.text }}" };
  echo.steps.done.depends_on = "back";
  const { start } = await deployment([echo, workflow("ask", "{kind: message, to: c, text: this, wait: reply}")]);
  await start("echo");
  expect(recordOf(await start("ask")).output.message.text).toBe("got this");
});

test("a step never passes for a named sender, nor reaches another's run by a name from its data", async () => {
  const { start, world } = await deployment([
    workflow("named", "{kind: a2a.wait, from: 'user:ada', conversation: c}"),
    workflow("open", "{kind: wait, on: message, conversation: c}"),
    workflow("send", "{kind: message, to: '{{ inputs.to }}', text: hi}"),
  ]);
  const waits = [await start("named", as(ada)), await start("open", as(bot))];
  const send = async (who) => recordOf(await start("send", { ...as(who), inputs: { to: "c" } })).output.delivered;
  expect([await send(ada), await send(bot)]).toEqual([false, true]);
  expect(waits.map(({ state }) => state.status)).toEqual(["suspended", "completed"]);
  expect(world.log).toEqual([expect.stringContaining("nothing takes this message")]);
});

test("an unanswered message takes on_timeout, and leaves no wait behind", async () => {
  const ask = workflow("ask", "{kind: message, to: c, text: hi, wait: reply, timeout: 1h, on_timeout: late}");
  ask.steps.late = { kind: "finish", output: "late" };
  const { start, world } = await deployment([ask]);
  const run = await start("ask");
  await world.runFor(2 * 3_600_000);
  expect(recordOf(run).output).toBe("late");
  expect([...world.states].filter(([key, state]) => key.startsWith("Inbox") && state.size)).toEqual([]);
});
