import { ListTasksRequest, StreamResponse, TaskPushNotificationConfig } from "@a2a-js/sdk";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Remote } from "../support/remote.ts";
import { BASE_CONFIG, chain, type Served, serve, until } from "../support/stepwell.ts";
import {
  codeOf,
  command,
  connect,
  connectAsLegacy,
  deciding,
  EXTENSION,
  resultOf,
  running,
  saying,
  stateOf,
} from "./agents.ts";

const from = (start, steps, output, more = {}) => {
  const workflow = chain(steps, output, more);
  return { ...workflow, steps: { ...workflow.steps, start: { kind: "a2a", ...start } } };
};
const approval = { kind: "approval", question: "Refund {{ inputs.amount | 0 }}?" };
const pr = { type: "object", required: ["pr"], properties: { pr: { type: "integer" } } };

const WORKFLOWS = {
  echo: chain({}, "{{ inputs }}", { description: "Gives its inputs back" }),
  refund: chain({ signoff: approval }, { paid: "{{ inputs.amount }}", by: "{{ steps.signoff.output.by }}" }),
  twice: chain({ one: approval, two: approval }),
  addressed: chain({ signoff: { ...approval, to: { ids: ["bob"] } } }),
  count: chain(
    { ask: { kind: "human", question: "How many?", schema: { type: "integer" } } },
    "{{ steps.ask.output }}",
  ),
  held: chain({ go: { kind: "wait", on: "signal", signal: "go" } }, "{{ steps.go.output.payload }}"),
  broken: chain({ boom: { kind: "fail", message: "out of stock" } }),
  payroll: from({ command: "pay" }, {}, "paid", { access: { ids: ["alice"] } }),
  review: from(
    { command: "review.start", roles: ["agent"], schema: pr, inputs: { n: "{{ payload.args.pr }}" } },
    {},
    {
      n: "{{ inputs.n }}",
      payload: "{{ steps.start.output }}",
    },
  ),
  log: from({ command: "log", into: { stream: "notes", subject: "note.{{ payload.args.kind }}" } }, {}, null),
  chat: from(
    { roles: "user" },
    { more: { kind: "wait", on: "message" } },
    "{{ steps.start.output.text }} {{ steps.more.output.message.text }}",
  ),
};

const CONFIG = {
  workflows: Object.entries(WORKFLOWS).map(([name, workflow]) => ({ name, ...workflow })),
  principals: BASE_CONFIG.principals.map((one) =>
    one.id === "trusted" ? { ...one, grants: [...one.grants, "pay"] } : one,
  ),
  streams: { notes: null },
  a2a: { push: { allow_private: true } },
};

const AT_ONCE = { returnImmediately: true };
let served: Served;
let remote: Remote;
let [ops, alice, bob, bot, trusted] = [];

beforeAll(async () => {
  [served, remote] = await Promise.all([serve(CONFIG), Remote.start()]);
  [ops, alice, bob, bot, trusted] = await Promise.all(
    ["ops", "alice", "bob", "bot", "trusted"].map((who) => connect(served.url, who)),
  );
});
afterAll(() => Promise.all([served?.dispose(), remote?.close()]));

const post = (body, { as = "bot", headers = {} } = {}) =>
  served.call("POST", "/a2a", body, { as, headers: { "a2a-version": "1.0", "a2a-extensions": EXTENSION, ...headers } });
const rpc = (method, params) => ({ jsonrpc: "2.0", id: 7, method, params });
const sending = (message, more = {}) =>
  rpc("SendMessage", { message: { messageId: "m", role: "ROLE_USER", ...message }, ...more });
const pushedTo = (path) => remote.callsTo(path).map(({ raw }) => JSON.parse(raw));
const outlineOf = (events) =>
  events.map(({ task, statusUpdate, artifactUpdate }) =>
    artifactUpdate ? resultOf({ artifacts: [artifactUpdate.artifact] }) : stateOf(task ?? statusUpdate),
  );

