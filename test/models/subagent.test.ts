import { expect, test } from "vitest";
import { around, flow } from "../support/virtual.ts";
import { asking, deploy, ended, faultsOf, MOCKED, playStep, resultsIn, scripted } from "./deployment.ts";

/** Gives the calls of all runs, since a subagent makes its own. */
async function beginFlow(document, turns, { config = {}, others = [], inputs = {} } = {}) {
  const model = scripted(...turns);
  const calls = [];
  const answer = (request) => calls.push(request.call) && model(request);
  const { begin, simulation } = await deploy({ ...MOCKED, ...config, workflows: [document, ...others] }, { answer });
  return {
    run: await begin(inputs, { principal: "alice" }),
    calls,
    children: () => [...simulation.runs.values()].slice(1),
  };
}

async function playFlow(...args) {
  const { run, calls, children } = await beginFlow(...args);
  return { ...(await ended(run)), calls, children: children() };
}

test("a subagent is a child run of the same principal, whose tokens are its parent's too", async () => {
  const step = "{kind: subagent, instruction: 'Read {{ inputs.text }}', model: small, priority: low}";
  const inputs = { text: "{{ inputs.limits }}" };
  const { output, tokens, steps, calls, children } = await playFlow(around(step), ["read"], { inputs });
  const [{ state }] = children;
  expect(output).toEqual({ handle: state.id, status: "completed", result: "read", error: null });
  expect(state).toMatchObject({ workflow: "stepwell.subagent", parent: "virtual", principal: "alice" });
  expect([tokens, steps.it.tokens, steps.it.child]).toEqual([100, 100, state.id]);
  expect(calls).toMatchObject([{ model: "small", messages: [{ content: "Read {{ inputs.limits }}" }] }]);
});

test("it has only the tools that are granted to subagents", async () => {
  const others = [
    around("{kind: assign, value: 1}", { name: "open", tool: { grant: { subagents: true } } }),
    around("{kind: assign, value: 2}", { name: "closed", tool: {} }),
  ];
  const turn = asking(["open"], ["closed"], ["workflow.run", { name: "closed" }]);
  const { calls } = await playFlow(around("{kind: subagent, instruction: x, tools: '*'}"), [turn, "ok"], { others });
  expect(calls[0].tools.map(({ name }) => name)).toEqual(["workflow.status", "workflow.list", "open"]);
  expect(resultsIn(calls)).toEqual([
    "1",
    expect.stringContaining("not granted"),
    expect.stringContaining("not granted"),
  ]);
});

test.each([
  ["limits: {steps: 2}", "after 2 model calls"],
  ["budget: 150", "its limit is 150"],
  ["limits: {deadline: 90s}", "timed out after 90s"],
])("one that passes %s ends, and its step is done", async (limits, cause) => {
  const turn = { ...asking(["nothing"]), delayMs: 60_000 };
  const { status, output } = await playFlow(around(`{kind: subagent, instruction: x, ${limits}}`), [turn]);
  expect([status, output]).toMatchObject(["completed", { status: "failed", error: expect.stringContaining(cause) }]);
});

test("it is no way round its parent's token limit", async () => {
  const document = around("{kind: subagent, instruction: x}", "limits: {tokens: 250}");
  expect(await playFlow(document, [asking(["nothing"])])).toMatchObject({
    status: "failed",
    cause: "limit",
    tokens: 300,
  });
});

test("under an output_schema, its result is the step's output", async () => {
  const document = around("{kind: subagent, instruction: x, output_schema: {type: object, required: [n]}}");
  expect((await playFlow(document, ["{}", '{"n": 1}'])).output).toEqual({ n: 1 });
  expect((await playFlow(document, ["{}"])).error).toMatch(/subagent \w+ ended failed: .*no usable answer/);
});

test("async ones run side by side, and a wait, a join and a condition each collect them", async () => {
  const document = flow(`
    a: {kind: subagent, depends_on: start, mode: async, instruction: a, output_schema: {type: number}}
    b: {kind: subagent, depends_on: start, mode: detached, instruction: b}
    one: {kind: wait, depends_on: a, on: subagent, subagent: "{{ steps.a.output.handle }}"}
    both: {kind: join, depends_on: [a, b], handles: ["{{ steps.b.output }}"]}
    seen: {kind: wait, depends_on: both, on: condition, condition: "subagents[steps.b.output.handle].status == 'completed'"}
    done: {kind: finish, depends_on: [one, seen], output: ["{{ steps.one.output }}", "{{ steps.both.output }}"]}`);
  const { output, elapsedMs, steps } = await playFlow(document, [{ content: "7", delayMs: 60_000 }]);
  expect(output).toEqual([
    { handle: steps.a.output.handle, status: "completed", result: 7, error: null },
    { [steps.b.output.handle]: { kind: "subagent", status: "completed", result: "7", error: null } },
  ]);
  expect(elapsedMs).toBe(60_000);
});

