/** Every route, MCP tool and A2A op against every role. One that has no row fails a test here. */
import { randomUUID } from "node:crypto";
import { afterAll, expect, test } from "vitest";
import { BUILT_IN_NAMES } from "../../src/protocol/built-ins.ts";
import { BUILT_IN_OPS } from "../../src/protocol/tasks.ts";
import { command, EXTENSION } from "../a2a/agents.ts";
import { Remote } from "../support/remote.ts";
import { chain, serve, tokenOf } from "../support/stepwell.ts";
import { expectProblem } from "./replies.ts";
import { fits, registeredRoutes } from "./routes.ts";

const done = { kind: "finish", depends_on: "boot" };
const workflows = [
  { name: "open", ...chain({}, "{{ inputs }}", { tool: { grant: { user: true, agent: true } } }) },
  {
    name: "gated",
    ...chain({ ask: { kind: "approval", question: "Go on?" } }, null, { concurrency: { max_runs: "unlimited" } }),
  },
  { name: "finance", ...chain({}, null, { access: { labels: { team: "finance" } }, tool: { grant: { user: true } } }) },
  { name: "agents", ...chain({}, null, { access: { roles: "agent", ids: ["bot", "bob"] } }) },
  { name: "failing", ...chain({ boom: { kind: "fail", message: "no" } }) },
  { name: "boot", steps: { boot: { kind: "once" }, done } },
];
const remote = await Remote.start();
const api = await serve({
  workflows,
  streams: { orders: {} },
  limits: { inline_max_bytes: 64 },
  connectors: { chat: { base_url: remote.url } },
  a2a: { push: { allow_private: true } },
});
afterAll(() => Promise.all([api.dispose(), remote.close()]));

/** What a placeholder stands for, made afresh for a run that `as` starts. */
const MAKE = {
  run: async (as) => (await api.run("open", {}, { as })).id,
  waiting: async (as) => (await api.begin("gated", {}, { as })).id,
  paused: async (as) => (await api.ok("POST", `/v1/runs/${await MAKE.waiting(as)}/pause`)).id,
  failed: async (as) => (await api.run("failing", {}, { as })).id,
  watched: async (as) => {
    const taskId = await MAKE.waiting(as);
    await overA2a("CreateTaskPushNotificationConfig", { taskId, id: "hook", url: remote.url }, as);
    return taskId;
  },
  gated: async (as) => (await api.gates(await MAKE.waiting(as)))[0].run,
  gate: async (as) => (await api.gates(await MAKE.waiting(as)))[0].id,
  artifact: async (as) => (await api.run("open", { text: "x".repeat(5000) }, { as })).output.$artifact,
  runtime: async () => (await api.define("runtime", chain({}))).name,
};

const APPROVE = { decision: "approve" };
const DOCUMENT = { name: "runtime", ...chain({}) };
/** An operator, a user with the label `team: finance`, one without, an agent, and an agent with grants. */
const CALLERS = ["ops", "alice", "bob", "bot", "trusted"];
const OK = "2xx";

const ALL = [OK, OK, OK, OK, OK];
const OPERATOR = [OK, 403, 403, 403, 403];

/**
 * What each caller gets for a request. In it, `{own …}` is the caller's and `{alice's …}` is hers. A stranger sends it
 * first, and must get 401.
 */
async function outcomesOf(request, send) {
  const text = JSON.stringify(request);
  const [placeholder = "", whose, thing] = /\{(own|alice)\S* (\w+)\}/.exec(text) ?? [];
  const ids = await Promise.all(CALLERS.map((as) => (thing ? MAKE[thing](whose === "own" ? as : whose) : "")));
  const filled = ids.map((id) => JSON.parse(text.replace(placeholder, id)));
  expect(await send(filled[0], null)).toBe(401);
  return Promise.all(CALLERS.map((as, at) => send(filled[at], as)));
}

