import { afterAll, beforeEach, describe, expect, test } from "vitest";
import { retireConnections } from "../../src/outbound/mcp/pool.ts";
import { hostShop } from "../mcp-steps/servers.ts";
import { approve, around, decide, deny, mailsOf } from "../support/virtual.ts";
import {
  asking,
  DIALECTS,
  deploy,
  ended,
  faultsOf,
  json,
  MOCKED,
  resultsIn,
  scripted,
  startMock,
} from "./deployment.ts";

const mock = startMock();
const shop = await hostShop();
beforeEach(() => void shop.requests.splice(0));
afterAll(async () => {
  retireConnections([]);
  await shop.stop();
});

const SHOP = { mcp: { servers: [{ name: "shop", endpoint: shop.url }] } };
const toolCalls = () => shop.asked("tools/call").map(({ params }) => params);
const OUTAGE = { type: "error", error: "down", cause: "model" };
const ALICE = { principal: "alice", actor: { id: "alice", role: "user", labels: {}, grants: [] } };

const workflow = (name, top, step = "{kind: assign, value: {paid: '{{ inputs.amount | 0 }}'}}") =>
  around(step, { name, concurrency: { max_runs: "unlimited" }, ...top });
const OTHERS = [
  workflow("pay", { tool: {}, access: { roles: "operator" } }),
  workflow("slow", { tool: { mode: "async" } }, "{kind: sleep, duration: 1h}"),
  workflow("locked", { tool: { grant: { workflows: false } } }),
  workflow("plain"),
];

async function beginAgent(fields, turns, { order = {}, config = {}, answer = undefined } = {}) {
  const model = scripted(...turns);
  const workflows = [workflow("sample", {}, `{kind: agent, instruction: Help., ${fields}}`), ...OTHERS];
  const deployed = await deploy(
    { ...MOCKED, ...SHOP, ...config, workflows },
    { answer: (request) => answer?.(request) ?? model(request) },
  );
  const started = () => [...deployed.simulation.runs.values()].slice(1).map(({ state }) => state.workflow);
  return { ...deployed, run: await deployed.begin({}, order), started };
}

async function playAgent(...args) {
  const { run, started } = await beginAgent(...args);
  const played = await ended(run);
  return {
    ...played,
    started: started(),
    results: played.calls.some(({ messages }) => messages) && resultsIn(played.calls),
  };
}

test.each(DIALECTS)(
  "in the %s dialect, an agent calls a server and a workflow, and mends its JSON",
  async (dialect) => {
    const toolCalls = [
      { id: "a", name: "say", arguments: '{"text":"hi"}' },
      { id: "b", name: "pay", arguments: '{"amount":5}' },
    ];
    mock.says({ toolCalls }, '{"paid": "five"}', '{"paid": 5}');
    const step = `{kind: agent, instruction: "Pay {{ inputs.who }}.", system: Be kind., tools: [say, pay], skills: tone,
    output_contract: One number., context: [{role: user, content: Hello}, {role: assistant, content: Yes?}],
    output_schema: {type: object, properties: {paid: {type: number}}}}`;
    const { play } = await deploy({
      ...SHOP,
      intelligence: { endpoints: mock.url, dialect, model: "m" },
      skills: { tone: { text: "No jargon." } },
      workflows: [around(step), ...OTHERS],
    });
    const { output, tokens, steps, run } = await play({ who: "Ada" });
    expect([output, tokens, steps.it.tokens]).toEqual([{ paid: 5 }, 300, 300]);
    const { tools, messages } = mock.asked()[1];
    expect(tools.map((tool) => tool.function.name)).toEqual(["pay", "say"]);
    expect(messages[0].content).toMatch(/Be kind.*One number.*No jargon/s);
    expect(messages.slice(1).map(({ content }) => content || "")).toEqual([
      "Hello",
      "Yes?",
      "Pay Ada.",
      "",
      "hi",
      '{"paid":5}',
    ]);
    expect(run.history.filter(({ type }) => type.startsWith("tool."))).toMatchObject([
      { type: "tool.asked", step: "it", tool: "say", arguments: '{"text":"hi"}' },
      { type: "tool.asked", tool: "pay" },
      { type: "tool.answered", call: "a", error: null },
      { type: "tool.answered", call: "b", error: null },
    ]);
  },
);