test.each([
  ["sync", "cancelled"],
  ["async", "cancelled"],
  ["detached", "completed"],
])("when its parent is cancelled, a %s one ends %s", async (mode, status) => {
  const document = flow(`
    it: {kind: subagent, depends_on: start, mode: ${mode}, instruction: x}
    nap: {kind: sleep, depends_on: it, duration: 1d}
    done: {kind: finish, depends_on: nap}`);
  const { run, children } = await beginFlow(document, [{ content: "ok", delayMs: 60_000 }]);
  run.send({ type: "cancel", by: null, reason: null }, 1000);
  await run.runFor(120_000);
  expect(children().map(({ state }) => state.status)).toEqual([status]);
});

test("a warm one takes a turn for each message, remembers, and ends when none comes", async () => {
  const document = flow(`
    it: {kind: subagent, depends_on: start, mode: warm, instruction: Watch., limits: {deadline: 10m}}
    tell: {kind: workflow.signal, depends_on: it, name: message, run: "{{ steps.it.output }}", payload: {disk: full}}
    end: {kind: wait, depends_on: tell, on: subagent, subagent: "{{ steps.it.output }}"}
    done: {kind: finish, depends_on: end, output: "{{ steps.end.output }}"}`);
  const { output, calls, elapsedMs } = await playFlow(document, ["Watching.", "Free some."]);
  expect([output, elapsedMs]).toMatchObject([{ status: "completed", result: "Free some." }, 600_000]);
  expect(calls[1].messages.map(({ content }) => content)).toEqual(["Watch.", "Watching.", '{"disk":"full"}']);
});

const scout = {
  instruction: "Find {{params.count}} on {{ params.topic }}.",
  params: { topic: { required: true }, count: { type: "integer", default: 3 } },
  tools: [],
  context: [{ role: "system", content: "Cite." }],
  output_schema: { type: "array" },
};
const subagents = { allow_freeform: false, defaults: { model: "small" }, templates: { scout } };

test("a template gives the brief, and its params are checked and stay data", async () => {
  const play = (params) =>
    playFlow(around("{kind: subagent, template: scout, params: '{{ inputs }}'}"), ["[1]"], {
      config: { subagents },
      inputs: params,
    });
  const { output, calls } = await play({ topic: "{{params.count}} $&" });
  expect(output.result).toEqual([1]);
  expect(calls).toMatchObject([
    {
      model: "small",
      tools: [],
      system: expect.stringContaining("Cite."),
      messages: [{ content: "Find 3 on {{params.count}} $&." }],
    },
  ]);
  expect((await play({})).error).toContain("topic");
  expect((await play({ topic: "a", count: "b" })).error).toContain("count");
  expect((await play({ topic: "a", tools: "*" })).error).toContain("tools");
});

test("mock:final answers it, and a warm one must be durable", async () => {
  expect((await playStep(MOCKED, "{kind: subagent, instruction: x}")).output.result).toBe("mock-llm done");
  expect((await playStep(MOCKED, "{kind: subagent, instruction: x, mode: warm, durable: false}")).error).toContain(
    "must be durable",
  );
});

test.each([
  ["mode: sync", "requires instruction or template"],
  ["instruction: x", "allow_freeform is false"],
  ["template: scot", 'did you mean "scout"?'],
  ["template: scout, tools: '*'", "template and tools exclude each other"],
  ["template: scout, limits: {cpu: 5m}", "limits.cpu is a cap on a process"],
])("{%s} is refused at load", (fields, cause) =>
  expect(faultsOf({ ...MOCKED, subagents, workflows: [around(`{kind: subagent, ${fields}}`)] })).toEqual([
    expect.stringContaining(cause),
  ]),
);

test("a hole that is none of a template's params is refused", () =>
  expect(faultsOf({ subagents: { templates: { scout: { ...scout, instruction: "{{params.topik}}" } } } })).toEqual([
    expect.stringContaining('{{params.topik}} is none of its params; did you mean "topic"?'),
  ]));