test("a task outlives the gateway at an approval, and its client and its push target both get the output", async () => {
  let isDown = true;
  const url = remote.on("/down", (response) => response.writeHead(isDown ? 503 : 204).end());
  const push = { url, token: "t1", authentication: { scheme: "Bearer", credentials: "c1" } };
  const task = await bot.send(running("refund", { amount: 900 }), { taskPushNotificationConfig: push });
  expect([stateOf(task), task.status.message.parts[0].text]).toEqual(["INPUT_REQUIRED", "Refund 900?"]);
  expect((await remote.called("/down")).headers).toMatchObject({
    authorization: "Bearer c1",
    "x-a2a-notification-token": "t1",
  });

  await served.crash();
  isDown = false;
  const refused = remote.callsTo("/down").length;
  await remote.called("/down", refused + 1);
  const events = bot.client.resubscribeTask({ id: task.id });
  const seen = [StreamResponse.toJSON((await events.next()).value)];
  await served.answer(task.status.message.parts[1].data.gates[0], { decision: "approve" });
  for await (const event of events) seen.push(StreamResponse.toJSON(event));

  const output = { paid: 900, by: "ops" };
  expect(outlineOf(seen).filter((one) => one !== "WORKING")).toEqual(["INPUT_REQUIRED", output, "COMPLETED"]);
  expect(resultOf(await bot.get(task.id))).toEqual(output);
  expect(await served.get(task.id)).toMatchObject({ status: "completed", principal: "bot" });
  const last = await until("the last push", () => pushedTo("/down").find(({ task }) => task.artifacts));
  expect([stateOf(last.task), resultOf(last.task)]).toEqual(["COMPLETED", output]);
});

test("an agent can never answer a gate, nor see, follow, cancel or watch another's task", async () => {
  const own = await trusted.send(running("refund"));
  const reply = await post(sending(deciding(own.id, "approve")), { as: "trusted" });
  expect([reply.status, reply.json.error.code]).toEqual([403, -31403]);
  const attempts = [
    bot.get(own.id),
    bot.cancel(own.id),
    bot.send(deciding(own.id, "approve")),
    bot.send(command("run.get", { run: own.id })),
    bot.send(command("workflow.status", { run: own.id })),
    bot.client.resubscribeTask({ id: own.id }).next(),
    bot.client.createTaskPushNotificationConfig(
      TaskPushNotificationConfig.fromJSON({ taskId: own.id, url: remote.url }),
    ),
    bot.get("unknown"),
  ];
  expect(new Set(await Promise.all(attempts.map(codeOf)))).toEqual(new Set([-32001]));
  expect((await bot.client.listTasks(ListTasksRequest.fromJSON({}))).tasks.map(({ id }) => id)).not.toContain(own.id);
  expect(stateOf(await trusted.get(own.id))).toBe("INPUT_REQUIRED");
});

test("a person answers a gate with a message: an approval only by a data part, and each message only one gate", async () => {
  const { id } = await alice.send(running("twice"));
  expect(await codeOf(alice.send(saying("approve", { taskId: id })))).toBe(-32602);
  const first = deciding(id, "approve", { messageId: "yes" });
  for (const _ of [1, 2]) expect((await alice.send(first)).status.message.parts[1].data.gates[0].step).toBe("two");
  expect(stateOf(await alice.send(deciding(id, "deny")))).toBe("REJECTED");
  expect(await codeOf(alice.send(deciding(id, "approve")))).toBe(-32004);

  const asked = await alice.send(running("count"));
  await expect(alice.send(saying("many", { taskId: asked.id }))).rejects.toThrow("integer");
  expect(resultOf(await alice.send(saying("12", { taskId: asked.id })))).toBe(12);
});

test("someone to whom an approval is addressed answers it, and sees nothing else of the task", async () => {
  const { id } = await alice.send(running("addressed"));
  expect(await codeOf(alice.send(deciding(id, "approve")))).toBe(-31403);
  expect(await bob.send(deciding(id, "approve"))).toEqual({
    id: expect.any(String),
    run: id,
    decided: true,
    votes: [expect.objectContaining({ by: "bob" })],
  });
  expect(await codeOf(bob.get(id))).toBe(-32001);
});

test("a repeated messageId starts no second run, and another principal's is its own", async () => {
  const message = running("echo", { n: 1 }, { messageId: "once" });
  const tasks = await Promise.all([bot.send(message), bot.send(message), alice.send(message)]);
  const later = await bot.send({ ...message, contextId: "elsewhere" });
  expect([...tasks, later].map(({ id }) => id === later.id)).toEqual([true, true, false, true]);
  expect(later.artifacts).toMatchObject([{ artifactId: `${later.id}.result`, extensions: [EXTENSION] }]);
  expect(await served.runsOf("echo")).toHaveLength(2);
});

test("a stream gives the task, its result and its end, and stops at a gate", async () => {
  expect(outlineOf(await bot.stream(running("echo", { n: 2 })))).toEqual(["WORKING", { n: 2 }, "COMPLETED"]);
  expect(outlineOf(await bot.stream(running("refund")))).toEqual(["WORKING", "INPUT_REQUIRED"]);
  const { status } = (await bot.stream(running("broken"))).at(-1).statusUpdate;
  expect([status.state, status.message.parts[0].text]).toEqual([
    "TASK_STATE_FAILED",
    expect.stringContaining("out of stock"),
  ]);
});