test.each(DIALECTS)(
  "in the %s dialect, an invented tool and unreadable arguments go back to the model",
  async (dialect) => {
    const toolCalls = [
      { id: "a", name: "approve_gate", arguments: "{}" },
      { id: "b", name: "say", arguments: "[1]" },
      { id: "c", name: "refuse", arguments: "{}" },
    ];
    mock.says({ toolCalls }, "Sorry.");
    const config = { ...SHOP, intelligence: { endpoints: mock.url, dialect, model: "m" } };
    const { output, calls } = await (
      await deploy({ ...config, workflows: [around("{kind: agent, instruction: x}")] })
    ).play();
    expect([output, ...resultsIn(calls)]).toEqual([
      "Sorry.",
      '! tool "approve_gate" is unknown, disabled or not granted to this agent',
      "! the arguments must be a JSON object, and are: [1]",
      "! the tool failed: the till is closed",
    ]);
  },
);

describe("an agent calls no tool that it was not granted", () => {
  const offered = async (fields, options) =>
    (await playAgent(fields, ["ok"], options)).calls.at(-1).tools.map(({ name }) => name);

  test("by default it has no built-in that acts, and no workflow that its principal may not see", async () => {
    const reading = ["workflow.status", "workflow.list", "workflow.wait"];
    expect(await offered("servers: []")).toEqual([...reading, "pay", "slow"]);
    expect(await offered("servers: []", { order: ALICE })).toEqual([...reading, "slow"]);
    expect(await offered("tools: ['*.s*ch', 'shop.ref*']")).toEqual([
      "refund",
      "refuse",
      "knowledge.search",
      "search.fetch",
    ]);
    expect(await offered("tools: []")).toEqual([]);
  });

  test("a pattern gives it no built-in that its principal lacks", async () => {
    const acting = async (tools, role, grants = []) => {
      const order = { principal: "p", actor: { id: "p", role, labels: {}, grants } };
      return (await offered(`tools: ${tools}, servers: []`, { order })).filter((name) => /cancel|signal/.test(name));
    };
    expect(await acting("'*'", "agent")).toEqual([]);
    expect(await acting("'*'", "user")).toEqual(["workflow.cancel"]);
    expect(await acting("'*'", "agent", ["workflow.signal"])).toEqual(["workflow.signal"]);
    expect(await acting("workflow.cancel", "agent")).toEqual(["workflow.cancel"]);
  });

  test("a tool that its author names is its own, whoever started the run", async () => {
    const { results } = await playAgent("tools: pay", [asking(["pay", { amount: 3 }]), "ok"], { order: ALICE });
    expect([results, shop.requests]).toEqual([['{"paid":3}'], []]);
  });

  test("under no spelling, and not through workflow.run", async () => {
    const turn = asking(
      ...["refund", "shop.refund", "locked", "pay", "workflow_create", "workflow.cancel"].map((name) => [name]),
      ...["locked", "pay", "plain"].map((name) => ["workflow_run", { name }]),
    );
    const { results, started } = await playAgent("tools: [say, workflow.run]", [turn, "ok"]);
    expect(results.slice(0, 6)).toEqual(Array(6).fill(expect.stringContaining("not granted to this agent")));
    expect(results.slice(6, 8)).toEqual(['! there is no workflow "locked"', '! there is no workflow "pay"']);
    expect([started, toolCalls()]).toEqual([["plain"], []]);
  });

  test.each([
    ["tools: [locked]", 'tool "locked" is unknown, disabled or not granted to workflows'],
    ["tools: [sayy]", 'did you mean "say"?'],
    [
      "tools: [refund], approve: [refnud]",
      'approve names "refnud", which is none of its tools; did you mean "refund"?',
    ],
  ])("%s fails before the model is asked", async (fields, cause) =>
    expect(await playAgent(fields, ["ok"])).toMatchObject({ error: expect.stringContaining(cause), tokens: undefined }),
  );
});

