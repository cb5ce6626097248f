/** /mcp and `stepwell mcp` of a real server, through the official client and as bare JSON-RPC. */
import { exec } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { afterAll, describe, expect, test } from "vitest";
import { toolOf } from "../../src/language/tools.ts";
import { BUILT_IN_NAMES } from "../../src/protocol/built-ins.ts";
import { JsonSchema } from "../../src/values/json-schema.ts";
import { cleanUp, folderWith, launch, stepwell } from "../support/command.ts";
import { BIN, chain, freePort, serve, tokenOf, until } from "../support/stepwell.ts";
import { connect, MODES, newClient, REFUND_INPUTS, textOf, WORKFLOWS } from "./deployment.ts";

const served = await serve({ workflows: WORKFLOWS });
afterAll(cleanUp);
afterAll(() => served.dispose());

const as = (who, mode = undefined) => connect(served.url, who, mode);
const approve = async (run) => served.answer((await served.gates(run))[0], { decision: "approve" });
const rpc = (method, params = undefined, id = 1) => ({ jsonrpc: "2.0", id, method, params });

async function post(body, options = {}) {
  const reply = await served.call("POST", "/mcp", body, { as: "bot", ...options });
  return { ...reply, json: reply.json ?? JSON.parse(/^data: (.*)/m.exec(reply.text)?.[1] ?? "null") };
}

describe.each(MODES)("with the client's %s negotiation", (mode) => {
  test("a call stops at an approval, a person approves, and the client collects the output", async () => {
    const { client, tools, call } = await as("bot", mode);
    expect(client.getNegotiatedProtocolVersion()).toMatch(mode === "auto" ? /^2026/ : /^2025/);
    expect(tools.find(({ name }) => name === "refund")).toMatchObject({
      description: "Refunds an order.",
      inputSchema: REFUND_INPUTS,
    });

    const asked = await call("refund", { order: "A1", amount: 900 });
    const { run } = asked.structuredContent;
    const [{ id }] = await served.gates(run);
    const gate = { question: "Refund 900?", url: `${served.url}/approvals/${id}` };
    expect(asked.isError).toBeUndefined();
    expect(asked.structuredContent).toEqual({ run, status: "suspended", gate });
    expect(textOf(asked)).toContain(`call workflow.wait with {"run":"${run}"}`);
    expect((await call("workflow.wait", { run, timeout: "20ms" })).structuredContent).toMatchObject({ gate });

    const collecting = call("workflow.wait", { run });
    await approve(run);
    const output = { refunded: 900, by: "ops" };
    expect((await collecting).structuredContent).toEqual({ run, status: "completed", output, error: null });
  });

  test("an output of any type is structured content that the advertised schema admits", async () => {
    const { call } = await as("bot", mode);
    const object = { default: 1, below: { default: 2 }, tag: { $ref: "#" } };
    const bare = [
      ["echo", "hi"],
      ["echo", null],
      ["pair", ["a", 1]],
      ["either", "a"],
    ];
    for (const [name, value] of [["tree", object], ["either", { a: 1 }], ...bare]) {
      const result = await call(name, { value });
      const isWrapped = mode === "legacy" && bare.some(([, other]) => other === value);
      expect(result.structuredContent).toEqual(isWrapped ? { result: value } : value);
      expect(textOf(result)).toBe(typeof value === "string" ? value : JSON.stringify(value));
      expect(result._meta).toMatchObject({ "stepwell/run": expect.any(String), "stepwell/status": "completed" });
    }
  });

  test("the advertised schema still refuses what the workflow's own does", async () => {
    const { tools } = await as("bot", mode);
    const admits = (name, value) =>
      !new JsonSchema(tools.find((t) => t.name === name).outputSchema).mismatch(value, "");
    const sent = (value) => (mode === "legacy" ? { result: value } : value);
    expect(admits("tree", { below: { default: "one" } })).toBe(false);
    expect(admits("tree", { below: { run: "r", status: "running" } })).toBe(false);
    expect(admits("pair", sent([1, 1]))).toBe(false);
    expect(admits("either", { b: 1 })).toBe(false);
  });

  test("over stdio, the same call outlives its approval", async () => {
    const client = newClient(mode);
    const env = { STEPWELL_URL: served.url, STEPWELL_TOKEN: tokenOf("bot") };
    await client.connect(new StdioClientTransport({ command: process.execPath, args: [BIN, "mcp"], env }));
    expect(client.getNegotiatedProtocolVersion()).toMatch(mode === "auto" ? /^2026/ : /^2025/);
    expect((await client.listTools()).tools).toEqual((await as("bot", mode)).tools);
    const asked = await client.callTool({ name: "refund", arguments: { order: "S1", amount: 7 } });
    const { run } = asked.structuredContent;
    await approve(run);
    const collected = await client.callTool({ name: "workflow.wait", arguments: { run } });
    expect(collected.structuredContent.output).toEqual({ refunded: 7, by: "ops" });
    await expect(client.callTool({ name: "payroll" })).rejects.toMatchObject({ code: -32602 });
    await client.close();
  });
});

