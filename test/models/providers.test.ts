import { mkdtempSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test, vi } from "vitest";
import { configSchema } from "../../src/config/schema.ts";
import { perform } from "../../src/outbound/perform.ts";
import { freePort } from "../support/stepwell.ts";
import { around } from "../support/virtual.ts";
import { DIALECTS, faultsOf, json, MOCKED, playStep, startMock } from "./deployment.ts";

const mock = startMock();
const KEY = "sk-canary-0123456789";
vi.stubEnv("MODEL_KEY", KEY);

const HELLO = { type: "model", role: "turn", system: "Be brief.", messages: [{ role: "user", content: "hello" }] };
const ask = (intelligence, call = {}, directory = ".") =>
  perform({ call: { ...HELLO, ...call }, timeoutMs: 20_000 }, { ...configSchema.parse({ intelligence }), directory });
const failing = (status, more = {}) => ({ error: { message: `no ${KEY}` }, status, ...more });

/** For what the mock does not show or cannot say: the bytes of a request, and a reply in no dialect. */
const raw = { requests: [], reply: "", url: "" };
const server = createServer(async (request, response) => {
  const body = JSON.parse(Buffer.concat(await request.toArray()).toString());
  raw.requests.push({ url: request.url, headers: request.headers, body });
  if (raw.reply !== null) response.end(raw.reply);
});
await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
raw.url = `http://127.0.0.1:${server.address().port}`;
afterAll(() => server.close().closeAllConnections());

describe.each(DIALECTS)("in the %s dialect", (dialect) => {
  const provider = (more = {}) => ({
    endpoints: mock.url,
    dialect,
    token: "{{secret:MODEL_KEY}}",
    model: "m1",
    ...more,
  });

  test("a call declares tools, runs none, and carries their results back", async () => {
    const tools = [{ name: "orders.find", description: "Finds one", inputSchema: { type: "object" } }];
    mock.says({ toolCalls: [{ id: "c1", name: "orders_find", arguments: '{"id":7}' }] }, "found");
    const { value: first } = await ask(provider(), { tools });
    expect(first).toMatchObject({ tokens: 100, turn: { uses: [{ id: "c1", name: "orders_find", args: { id: 7 } }] } });
    const result = { role: "tool", id: "c1", name: "orders_find", content: "gone", isError: true };
    const { value: second } = await ask(provider(), { tools, messages: [...HELLO.messages, first.turn, result] });
    expect(second).toMatchObject({ model: "m1", turn: { content: "found" } });
    expect(mock.asked()[1]).toMatchObject({
      model: "m1",
      tools: [{ function: { name: "orders_find", description: "Finds one" } }],
      messages: [
        { role: "system", content: "Be brief." },
        { role: "user", content: "hello" },
        { role: "assistant", tool_calls: [{ id: "c1" }] },
        { role: "tool", tool_call_id: "c1", content: "ERROR: gone" },
      ],
    });
  });

  test("a 429 is retried no sooner than its Retry-After, and a 5xx too", async () => {
    mock.says(failing(429, { retryAfter: 1 }), failing(503), "at last");
    expect((await ask(provider())).value.turn.content).toBe("at last");
    const [first, second] = mock.getRequests();
    expect(second.timestamp - first.timestamp).toBeGreaterThanOrEqual(990);
  });

  test("a 401 is sent once, whatever the step's retry or the fallback, and its error holds no key", async () => {
    mock.says(failing(401));
    const intelligence = provider({ models: { m1: { model: "m1", fallback: "m2" } } });
    const { error, cause } = await playStep({ intelligence }, "{kind: summarize, input: x, retry: {max: 3}}");
    expect(error).toContain('the provider of the model "m1" refused the credential: HTTP status 401: no ***');
    expect([cause, mock.asked().length]).toEqual(["model", 1]);
  });

  test("a long Retry-After is waited out by the step's retry, durably", async () => {
    mock.says(failing(429, { retryAfter: 3600 }), "short");
    const { output, elapsedMs } = await playStep(
      { intelligence: provider() },
      "{kind: summarize, input: x, retry: {max: 1}}",
    );
    expect([output, elapsedMs]).toEqual([{ summary: "short" }, 3_600_000]);
  });

  test.each(["<html>proxy</html>", "{}", ""])("the reply %j is a clear error", async (reply) => {
    raw.reply = reply;
    expect((await ask(provider({ endpoints: raw.url }))).error).toContain(`"m1" is not in the ${dialect} dialect`);
  });

  test("the key travels in the dialect's header, and the effort in its field", async () => {
    const models = { deep: { model: "m9", kind: "reasoning", reasoning: { effort: "low" } } };
    await ask(provider({ endpoints: raw.url, models, headers: { "X-Org": 7 } }), { model: "deep", effort: "high" });
    expect(raw.requests.at(-1)).toMatchObject(
      dialect === "openai"
        ? { headers: { authorization: `Bearer ${KEY}`, "x-org": "7" }, body: { model: "m9", reasoning_effort: "high" } }
        : {
            headers: { "x-api-key": KEY, "anthropic-version": "2023-06-01", "x-org": "7" },
            body: { model: "m9", thinking: { type: "adaptive" }, output_config: { effort: "high" } },
          },
    );
    await ask({ endpoints: raw.url, dialect, model: "m1" });
    expect(json(raw.requests.at(-1).headers)).not.toMatch(/authorization|x-api-key/);
  });
});