test("the built-in ops read, signal, pause and cancel, each for those who may", async () => {
  const { id: run } = await trusted.send(running("held"), AT_ONCE);
  await served.reaches(run, "suspended");
  expect(await trusted.send(command("workflow.status", { run }))).toEqual({
    runs: [{ run, workflow: "held", status: "running", output: null, error: null }],
  });
  expect((await trusted.send(command("run.get", { run }))).run.steps.go.status).toBe("suspended");
  for (const op of ["admin.pause", "admin.resume", "admin.cancel", "workflow.cancel", "workflow.signal"])
    expect(await codeOf(bot.send(command(op, { run })))).toBe(-31403);
  expect(resultOf(await ops.send(command("admin.pause", { run })))).toEqual({ ok: true, paused: run });
  expect((await served.get(run)).status).toBe("paused");
  await ops.send(command("admin.resume", { run }));
  const signalled = await trusted.send(command("workflow.signal", { name: "go", payload: 5, run }));
  expect(resultOf(await trusted.get(signalled.id))).toEqual({ signal: "go", delivered: 1 });
  expect(await codeOf(bot.get(signalled.id))).toBe(-32001);
  expect((await served.ended(run)).output).toBe(5);
  expect(await codeOf(trusted.cancel(run))).toBe(-32002);

  const cancellers = [
    (run) => trusted.cancel(run),
    (run) => trusted.send(command("workflow.cancel", { run })),
    (run) => ops.send(command("admin.cancel", { run })),
  ];
  for (const cancel of cancellers) {
    const { id } = await trusted.send(running("held"), AT_ONCE);
    await cancel(id);
    expect(stateOf(await trusted.get(id))).toBe("CANCELED");
  }
  await ops.send(command("admin.pause"));
  expect(await bot.send(command("status"))).toMatchObject({ instance: "stepwell", paused: true });
  expect(resultOf(await ops.send(command("admin.resume")))).toEqual({ ok: true, state: "running" });
});

test("a start's command is held to its schema, its roles and its workflow's access, on every interface", async () => {
  const task = await bot.send(command("review.start", { pr: 7 }, { contextId: "pr-7", messageId: "r7" }));
  const sender = { principal: "bot", role: "agent", conversation: "pr-7", task: task.id, message_id: "r7" };
  expect(resultOf(task)).toMatchObject({ n: 7, payload: { command: "review.start", args: { pr: 7 }, ...sender } });
  await expect(bot.send(command("review.start", { pr: "seven" }))).rejects.toThrow("args.pr");
  expect(await codeOf(alice.send(command("review.start", { pr: 7 })))).toBe(-31403);
  const byHand = (inputs, as) => served.call("POST", "/v1/workflows/review/runs", { inputs }, { as });
  expect(
    (await Promise.all([byHand({ pr: 7 }, "alice"), byHand({}, "bot"), byHand({ pr: 7 }, "bot")])).map(
      ({ status }) => status,
    ),
  ).toEqual([403, 422, 202]);
  expect([await codeOf(bot.send(command("pay"))), resultOf(await trusted.send(command("pay")))]).toEqual([
    -32602,
    "paid",
  ]);
  expect(resultOf(await bot.send(command("log", { kind: "late" })))).toMatchObject({ stream: "notes", seq: 1 });
  expect((await served.call("PUT", "/v1/workflows/again", WORKFLOWS.review)).json.detail).toContain(
    "review.start is taken",
  );
});

test("a plain message goes to a waiting step, else to a start that takes plain messages", async () => {
  const { id, contextId } = await alice.send(saying("hello"), AT_ONCE);
  await served.reaches(id, "suspended");
  const task = await alice.send(saying("again", { contextId }));
  expect([task.id, resultOf(task)]).toEqual([id, "hello again"]);
  expect(task.history.map(({ parts }) => parts[0].text)).toEqual(["hello", "again"]);
  await expect(bot.send(saying("hello"))).rejects.toThrow("nothing takes this message");
});

test("tasks are listed by conversation, state and time, a page at a time", async () => {
  const statusTimestampAfter = new Date().toISOString();
  const made = [];
  for (const name of ["echo", "refund", "held"])
    made.push(
      (await bob.send(running(name, {}, { contextId: "it's mine" }), { returnImmediately: name === "held" })).id,
    );
  const list = (query) => bob.client.listTasks(ListTasksRequest.fromJSON(query));
  const ids = async (query) => (await list(query)).tasks.map(({ id }) => id);
  const page = await list({ contextId: "it's mine", pageSize: 2, statusTimestampAfter });
  expect([page.totalSize, page.tasks.length, await ids({ pageToken: page.nextPageToken })]).toEqual([3, 2, [made[0]]]);
  for (const [index, state] of ["COMPLETED", "INPUT_REQUIRED", "WORKING"].entries())
    expect(await ids({ status: `TASK_STATE_${state}` })).toEqual([made[index]]);
  expect(await ids({ statusTimestampAfter: "2999-01-01T00:00:00Z" })).toEqual([]);
});