test.each([
  ["a user", ALICE],
  ["an operator", { principal: "ops", actor: { ...ALICE.actor, id: "ops", role: "operator" } }],
  ["a trigger", {}],
])("in a run of %s, an agent reaches the run that it starts and not another's", async (_, order) => {
  const turns = [
    asking(
      ["slow"],
      ["workflow.wait", { run: "theirs" }],
      ["workflow.cancel", { run: "theirs" }],
      ["workflow.signal", { name: "go", run: "theirs" }],
    ),
    ({ messages }) => asking(["workflow.wait", { run: JSON.parse(messages[2].content).run }]),
    "ok",
  ];
  const tools = "tools: [slow, 'workflow.*', workflow.signal], servers: []";
  const { run, simulation, world } = await beginAgent(tools, turns, { order });
  const slow = [...world.definitions.values()].find(({ name }) => name === "slow");
  const theirs = await simulation.start(slow, { id: "theirs", principal: "bob" });
  const results = resultsIn((await ended(run)).calls);
  expect(results.slice(1, 4)).toEqual(Array(3).fill('! there is no run "theirs"'));
  expect([JSON.parse(results[4]).status, theirs.state.status]).toEqual(["completed", "completed"]);
});

describe("approve", () => {
  const REFUNDS = asking(["refund", { order: "A" }], ["say", { text: "hi" }], ["shop.refund", { order: "B" }]);

  test("each call waits at a gate of its own, and a denial is that tool's error", async () => {
    const { run } = await beginAgent("approve: 'ref*'", [REFUNDS, "ok"]);
    await run.runUntil();
    const [first] = run.openGates;
    expect(first).toMatchObject({
      step: "it",
      details: { tool: "refund", arguments: { order: "A" } },
      deadlineAt: null,
    });
    expect([run.state.status, toolCalls()]).toEqual(["suspended", []]);
    run.cast(first.id, approve());
    await run.runUntil();
    // The first decision, sent again, decides nothing.
    run.send({ type: "gate", ticket: first.ticket, outcome: { type: "decided", votes: [approve()] } });
    await run.runUntil();
    expect(run.openGates).toMatchObject([{ details: { arguments: { order: "B" } } }]);
    await decide(run, "it", deny("ada", "paid already"));
    expect(resultsIn((await ended(run)).calls)).toEqual([
      '{"refunded":"A"}',
      "hi",
      "! the call was denied by ada: paid already",
    ]);
    expect(toolCalls().map(({ name }) => name)).toEqual(["refund", "say"]);
    expect(run.commands.filter(({ type }) => type === "close-gate")).toHaveLength(2);
  });

  test("workflow.run is no way round it", async () => {
    const { run, started } = await beginAgent("tools: [pay, workflow.run], approve: pay", [
      asking(["workflow.run", { name: "pay" }]),
      "ok",
    ]);
    await decide(run, "it", deny());
    expect([(await ended(run)).status, started()]).toEqual(["completed", []]);
  });

  test("it takes an approval's terms, and its reminders end with the gate", async () => {
    const terms =
      "{tools: pay, to: {labels: {team: finance}}, required: 2, notify: {to: f@example.com, remind_every: 1h}}";
    const answer = ({ call }) => (call.type === "mail" ? { result: { type: "reply", value: {} } } : undefined);
    const turns = [asking(["pay"]), { content: "ok", delayMs: 500_000 }];
    const { run, started } = await beginAgent(`tools: pay, approve: ${terms}`, turns, { answer });
    await run.runFor(7_000_000);
    const [{ id, to }] = run.openGates;
    expect([to, run.cast(id, approve("a")).decided, started()]).toEqual([{ labels: { team: "finance" } }, false, []]);
    run.cast(id, approve("b"));
    expect([(await ended(run)).output, started()]).toEqual(["ok", ["pay"]]);
    expect(mailsOf(run).map(({ text }) => text)).toEqual(Array(2).fill(expect.stringContaining(id)));
  });

  test.each(["timeout: 1h", "limits: {deadline: 1h}"])(
    "%s closes the gate, and the call is not made",
    async (bound) => {
      const turns = [{ ...REFUNDS, delayMs: 60_000 }];
      const { steps, run, elapsedMs } = await playAgent(`approve: refund, ${bound}`, turns);
      expect([steps.it.status, steps.it.error, elapsedMs]).toEqual(["timeout", "timed out after 1h", 3_600_000]);
      expect([run.openGates, toolCalls()]).toEqual([[], []]);
    },
  );

  test("cancelling the run closes the gate", async () => {
    const { run } = await beginAgent("approve: refund", [REFUNDS]);
    await run.runUntil();
    run.send({ type: "cancel", by: null, reason: null });
    expect([(await ended(run)).status, run.openGates]).toEqual(["cancelled", []]);
  });
});