test("a 19-digit id in a tool's arguments keeps its digits", async () => {
  mock.says({ toolCalls: [{ name: "find", arguments: '{"id":1234567890123456789}' }] });
  const tools = [{ name: "find", inputSchema: { type: "object" } }];
  const { value } = await ask({ endpoints: mock.url, model: "m" }, { tools });
  expect(value.turn.uses[0].args).toEqual({ id: "1234567890123456789" });
});

test("signed reasoning goes back to the model that wrote it, and to no other", async () => {
  const content = [
    { type: "thinking", thinking: "hm", signature: "sig" },
    { type: "tool_use", id: "c1", name: "find", input: {} },
  ];
  raw.reply = json({ type: "message", content, stop_reason: "tool_use", usage: { input_tokens: 1, output_tokens: 1 } });
  const provider = { endpoints: raw.url, dialect: "anthropic", model: "m1" };
  const tools = [{ name: "find", inputSchema: { type: "object" } }];
  const { turn } = (await ask(provider, { tools })).value;
  const messages = [...HELLO.messages, turn, { role: "tool", id: "c1", name: "find", content: "x" }];
  await ask(provider, { tools, messages });
  await ask(provider, { tools, messages, model: "m2" });
  expect(raw.requests.slice(-2).map(({ body }) => body.messages[1].content)).toEqual([content, content.slice(1)]);
});

test.each([
  ["openai", "", "/v1/chat/completions"],
  ["openai", "/v1/", "/v1/chat/completions"],
  ["openai", "/v1beta/openai", "/v1beta/openai/chat/completions"],
  ["openai", "/d/x/chat/completions?api-version=1", "/d/x/chat/completions?api-version=1"],
  ["anthropic", "/", "/v1/messages"],
  ["anthropic", "/v1", "/v1/messages"],
  ["anthropic", "/proxy", "/proxy/v1/messages"],
  ["anthropic", "/v1/messages", "/v1/messages"],
  ["decisions", "", "/v1/decisions"],
  ["decisions", "/api/alpha/decisions", "/api/alpha/decisions"],
])("a %s endpoint that ends in %j is called at %s", async (dialect, path, called) => {
  raw.reply = "";
  await ask({ endpoints: raw.url + path, dialect, model: "m" }, { questions: {} });
  expect(raw.requests.at(-1).url).toBe(called);
});