describe("the list of tools", () => {
  test("every tool is valid, also one with no input schema", async () => {
    const { tools } = await as("ops", "legacy");
    expect(tools.find(({ name }) => name === "echo").inputSchema).toEqual({ type: "object", properties: {} });
    for (const { name, description, inputSchema, outputSchema = inputSchema } of tools) {
      expect(name).toMatch(/^[\w.-]{1,64}$/);
      expect(description).toBeTruthy();
      for (const schema of [inputSchema, outputSchema]) expect(new JsonSchema(schema).source.type).toBe("object");
    }
  });

  test.each(["object", ["object", "null"]])('$ref: "#" in inputs of type %j means the same to a client', (type) => {
    const inputs = new JsonSchema({
      type,
      properties: { n: { $ref: "#/$defs/n" }, next: { $ref: "#" } },
      $defs: { n: { type: "integer" } },
    });
    const shown = new JsonSchema(toolOf({ name: "list", inputs }, { name: "list" }).inputSchema);
    expect(shown.source.type).toBe("object");
    for (const value of [{ next: { n: 1 } }, { next: { next: null } }, { next: { n: "one" } }, { next: 1 }])
      expect(shown.mismatch(value, "v")).toBe(inputs.mismatch(value, "v"));
  });

  test("a tool whose inputs are no object, or go into headers, is refused at load", async () => {
    const schemas = [{ type: "array" }, { properties: { region: { type: "string", "x-mcp-header": "Region" } } }];
    const workflows = schemas.map((schema, at) => ({
      name: `w${at}`,
      ...chain({}, 1, { tool: {}, inputs: { schema } }),
    }));
    const cwd = folderWith({ "stepwell.json": { workflows } });
    const { code, stdout, stderr } = await stepwell(["validate", "stepwell.json"], { cwd });
    expect(code).toBe(2);
    expect(stdout + stderr).toContain("inputs.schema must have type: object");
    expect(stdout + stderr).toContain("x-mcp-header is not supported");
  });

  test("each principal is offered what its role, its grants and the workflow's access admit", async () => {
    const open = ["broken", "echo", "either", "listening", "nested", "pair", "refund", "reports.later", "tree"];
    const offers = async (who, workflows, verbs) =>
      expect((await as(who)).names.sort()).toEqual(
        [...open, ...workflows, ...verbs.map((verb) => `workflow.${verb}`)].sort(),
      );
    const basic = ["run", "status", "list", "wait"];
    await offers("bot", [], basic);
    await offers("trusted", [], [...basic, "cancel", "signal"]);
    await offers("bob", [], [...basic, "cancel", "pause", "resume"]);
    await offers("alice", ["ledger"], [...basic, "cancel", "pause", "resume"]);
    expect(BUILT_IN_NAMES).toHaveLength(11);
    expect((await as("ops")).names).toEqual([...[...open, "ledger", "payroll"].sort(), ...BUILT_IN_NAMES]);
  });
});