const ROUTES = [
  ["GET /v1/session", ALL],
  ["POST /v1/session", ALL],
  ["DELETE /v1/session", ALL],
  ["GET /v1/workflows", ALL],
  ["GET /v1/runs", ALL],
  ["GET /v1/approvals", ALL],
  ["GET /v1/deployment", ALL],
  ["POST /v1/deployment/pause", OPERATOR],
  ["POST /v1/deployment/resume", OPERATOR],
  ["GET /v1/audit", OPERATOR],
  ["GET /metrics", OPERATOR],
  ["GET /v1/kinds", OPERATOR],
  ["GET /v1/palette", OPERATOR],
  ["GET /v1/connectors", OPERATOR],
  ["GET /v1/connectors/chat/actions", OPERATOR],
  // This deployment has no MCP server and no model, which only an operator learns.
  ["GET /v1/mcp-servers/none/actions", [404, 403, 403, 403, 403]],
  ["POST /v1/builds", [409, 403, 403, 403, 403], { description: "Greet" }],
  ["GET /v1/builds/none", [404, 403, 403, 403, 403]],
  ["GET /v1/builds", OPERATOR],
  ["GET /v1/workflows/open/text", OPERATOR],
  ["POST /v1/runs/{own waiting}/pause", [OK, OK, OK, 403, 403]],
  ["POST /v1/runs/{alice's waiting}/pause", [OK, OK, 404, 404, 404]],
  ["POST /v1/runs/{own paused}/resume", [OK, OK, OK, 403, 403]],
  ["POST /v1/runs/{alice's paused}/resume", [OK, OK, 404, 404, 404]],
  ["POST /v1/runs/{own failed}/retry", [OK, OK, OK, 403, 403]],
  ["POST /v1/runs/{alice's failed}/retry", [OK, OK, 404, 404, 404]],
  ["GET /v1/workflows/open", ALL],
  ["GET /v1/workflows/finance", [OK, OK, 404, 404, 404]],
  ["GET /v1/workflows/agents", [OK, 404, 404, OK, 404]],
  ["POST /v1/workflows/open/runs", ALL],
  ["POST /v1/workflows/finance/runs", [OK, OK, 404, 404, 404]],
  ["POST /v1/workflows/agents/runs", [OK, 404, 404, OK, 404]],
  ["POST /v1/workflows/boot/runs", OPERATOR],
  ["PUT /v1/workflows/runtime", OPERATOR, DOCUMENT],
  ["DELETE /v1/workflows/{own runtime}", OPERATOR],
  ["POST /v1/workflows/open/disarm", OPERATOR],
  ["POST /v1/workflows/open/arm", OPERATOR],
  ["POST /v1/validate", OPERATOR, DOCUMENT],
  ["GET /v1/runs/{own run}", ALL],
  ["GET /v1/runs/{alice's run}", [OK, OK, 404, 404, 404]],
  ["GET /v1/runs/{alice's run}/definition", [OK, OK, 404, 404, 404]],
  ["GET /v1/runs/{alice's run}/steps", [OK, OK, 404, 404, 404]],
  ["GET /v1/runs/{alice's run}/events", [OK, OK, 404, 404, 404]],
  ["GET /v1/artifacts/{own artifact}", ALL],
  ["GET /v1/artifacts/{alice's artifact}", [OK, OK, 404, 404, 404]],
  ["POST /v1/streams/orders/events", [OK, 403, 403, 403, OK], { subject: "a" }],
  ["POST /v1/runs/{own waiting}/cancel", [OK, OK, OK, 403, OK]],
  ["POST /v1/runs/{alice's waiting}/cancel", [OK, OK, 404, 404, 404]],
  ["POST /v1/signals", [OK, 403, 403, 403, OK], { name: "go" }],
  ["GET /v1/approvals/{own gate}", ALL],
  ["GET /v1/approvals/{alice's gate}", [OK, OK, 404, 404, 404]],
  ["POST /v1/approvals/{own gate}", [OK, OK, OK, 403, 403], APPROVE],
  ["POST /v1/approvals/{alice's gate}", [OK, OK, 404, 403, 403], APPROVE],
];

test.each(ROUTES)("%s answers the five callers %j", async (route, statuses, body = undefined) => {
  const outcomes = await outcomesOf(route, async (request, as) => {
    const [method, path] = request.split(" ");
    const { status } = await api.call(method, path, body, { as });
    return status < 300 ? OK : status;
  });
  expect(outcomes).toEqual(statuses);
});

/** What a stranger gets from the routes that have no roles, or whose roles are in the tables below. */
const BY_STRANGER = [
  ...["/healthz", "/readyz", "/openapi.json", "/.well-known/agent-card.json", "/console/oidc"].map((path) => [
    `GET ${path}`,
    200,
  ]),
  ...["/approvals", "/runs", "/workflows"]
    .flatMap((page) => [`GET ${page}`, `GET ${page}/x`])
    .map((page) => [page, 200]),
  ["GET /", 200],
  ["GET /console/assets/gone.js", 404],
  ["GET /console/oidc/begin", 404],
  ["GET /console/oidc/callback", 404],
  ...["POST", "GET", "DELETE"].flatMap((method) => [`${method} /mcp`, `${method} /mcp/`]).map((route) => [route, 401]),
  ["POST /a2a", 401],
  ["POST /a2a/", 401],
];

test.each(BY_STRANGER)("%s answers a stranger %i", async (route, status) =>
  expect((await api.call(...route.split(" "), undefined, { as: null })).status).toBe(status),
);