test("a dead endpoint and one that hangs give way to the next, and a dead model to its fallback", async () => {
  const dead = `http://127.0.0.1:${await freePort()}`;
  raw.reply = null;
  mock.says("here");
  const { value } = await ask({
    endpoints: mock.url,
    providers: { down: { endpoints: `${dead}, ${raw.url}`, timeout: "100ms" } },
    models: { first: { model: "a", provider: "down", fallback: "second" }, second: { model: "b", fallback: "first" } },
    model: "first",
  });
  expect(value).toMatchObject({ model: "b", turn: { content: "here" } });
});

test("an unreachable model is the run's cause, from inside a body too", async () => {
  const intelligence = { endpoints: `http://127.0.0.1:${await freePort()}`, model: "m" };
  const step = "{kind: foreach, over: [1], body: {steps: {ask: {kind: think, prompt: x}}}}";
  expect(await playStep({ intelligence }, step)).toMatchObject({
    cause: "model",
    error: expect.stringContaining('the model "m" is unreachable: connect ECONNREFUSED'),
  });
});

test("the mocks answer offline, and a bad playbook is named", async () => {
  expect((await playStep(MOCKED, "{kind: summarize, input: x}")).output).toEqual({ summary: "mock-llm done" });
  const directory = mkdtempSync(join(tmpdir(), "stepwell-playbook-"));
  writeFileSync(
    join(directory, "good.json"),
    `\uFEFF${json({ turns: [{ content: "not yet" }, { content: { a: 1 } }] })}`,
  );
  writeFileSync(join(directory, "bad.json"), json({ turn: [] }));
  const think = (file) =>
    playStep({ intelligence: { endpoints: `mock:file:${file}` } }, "{kind: think, prompt: x}", {}, { directory });
  expect((await think("good.json")).output).toEqual({ a: 1 });
  expect((await think("bad.json")).error).toMatch(/the playbook bad.json cannot be used: .*did you mean "turns"/);
});

const URL = "https://models.test";
const DECIDER = {
  providers: { d: { endpoints: URL, dialect: "decisions" } },
  models: { jev: { model: "j", provider: "d", kind: "decision" } },
};

test.each([
  [{ endpoints: "models.test" }, "must be an http or https URL"],
  [{ endpoints: URL, dialect: "bedrock" }, 'must be "openai" or "anthropic" or "decisions"'],
  [{ ...DECIDER, models: { a: { model: "a", provider: "dd" } } }, 'there is no provider "dd"; did you mean "d"?'],
  [{ endpoints: URL, models: { a: { model: "a", kind: "decision" } } }, "go together"],
  [{ ...DECIDER, roles: { think: "jev" } }, 'intelligence.roles.think: "jev" is a decision model'],
  [{ model: "m" }, 'no endpoint for the model "m"'],
  [{ endpoints: URL, model: "a", roles: { turn: "b" } }, "the same setting as roles.turn"],
  [{ endpoints: URL, budget: { on_exhausted: "degrade" } }, "degrade needs degrade: {model}"],
  [{ endpoints: URL, budget: { windows: { per: "hour", tokens: 1, reset: "06:00Z" } } }, "only a day or a week"],
])("the configuration %j is refused", (intelligence, cause) =>
  expect(faultsOf({ intelligence })).toEqual([expect.stringContaining(cause)]),
);

test.each([
  [{}, "kind: think, prompt: x", "the configuration names no model"],
  [DECIDER, "kind: think, prompt: x, model: jev", "is a decision model, and this needs one that writes"],
  [DECIDER, "kind: decide, state: x, questions: {a: {noul: b}}, model: jevv", 'did you mean "jev"?'],
  [{ endpoints: URL, model: "m" }, "kind: think, prompt: x, effort: high", "effort needs a model of kind: reasoning"],
  [{ endpoints: URL, model: "m" }, "kind: think, prompt: x, skills: tone", 'the configuration has no skill "tone"'],
  [{}, "kind: noop, budget: 5", "budget is only for a model step"],
])("under %j, the step {%s} is refused", (intelligence, step, cause) =>
  expect(faultsOf({ intelligence, workflows: [around(`{${step}}`)] })).toEqual([expect.stringContaining(cause)]),
);