describe("a call", () => {
  test("of a run that did not complete is a tool error with the reason", async () => {
    const { call } = await as("bot");
    const failed = await call("broken");
    expect(failed).toMatchObject({ isError: true, structuredContent: { status: "failed" } });
    expect(textOf(failed)).toMatch(/ended as failed: .*the ledger is closed/);

    const again = () => call("refund", { order: "D1", amount: 1 }, { "agent/idempotency_key": "denied" });
    const { run } = (await again()).structuredContent;
    await served.answer((await served.gates(run))[0], { decision: "deny" });
    await served.ended(run);
    expect(await again()).toMatchObject({ isError: true, structuredContent: { run, status: "refused" } });
  });

  test("with bad arguments names the fault to the model, and starts nothing", async () => {
    const { call } = await as("bob");
    const refused = await call("refund", { order: "A1", amount: "much" });
    expect(refused.isError).toBe(true);
    expect(textOf(refused)).toContain("amount must be number");
    expect(textOf(await call("workflow.wait", { id: "x" }))).toContain('requires field "run"');
    expect((await call("workflow.status", { name: "refund" })).structuredContent).toEqual({ runs: [] });
  });

  test("with an idempotency key starts one run for each principal, however often it is sent", async () => {
    const [bot, alice] = await Promise.all([as("bot"), as("alice")]);
    const send = async ({ call }, value) => await call("echo", { value }, { "agent/idempotency_key": "once" });
    const results = [...(await Promise.all([1, 1, 1].map((n) => send(bot, n)))), await send(bot, 2)];
    expect(results.map(textOf)).toEqual(["1", "1", "1", "1"]);
    expect(new Set(results.map(({ _meta }) => _meta["stepwell/run"])).size).toBe(1);
    expect(textOf(await send(alice, 3))).toBe("3");
    await expect(bot.call("echo", {}, { "agent/idempotency_key": {} })).rejects.toThrow("must be text");
  });

  test("returns at the gate of a child run", async () => {
    const { structuredContent } = await (await as("bot")).call("nested");
    expect(structuredContent.gate.question).toBe("Refund 5?");
  });

  test("of an async tool returns at once, also by the name that a provider gives it", async () => {
    const { call } = await as("trusted");
    const { structuredContent } = await call("reports_later");
    const { run } = structuredContent;
    expect(structuredContent).toEqual({ run, status: expect.stringMatching(/running|suspended/) });
    await call("workflow.signal", { name: "go", run });
    expect((await call("workflow.wait", { run })).structuredContent.output).toBe("late");
  });

  test("gives a large output whole, and a 19-digit number with its digits", async () => {
    const value = "é".repeat(100_000);
    expect((await (await as("bot")).call("echo", { value })).structuredContent).toBe(value);
    const line = JSON.stringify(rpc("tools/call", { name: "echo", arguments: { value: 0 } }));
    const { json } = await post(line.replace(":0", ":1234567890123456789"));
    expect(textOf(json.result)).toBe("1234567890123456789");
  });

  test("that its client gives up leaves the run going", async () => {
    const { client, call } = await as("alice");
    const stop = new AbortController();
    const calling = client.callTool({ name: "listening" }, { signal: stop.signal }).catch(() => "gave up");
    const { id } = await until("the run", async () => (await served.runsOf("listening"))[0]);
    stop.abort();
    expect(await calling).toBe("gave up");
    await served.ok("POST", "/v1/signals", { name: "go", run: id, payload: "heard" });
    expect((await call("workflow.wait", { run: id })).structuredContent.output).toBe("heard");
  });
});

