/** Agents on a real server, with a model that is reached over HTTP. */
import { resolve } from "node:path";
import { LLMock } from "@copilotkit/aimock";
import { afterAll, expect, test } from "vitest";
import { hostShop } from "../mcp-steps/servers.ts";
import { cleanUp, folderWith, stepwell } from "../support/command.ts";
import { CANARY, chain, freePort, serve, until } from "../support/stepwell.ts";

const mock = new LLMock({ port: 0, host: "127.0.0.1" });
const [shop] = await Promise.all([hostShop(), mock.start()]);

/** The first message lists the calls of each turn. The last answer is what the tools gave. */
const scriptOf = ({ messages }) => messages.find(({ role }) => role === "user").content;
const turnOf = ({ messages }) => messages.filter(({ role }) => role === "assistant").length;
let hold = (_request) => undefined;
mock.on({ predicate: () => true }, async (request) => {
  await hold(request);
  const calls = JSON.parse(scriptOf(request))[turnOf(request)];
  const results = request.messages.flatMap(({ role, content }) => (role === "tool" ? content : []));
  return calls
    ? { toolCalls: calls.map(([name, args]) => ({ name, arguments: JSON.stringify(args) })) }
    : { content: JSON.stringify(results) };
});

const example = (file) => resolve("examples/refund-agent", file);
const agent = (more = {}) => ({ kind: "agent", instruction: "{{ inputs.script }}", model: "remote", ...more });
const alone = (name, step) => ({ name, ...chain({ it: step }, "{{ steps.it.output }}") });
const api = await serve({
  workflows: [
    ...["support.yaml", "find-order.yaml", "refund.yaml"].map((file) => ({ file: example(file) })),
    alone("free", agent()),
    alone("prying", agent({ tools: "*", servers: [] })),
    alone("delegating", agent({ kind: "subagent" })),
    { ...alone("gated", { kind: "approval", question: "Go?" }), tool: { mode: "async" } },
  ],
  mcp: { servers: [{ name: "shop", endpoint: shop.url }] },
  intelligence: {
    endpoints: `mock:file:${example("playbook.json")}`,
    providers: { remote: { endpoints: mock.url, dialect: "anthropic", token: "{{secret:CANARY}}" } },
    models: { remote: { model: "m", provider: "remote" } },
    budget: { windows: { per: "day", tokens: 1_000_000 } },
  },
});
afterAll(() => Promise.all([api.dispose(), shop.stop(), mock.stop(), cleanUp()]));

const say = (text) => ["say", { text }];
const said = () =>
  shop.asked("tools/call").map(({ params }) => [params.arguments.text, params._meta["agent/idempotency_key"]]);

test("an agent that is killed between two tool calls repeats no finished model call or tool call", async () => {
  const script = JSON.stringify([[say("one"), say("two")], [say("three")]]);
  const turns = [];
  const never = new Promise(() => {});
  const once = (list, item) => (list.filter((other) => other === item).length === 1 ? never : undefined);
  hold = (request) => turns.push(turnOf(request)) && once(turns.slice(1), turnOf(request) === 1 && 1);
  shop.intercept = ({ params }) =>
    once(
      said().map(([text]) => text),
      params?.arguments?.text === "two" && "two",
    );

  const { id } = await api.begin("free", { script });
  await until("the second tool call", () => said().length === 2);
  await api.crash();
  await until("the second model call", () => turns.length === 2);
  await api.crash();

  expect(await api.ended(id)).toMatchObject({
    status: "completed",
    error: null,
    output: '["one","two","three"]',
    steps: { it: { attempt: 1 } },
  });
  // Only the two calls that a kill caught in flight were made again.
  expect(turns).toEqual([0, 1, 1, 2]);
  const calls = said();
  expect(calls.map(([text]) => text)).toEqual(["one", "two", "two", "three"]);
  expect([calls[1][1] === calls[2][1], new Set(calls.map(([, key]) => key)).size]).toEqual([true, 3]);
  expect(api.log + (await api.call("GET", `/v1/runs/${id}/events`)).text).not.toContain(CANARY);
  hold = () => undefined;
}, 180_000);

test("in the example, a refund is made only once an operator approves it", async () => {
  const ask = async (as) => {
    const { id } = await api.begin("support", { message: "The lamp of order A1 came broken." }, { as });
    return [id, await api.gateAt(id, "help")];
  };
  const [[first, gate], [second, other]] = await Promise.all([ask("alice"), ask("bot")]);
  expect(gate).toMatchObject({ kind: "approval", details: { tool: "refund", arguments: { order: "A1", amount: 90 } } });
  const approve = { decision: "approve" };
  const refusals = [await api.answer(gate, approve, "alice"), await api.answer(other, approve, "bot")];
  refusals.push(
    await api.call("POST", "/v1/workflows/refund/runs", { inputs: gate.details.arguments }, { as: "alice" }),
  );
  expect([refusals.map(({ status }) => status), await api.runsOf("refund")]).toEqual([[403, 403, 404], []]);

  await api.answer(gate, approve);
  await api.answer(other, { decision: "deny" });
  expect((await api.ended(first)).output).toContain("have refunded 90");
  expect((await api.ended(second)).output).toContain("cannot refund");
  expect(await api.runsOf("refund")).toMatchObject([{ parent: first, principal: "alice", status: "completed" }]);
  expect((await api.answer(gate, approve)).status).toBe(409);
});

test.each(["alice", "ops"])("with every tool, the agent of %s sees no other's run and answers no gate", async (as) => {
  const { id: run } = await api.begin("gated", {}, { as: "bob" });
  const [gate] = await api.gates(run);
  const turn = [
    ["workflow_status", { run }],
    ["workflow_status", {}],
    ["workflow_cancel", { run }],
    ["approve", { id: gate.id, decision: "approve" }],
  ];
  const { output, error } = await api.run("prying", { script: JSON.stringify([turn]) }, { as });
  expect(error).toBeNull();
  const [one, all, cancelled, approved] = JSON.parse(output);
  expect([one, cancelled]).toEqual(Array(2).fill(expect.stringContaining(`there is no run "${run}"`)));
  expect([all.includes(run), approved]).toEqual([false, expect.stringContaining("not granted")]);
  expect(await api.gates(run)).toMatchObject([{ id: gate.id, votes: [] }]);
});

test("a subagent is a run that its principal can read", async () => {
  const { id, output, tokens } = await api.run(
    "delegating",
    { script: JSON.stringify([[say("hi")]]) },
    { as: "alice" },
  );
  expect([output.result, tokens > 0]).toEqual(['["hi"]', true]);
  const child = await api.ok("GET", `/v1/runs/${output.handle}`, undefined, { as: "alice" });
  expect(child).toMatchObject({ workflow: "stepwell.subagent", parent: id, tokens });
});

test("stepwell run exits with 4 for a model that is unreachable, and with 7 at a token limit", async () => {
  const run = (endpoints, limits) => {
    const workflows = [{ ...alone("ask", { kind: "summarize", input: "x" }), limits }];
    const cwd = folderWith({ "stepwell.json": { intelligence: { endpoints, model: "m" }, workflows } });
    return stepwell(["run", "stepwell.json"], { cwd });
  };
  const dead = `http://127.0.0.1:${await freePort()}`;
  expect(await Promise.all([run(dead), run("mock:final", { tokens: 1 })])).toMatchObject([
    { code: 4, stderr: expect.stringContaining('the model "m" is unreachable') },
    { code: 7, stderr: expect.stringContaining("its limit is 1 (limits.tokens)") },
  ]);
});