test("a retry after a model's outage goes on where it was, and repeats no tool call", async () => {
  const say = ["say", { text: "hi" }];
  const { output, steps, results } = await playAgent("retry: {max: 1}", [asking(say, say), OUTAGE, "ok"]);
  expect([output, steps.it.attempt, results]).toEqual(["ok", 2, ["hi", "hi"]]);
  expect(new Set(toolCalls().map(({ _meta }) => _meta["agent/idempotency_key"])).size).toBe(2);
  expect(toolCalls()).toHaveLength(2);
});

test("a retry that starts afresh gives the same call the same key", async () => {
  const turn = asking(["say", { text: "hi" }]);
  await playAgent("retry: {max: 1}, output_schema: {type: object}", [turn, "no", "no", "no", turn, "{}"]);
  const [first, second] = toolCalls().map(({ _meta }) => _meta);
  expect(second).toMatchObject({ "agent/idempotency_key": first["agent/idempotency_key"], "agent/attempt": 2 });
});

test("under on_replay: fail, the model gets no chance to repeat a call that a crash caught", async () => {
  const answer = ({ call }) => (call.op === "call" ? { result: { type: "interrupted" } } : undefined);
  const { error, tokens } = await playAgent("on_replay: fail", [asking(["say"])], { answer });
  expect([error, tokens]).toEqual([expect.stringContaining("on_replay: fail forbids"), 100]);
});

test.each([
  ["limits: {steps: 3}", "has not finished after 3 model calls"],
  ["limits: {tokens: 250}, budget: 900", "it has used 300 tokens, and its limit is 250 (limits.tokens)"],
])("an agent that never finishes stops at %s, and calls no tool for nothing", async (limits, cause) => {
  const played = await playAgent(`${limits}, retry: {max: 2}`, [asking(["say", { text: "x" }])]);
  expect(played).toMatchObject({ cause: "limit", error: expect.stringContaining(cause), tokens: 300 });
  expect(toolCalls()).toHaveLength(2);
});

test("a huge result is cut for the model, and the run's state stays small", async () => {
  const answer = ({ call }) =>
    call.op === "call" ? { result: { type: "reply", value: { structuredContent: "x".repeat(5e6) } } } : undefined;
  const { run } = await beginAgent(
    "tools: [say, refund], approve: refund",
    [asking(["say"], ["say"], ["refund"]), "ok"],
    { answer },
  );
  await run.runUntil();
  expect(json(run.state).length).toBeLessThan(5000);
  await decide(run, "it", deny());
  const [result] = resultsIn((await ended(run)).calls);
  expect([result.length < 100_100, result.slice(-45)]).toEqual([
    true,
    "\n[cut off: the result has 5000000 characters]",
  ]);
});

test.each([
  ["prompt: x", 'unknown field "prompt" for kind "agent"'],
  ["servers: shpo", 'no mcp server "shpo"; did you mean "shop"?'],
  ["limits: {memory: 512MB}", "limits.memory is a cap on a process"],
  ["context: {template: brief}", "context.template is not supported"],
  ["approve: '{{ inputs.tool }}'", "it must be a tool's name"],
  ["approve: {tools: a, to: {ids: ada}, required: 2}", "to.ids names fewer than are required"],
])("{%s} is refused at load", (fields, cause) =>
  expect(faultsOf({ ...MOCKED, ...SHOP, workflows: [around(`{kind: agent, instruction: x, ${fields}}`)] })).toEqual([
    expect.stringContaining(cause),
  ]),
);

test("approve needs a durable run", () =>
  expect(
    faultsOf({ ...MOCKED, workflows: [around("{kind: agent, instruction: x, approve: a}", "durable: false")] }),
  ).toEqual([expect.stringContaining("durable: false is not possible")]));