/** The HTTP status if that is 401, and otherwise the first JSON-RPC reply. */
async function rpc(path, method, params, as) {
  const headers = { accept: "application/json, text/event-stream", "a2a-extensions": EXTENSION };
  const { status, json, text } = await api.call(
    "POST",
    path,
    { jsonrpc: "2.0", id: 1, method, params },
    { as, headers },
  );
  return status === 401 ? status : (json ?? JSON.parse(/^data: (.*)/m.exec(text)[1]));
}

/** The tool is not offered. */
const NONE = "none";

async function overMcp([name, args], as) {
  const reply = await rpc("/mcp", "tools/call", { name, arguments: args }, as);
  if (reply === 401) return reply;
  if (reply.error) return /not granted to/.test(reply.error.message) ? NONE : reply.error.message;
  if (!reply.result.isError) return OK;
  const [{ text }] = reply.result.content;
  return /^there is no/.test(text) ? 404 : /^only an operator/.test(text) ? 403 : text;
}

const TOOLS = [
  ["open", {}, ALL],
  ["finance", {}, [OK, OK, NONE, NONE, NONE]],
  ["workflow.list", {}, ALL],
  ["workflow.run", { name: "open" }, ALL],
  ["workflow.run", { name: "finance" }, [OK, OK, 404, 404, 404]],
  ["workflow.status", { run: "{own run}" }, ALL],
  ["workflow.status", { run: "{alice's run}" }, [OK, OK, 404, 404, 404]],
  ["workflow.wait", { run: "{own run}" }, ALL],
  ["workflow.wait", { run: "{alice's run}" }, [OK, OK, 404, 404, 404]],
  ["workflow.cancel", { run: "{own waiting}" }, [OK, OK, OK, NONE, OK]],
  ["workflow.cancel", { run: "{alice's waiting}" }, [OK, OK, 404, NONE, 404]],
  ["workflow.signal", { name: "go" }, [OK, NONE, NONE, NONE, OK]],
  ["workflow.signal", { name: "go", run: "{alice's waiting}" }, [OK, NONE, NONE, NONE, 404]],
  ["workflow.pause", { run: "{alice's waiting}" }, [OK, OK, 404, NONE, NONE]],
  ["workflow.resume", { run: "{alice's paused}" }, [OK, OK, 404, NONE, NONE]],
  ["workflow.pause", { name: "open" }, [OK, 403, 403, NONE, NONE]],
  ["workflow.resume", { name: "open" }, [OK, 403, 403, NONE, NONE]],
  ["workflow.create", { definition: { ...DOCUMENT, name: "made" } }, [OK, NONE, NONE, NONE, NONE]],
  ["workflow.update", { name: "{own runtime}", definition: DOCUMENT }, [OK, NONE, NONE, NONE, NONE]],
  ["workflow.delete", { name: "made" }, [OK, NONE, NONE, NONE, NONE]],
];

test.each(TOOLS)("the MCP tool %s with %j answers the five callers %j", async (name, args, outcomes) =>
  expect(await outcomesOf([name, args], overMcp)).toEqual(outcomes),
);

const STATUS_OF_CODE = { "-32001": 404, "-31403": 403, "-32004": 409 };

async function overA2a(method, params, as) {
  const message = params.message && { messageId: randomUUID(), role: "ROLE_USER", ...params.message };
  const reply = await rpc("/a2a", method, { ...params, message }, as);
  if (reply === 401) return reply;
  return reply.error ? (STATUS_OF_CODE[reply.error.code] ?? reply.error.message) : OK;
}

const OPS = [
  ["status", {}, ALL],
  ["workflow.run", { workflow: "open" }, ALL],
  ["workflow.run", { workflow: "boot" }, OPERATOR],
  ["workflow.status", { run: "{own run}" }, ALL],
  ["workflow.status", { run: "{alice's run}" }, [OK, OK, 404, 404, 404]],
  ["run.get", { run: "{own run}" }, ALL],
  ["run.get", { run: "{alice's run}" }, [OK, OK, 404, 404, 404]],
  ["workflow.cancel", { run: "{own waiting}" }, [OK, OK, OK, 403, OK]],
  ["workflow.cancel", { run: "{alice's waiting}" }, [OK, OK, 404, 403, 404]],
  ["workflow.signal", { name: "go" }, [OK, 403, 403, 403, OK]],
  ["admin.pause", {}, OPERATOR],
  ["admin.resume", {}, OPERATOR],
  ["admin.cancel", { run: "{own waiting}" }, OPERATOR],
];

test.each(OPS)("the A2A op %s with %j answers the five callers %j", async (op, args, outcomes) =>
  expect(await outcomesOf({ message: command(op, args) }, (params, as) => overA2a("SendMessage", params, as))).toEqual(
    outcomes,
  ),
);