test("the public card shows only what every principal may start, and the extended card what its caller may", async () => {
  const skills = (card) => card.skills.map(({ id }) => id);
  const { json: card } = await served.call("GET", "/.well-known/agent-card.json", undefined, { as: null });
  expect(card).toMatchObject({ protocolVersion: "0.3", url: `${served.url}/a2a` });
  expect(skills(card)).toEqual(["addressed", "broken", "count", "echo", "held", "refund", "twice"]);
  const extended = await bot.client.getAgentCard();
  expect(skills(extended).filter((id) => !skills(card).includes(id))).toEqual(["review"]);
  expect(extended.capabilities.extensions[0].params.commands).toContainEqual({
    op: "review.start",
    workflow: "review",
    schema: pr,
  });
});

test("a 0.3 client runs, streams and is pushed to in its own format", async () => {
  const old = connectAsLegacy(served.url, "alice");
  const { id } = await old.send(running("refund", { amount: 3 }), {
    taskPushNotificationConfig: { url: `${remote.url}/old` },
  });
  expect(JSON.parse((await remote.called("/old")).raw)).toMatchObject({
    kind: "task",
    id,
    status: { state: "input-required" },
  });
  expect(outlineOf(await old.stream(deciding(id, "approve"))).slice(-2)).toEqual([
    { paid: 3, by: "alice" },
    "COMPLETED",
  ]);
  expect(await ops.client.listTaskPushNotificationConfig({ taskId: id })).toMatchObject({ configs: [] });
});

test.each([
  ["text that is not JSON", "{", -32700],
  ["a batch", [rpc("GetTask", { id: "x" })], -32600],
  ["no jsonrpc", { id: 7, method: "GetTask" }, -32600],
  ["an unknown method", rpc("Fly", {}), -32601],
  ["params that are a list", rpc("GetTask", []), -32602],
  ["an id that is an object", rpc("GetTask", { id: {} }), -32602],
  ["a page past the limit, by its proto name", rpc("ListTasks", { page_size: 101 }), -32602],
  ["no message", rpc("SendMessage", {}), -32602],
  ["no parts", sending({ parts: [] }), -32602],
  ["a part that is null", sending({ parts: [null] }), -32602],
  ["text that is an object", sending({ parts: [{ text: {} }] }), -32602],
  ["an unknown op", sending(command("workflow.rnu")), -32602, "UNKNOWN_OP"],
  ["an unknown argument", sending(command("status", { all: true })), -32602, "INVALID_COMMAND_ARGS"],
  ["an unknown workflow", sending(running("payroll")), -32602, "INVALID_COMMAND_ARGS"],
  ["an unmarked command", sending(command("status", {}, { extensions: [] })), -32602, "EXTENSION_NOT_MARKED"],
  ["a command on a task", sending(command("status", {}, { taskId: "x" })), -32602, "COMMAND_TASK_ID"],
  [
    "a push to a file",
    sending(running("echo"), { configuration: { taskPushNotificationConfig: { url: "ftp://x" } } }),
    -32602,
  ],
  ["a refused stream", rpc("SubscribeToTask", { id: "x" }), -32001],
])("%s gets its JSON-RPC error", async (_, body, code, reason = expect.any(String)) => {
  const { error } = (await post(body)).json;
  expect([error.code, error.data[0].reason]).toEqual([code, reason]);
});

test("a call needs a token, a known version, and the extension's header for a command", async () => {
  const replies = await Promise.all([
    post(sending(command("status")), { as: null }),
    post(sending(command("status")), { headers: { "a2a-version": "9.9" } }),
    post(sending(command("status")), { headers: { "a2a-extensions": "" } }),
  ]);
  expect(replies.map(({ status, json }) => [status, json.error.data[0].reason])).toEqual([
    [401, "UNAUTHENTICATED"],
    [200, "VERSION_NOT_SUPPORTED"],
    [200, "EXTENSION_NOT_ACTIVATED"],
  ]);
});

test("without allow_private no push goes to a private address, not even one that was set before", async () => {
  const pushing = { taskPushNotificationConfig: { url: `${remote.url}/guarded` } };
  const { id } = await alice.send(running("refund"), pushing);
  await remote.called("/guarded");
  served.configure({ ...CONFIG, a2a: { introspection: { enabled: false } } });
  await until("the reload", async () => (await codeOf(alice.send(command("run.get", { run: id })))) === -32004);
  await expect(alice.send(running("refund"), pushing)).rejects.toThrow("a2a.push.allow_private");
  await alice.send(deciding(id, "approve"));
  await until("the push to be given up", () => served.log.includes(`task ${id} was given up`));
  expect(remote.callsTo("/guarded")).toHaveLength(1);
});