test("an operator defines, runs, pauses, resumes, cancels and deletes a workflow with the built-in tools", async () => {
  const { call } = await as("ops");
  const use = async (verb, args) => {
    const result = await call(`workflow.${verb}`, args);
    expect(result.isError, textOf(result)).toBeUndefined();
    return result.structuredContent;
  };
  const name = "made";
  expect(await use("create", { definition: { name, ...chain({}, 1) } })).toMatchObject({ name, armed: true });
  expect(await use("run", { name, wait: true })).toMatchObject({ status: "completed", output: 1 });
  await use("update", { name, definition: chain({ nap: { kind: "sleep", duration: "1h" } }) });
  expect((await use("list")).workflows.map((workflow) => workflow.name)).toContain(name);
  const { run } = await use("run", { name });
  await use("pause", { run });
  await served.reaches(run, "paused");
  await use("resume", { run });
  await served.reaches(run, "suspended");
  expect(await use("cancel", { run, reason: "enough" })).toEqual({ ok: true, status: "cancelled" });
  expect((await use("status", { run })).runs).toMatchObject([{ run, status: "cancelled" }]);
  await use("delete", { name });
  expect(textOf(await call("workflow.run", { name }))).toBe('there is no workflow "made"');
  expect(textOf(await call("workflow.delete", { name: "refund" }))).toContain("defined by the configuration");
});

describe("an agent", () => {
  test("cannot call a tool that it was not granted, nor tell it from an unknown one", async () => {
    const { call } = await as("bot");
    for (const name of ["payroll", "ledger", "plain", "nothing", "workflow.create", "workflow_cancel"]) {
      const message = expect.stringContaining(`tool "${name}" is unknown, disabled or not granted to agent`);
      await expect(call(name)).rejects.toMatchObject({ code: -32602, message });
    }
    for (const name of ["payroll", "plain"])
      expect(textOf(await call("workflow.run", { name }))).toBe(`there is no workflow "${name}"`);
    expect(textOf(await call("workflow.list"))).not.toMatch(/payroll|plain|ledger/);
    expect(await served.runsOf("payroll")).toEqual([]);
  });

  test("cannot see or touch another's run", async () => {
    const { id: run } = await served.begin("refund", { order: "P1", amount: 1 }, { as: "alice" });
    const { call } = await as("trusted");
    for (const [verb, more] of [["status"], ["wait"], ["cancel"], ["signal", { name: "go" }]]) {
      const result = await call(`workflow.${verb}`, { run, ...more });
      expect(result.isError).toBe(true);
      expect(textOf(result)).toContain(`there is no run "${run}"`);
    }
    expect(textOf(await call("workflow.status"))).not.toContain(run);
    await served.reaches(run, "suspended");
  });

  test("cannot answer its own run's gate, and no tool of an operator does either", async () => {
    const [agent, operator] = await Promise.all([as("trusted"), as("ops")]);
    const { run } = (await agent.call("refund", { order: "G1", amount: 1 })).structuredContent;
    const [gate] = await served.gates(run);
    const payload = { decision: "approve", approved: true };
    for (const { call } of [agent, operator])
      for (const name of ["signoff", gate.id]) await call("workflow.signal", { name, run, payload });
    await operator.call("workflow.resume", { run });
    expect((await served.answer(gate, { decision: "approve" }, "trusted")).status).toBe(403);
    expect(await served.gates(run)).toMatchObject([{ id: gate.id, votes: [] }]);
  });
});