const METHODS = [
  ["GetExtendedAgentCard", {}, ALL],
  ["ListTasks", {}, ALL],
  ["SendMessage", { message: { taskId: "{own gated}", parts: [{ data: APPROVE }] } }, [OK, OK, OK, 403, 403]],
  ["SendStreamingMessage", { message: command("workflow.run", { workflow: "boot" }) }, OPERATOR],
  ["GetTask", { id: "{alice's run}" }, [OK, OK, 404, 404, 404]],
  // Those who may see it are told that it has ended.
  ["SubscribeToTask", { id: "{alice's run}" }, [409, 409, 404, 404, 404]],
  ["CancelTask", { id: "{own waiting}" }, [OK, OK, OK, 403, OK]],
  ["CancelTask", { id: "{alice's waiting}" }, [OK, OK, 404, 404, 404]],
  ["CreateTaskPushNotificationConfig", { taskId: "{alice's waiting}", url: remote.url }, [OK, OK, 404, 404, 404]],
  // A target is its owner's alone.
  ["GetTaskPushNotificationConfig", { taskId: "{alice's watched}", id: "hook" }, [404, OK, 404, 404, 404]],
  ["ListTaskPushNotificationConfigs", { taskId: "{alice's run}" }, [OK, OK, 404, 404, 404]],
  ["DeleteTaskPushNotificationConfig", { taskId: "{alice's watched}", id: "hook" }, [OK, OK, 404, 404, 404]],
];

test.each(METHODS)("the A2A method %s with %j answers the five callers %j", async (method, params, outcomes) =>
  expect(await outcomesOf(params, (filled, as) => overA2a(method, filled, as))).toEqual(outcomes),
);

test("every route, built-in tool and op has a row", async () => {
  const lacking = (names, rows, matches = Object.is) =>
    names.filter((name) => !rows.some(([row]) => matches(name, row)));
  const routes = await registeredRoutes();
  expect(lacking(routes, [...ROUTES, ...BY_STRANGER], fits), "routes without a row in this file").toEqual([]);
  expect(lacking(routes, ROUTES, fits), "the search finds a hidden route").toContain("POST /a2a");
  expect(lacking(BUILT_IN_NAMES, TOOLS)).toEqual([]);
  expect(lacking(BUILT_IN_OPS, OPS)).toEqual([]);
});

const list = async (what, as) =>
  (await api.ok("GET", `/v1/${what}${what === "workflows" ? "" : "?limit=1000"}`, undefined, { as }))[what];

test.each([
  ["ops", ["agents", "boot", "failing", "finance", "gated", "open"]],
  ["alice", ["boot", "failing", "finance", "gated", "open"]],
  ["bob", ["boot", "failing", "gated", "open"]],
  ["bot", ["agents", "boot", "failing", "gated", "open"]],
])("%s is shown the workflows %j", async (as, names) =>
  expect((await list("workflows", as)).map(({ name }) => name).filter((name) => name !== "runtime")).toEqual(names),
);

test("listings hold only the caller's own runs and gates, unless that is an operator", async () => {
  const gates = await Promise.all(["alice", "bob", "bot"].map(MAKE.gate));
  for (const [index, as] of ["alice", "bob", "bot"].entries()) {
    expect(new Set((await list("runs", as)).map(({ principal }) => principal))).toEqual(new Set([as]));
    const seen = (await list("approvals", as)).map(({ id }) => id);
    expect(gates.filter((id) => seen.includes(id))).toEqual([gates[index]]);
  }
  expect((await list("approvals", "ops")).map(({ id }) => id)).toEqual(expect.arrayContaining(gates));
  expect((await list("runs", "ops")).map(({ principal }) => principal)).toContain("bob");
});

test("someone else's run is refused in the same words as an unknown one, and is not touched", async () => {
  const id = await MAKE.waiting("alice");
  const cancel = async (run) => (await api.call("POST", `/v1/runs/${run}/cancel`, {}, { as: "bob" })).text;
  expect((await cancel(id)).replace(id, "unknown")).toBe(await cancel("unknown"));
  await api.answer((await api.gates(id))[0], APPROVE);
  expect((await api.ended(id)).status).toBe("completed");
});

test("only a whole, valid bearer token is taken", async () => {
  const sending = (authorization) => api.call("GET", "/v1/runs", undefined, { headers: { authorization } });
  expect((await sending(`bearer  ${tokenOf("ops")}`)).status).toBe(200);
  for (const token of [tokenOf("nobody"), tokenOf("ops").slice(0, -1), `${tokenOf("ops")}0`])
    expectProblem(await sending(`Bearer ${token}`), 401, "not valid");
  for (const header of ["Bearer", tokenOf("ops"), `Basic ${tokenOf("ops")}`])
    expectProblem(await sending(header), 401, "send a token");
  expect(api.log).not.toContain(tokenOf("ops"));
});