describe("bare JSON-RPC", () => {
  test("needs no session and no initialize", async () => {
    const { status, headers, json } = await post(rpc("tools/call", { name: "echo", arguments: { value: { a: 1 } } }));
    expect([status, headers.get("mcp-session-id"), json.result.structuredContent]).toEqual([200, null, { a: 1 }]);
    expect((await post({ jsonrpc: "2.0", method: "notifications/initialized" })).status).toBe(202);
    expect((await served.call("GET", "/mcp")).status).toBe(405);
  });

  test("works with curl, as the docs write it", async () => {
    const [command] = /^curl [^`]*/m.exec(readFileSync("docs/mcp.md", "utf8"));
    const env = { ...process.env, HELPDESK_TOKEN: tokenOf("bot") };
    const { stdout } = await promisify(exec)(command.replace("http://127.0.0.1:7410", served.url), { env });
    expect(stdout).toContain('"name":"refund"');
  });

  test.each([
    ["broken JSON", '{"jsonrpc": "2.0", ', 400, -32700],
    ["no body", "", 400, -32700],
    ["bytes that are not UTF-8", new Uint8Array([0xff, 0xfe]), 400, -32700],
    ["JSON that is nested too deep", "[".repeat(5000) + "]".repeat(5000), 400, -32700],
    ["null", "null", 400, -32600],
    ["an empty batch", [], 400, -32600],
    ["no version", { id: 1, method: "ping" }, 400, -32600],
    ["an unknown method", rpc("tools/dance"), 200, -32601],
    ["a call with no name", rpc("tools/call", {}), 200, -32602],
    ["arguments that are a list", rpc("tools/call", { name: "echo", arguments: [] }), 200, -32602],
    ["an invented cursor", rpc("tools/list", { cursor: "2" }), 200, -32602],
    ["a body over the limit", " ".repeat(9 * 2 ** 20), 413, -32000],
  ])("with %s is a protocol error", async (_, body, status, code) => {
    expect(await post(body)).toMatchObject({ status, json: { jsonrpc: "2.0", error: { code } } });
  });

  test("is refused without a valid token, as a form, and from another site's page", async () => {
    const ping = (options) => post(rpc("ping"), options);
    const anonymous = await ping({ as: null });
    expect([anonymous.status, anonymous.headers.get("www-authenticate")]).toEqual([401, "Bearer"]);
    expect((await ping({ as: "nobody" })).json.error.message).toBe("the token is not valid");
    expect((await ping({ headers: { "content-type": "application/x-www-form-urlencoded" } })).status).toBe(415);
    expect((await ping({ headers: { origin: "https://other.example" } })).status).toBe(403);
    expect((await ping({ headers: { origin: served.url } })).json.result).toEqual({});
  });
});

describe("stepwell mcp", () => {
  const env = { STEPWELL_URL: served.url, STEPWELL_TOKEN: tokenOf("bot") };
  const answersIn = (stdout) => stdout.trim().split("\n").map(JSON.parse);

  test("answers each line that is piped in, a bad one too, before it ends", async () => {
    const call = JSON.stringify(rpc("tools/call", { name: "echo", arguments: { value: 0 } }, 7));
    const stdin = `\uFEFF${call.replace(":0", ":1234567890123456789")}\r\n\r\nhello\r\n{"id": 1}`;
    const { code, stdout, stderr } = await stepwell(["mcp"], { env, stdin });
    expect([code, stderr]).toEqual([0, ""]);
    expect(answersIn(stdout)).toMatchObject([
      { id: null, error: { code: -32700 } },
      { id: null, error: { code: -32600 } },
      { id: 7, result: { content: [{ text: "1234567890123456789" }] } },
    ]);
  });

  test("says why, when the token is wrong or the gateway is away", async () => {
    const stdin = JSON.stringify(rpc("ping"));
    const failure = async (more) => answersIn((await stepwell(["mcp"], { env: { ...env, ...more }, stdin })).stdout);
    expect(await failure({ STEPWELL_TOKEN: "wrong" })).toMatchObject([
      { id: 1, error: { message: "the token is not valid" } },
    ]);
    const [{ error }] = await failure({ STEPWELL_URL: `http://127.0.0.1:${await freePort()}` });
    expect(error.message).toMatch(/^cannot reach http.*ECONNREFUSED/);
  });

  test("tells a waiting call its run as the gateway stops, and serves on after the restart", async () => {
    const relay = launch(["mcp"], { env });
    const send = (id, name, args) =>
      relay.type(`${JSON.stringify(rpc("tools/call", { name, arguments: args }, id))}\n`);
    const answer = async (id) => JSON.parse((await relay.prints(new RegExp(`^.*"id":${id}[,}].*\n`, "m")))[0]).result;
    send(1, "listening", {});
    const isOurs = ({ principal }) => principal === "bot";
    const { id: run } = await until("the run", async () => (await served.runsOf("listening")).find(isOurs));
    expect(await served.kill("SIGTERM")).toBe(0);
    expect((await answer(1)).structuredContent).toMatchObject({ run });

    await served.start();
    await served.ok("POST", "/v1/signals", { name: "go", run, payload: "after" });
    send(2, "workflow.wait", { run });
    expect((await answer(2)).structuredContent.output).toBe("after");
  });
});
