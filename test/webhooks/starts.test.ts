import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { recordOf, STUB } from "../support/virtual.ts";
import { hooked, NAMED, SECRET, virtualGateway } from "./virtual-gateway.ts";

const MIB = 1024 * 1024;
const HOUR_MS = 3_600_000;
const typed = (type) => ({ "content-type": type });
const JSON_TYPE = typed("application/json");
const FORM_TYPE = typed("application/x-www-form-urlencoded");
const NAP = { nap: { kind: "sleep", depends_on: "hook", duration: "1h" } };
const keyed = (key) => ({ "idempotency-key": key });
const hook = (terms = {}, steps = {}, top = {}) => virtualGateway([hooked(terms, steps, top)]);

describe("a request", () => {
  test("starts a run whose payload it is", async () => {
    const { send, runOf } = await hook();
    const reply = await send("/in/?a=1&b=x+y&a=2", { n: 1 }, { "X-Event": "push" });
    expect(reply).toMatchObject({ status: 202, json: { status: "accepted", workflow: "sample" } });
    expect(recordOf(runOf(reply)).output).toEqual({
      method: "POST",
      path: "/in",
      query: { a: ["1", "2"], b: "x y" },
      headers: expect.objectContaining({ "x-event": "push" }),
      body: { n: 1 },
      raw_body: '{"n":1}',
    });
  });

  const multipart = [
    '--b\r\nContent-Disposition: form-data; name="to"\r\n\r\nann',
    '--b\r\nContent-Disposition: form-data; name="file"; filename="a.txt"\r\nContent-Type: text/plain\r\n\r\nhi',
    "--b--\r\n",
  ].join("\r\n");
  test.each([
    ["JSON behind a BOM", '\uFEFF{"a":1}', typed("application/vnd.api+json; charset=utf-8"), { a: 1 }],
    ["JSON that curl calls a form", '{"a":"x=y"}', FORM_TYPE, { a: "x=y" }],
    ["JSON with no type", "[1]", {}, [1]],
    [
      "a form",
      "name=Zo%C3%AB+B&tag=a&tag=b&empty=&__proto__=x",
      FORM_TYPE,
      JSON.parse('{"name":"Zoë B","tag":["a","b"],"empty":"","__proto__":"x"}'),
    ],
    [
      "a multipart form",
      multipart,
      typed("multipart/form-data; boundary=b"),
      { to: "ann", file: { name: "a.txt", type: "text/plain", size: 2, base64: "aGk=" } },
    ],
    ["text", "[error] 42", typed("text/plain"), "[error] 42"],
    ["XML", "<a>1</a>", typed("text/xml"), "<a>1</a>"],
    ["XML in Latin-1", Buffer.from("<a>Zoë</a>", "latin1"), typed('text/xml; charset="ISO-8859-1"'), "<a>Zoë</a>"],
    ["JSON in UTF-16", Buffer.from('\uFEFF["Zoë"]', "utf16le"), typed("application/json; charset=utf-16"), ["Zoë"]],
    ["UTF-8 that is called Latin-1", '["Zoë"]', typed("application/json; charset=ISO-8859-1"), ["Zoë"]],
    ["UTF-8 under an unknown name", "Zoë", typed("text/plain; charset=binary"), "Zoë"],
    [
      "a form in windows-1252",
      "name=Zo%EB+B&sum=%805%2B1%26x=%",
      typed("application/x-www-form-urlencoded; charset=windows-1252"),
      { name: "Zoë B", sum: "€5+1&x=%" },
    ],
    ["nothing", "", JSON_TYPE, ""],
  ])("may hold %s", async (_, sent, headers, body) => {
    const { send, payloadOf } = await hook();
    expect(payloadOf(await send("/in", sent, headers)).body).toEqual(body);
  });

  test.each([
    ["broken JSON", '{"a": ', JSON_TYPE, 400, "cannot be read"],
    ["JSON nested too deep", "[".repeat(200) + "]".repeat(200), {}, 400, "128 levels"],
    ["JSON that the payload nests too deep", "[".repeat(128) + "]".repeat(128), {}, 400, "128 levels"],
    ["a broken multipart form", "--b\r\n", typed("multipart/form-data; boundary=b"), 400, "cannot be read"],
    ["a compressed body", gzipSync("{}"), { "content-encoding": "gzip" }, 400, "Content-Encoding"],
    ["a form of a million fields", "a=%EB&".repeat(1_000_000), FORM_TYPE, 400, "limit of 10000 fields"],
    ["a Content-Type that is none", "{}", typed("json"), 415, "Content-Type"],
    ["more than 8 MiB", Buffer.alloc(8 * MIB + 1, "x"), {}, 413, "8 MiB"],
    ["bytes that swell as JSON", Buffer.alloc(3 * MIB), {}, 422, "30 MiB"],
  ])("with %s is refused, and starts nothing", async (_, sent, headers, status, why) => {
    const { send, simulation } = await hook();
    expect(await send("/in", sent, headers)).toMatchObject({ status, json: { detail: expect.stringContaining(why) } });
    expect(simulation.runs.size).toBe(0);
  });

  test("keeps a 19-digit id on its way to an http step, and a secret's name stays text", async () => {
    const json = { id: "{{ inputs.id }}" };
    const call = {
      kind: "http",
      depends_on: "hook",
      method: "POST",
      url: `${STUB}/{{ inputs.id }}`,
      json,
      headers: { "x-note": "{{ inputs.note }}" },
    };
    const { send, calls } = await hook(
      { inputs: { id: "{{ payload.body.id }}", note: "${ payload.body.note }" } },
      { call },
    );
    await send("/in", `{"id": 1234567890123456789, "note": "${NAMED}"}`, JSON_TYPE);
    expect(calls).toMatchObject([
      { path: "/1234567890123456789", body: { id: "1234567890123456789" }, headers: { "x-note": NAMED } },
    ]);
  });

  test("whose inputs do not render or fit gets 422, and may come again under its key", async () => {
    const schema = { properties: { n: { type: "integer" } } };
    const { send, simulation, runOf } = await hook(
      { inputs: { n: "{{ payload.body.n }}" } },
      {},
      { inputs: { schema }, key: "k{{ inputs.n }}" },
    );
    expect(await send("/in", {}, keyed("k"))).toMatchObject({
      status: 422,
      json: { detail: expect.stringContaining("payload.body.n") },
    });
    expect(await send("/in", { n: "x" }, keyed("k"))).toMatchObject({
      status: 422,
      json: { detail: "inputs.n must be integer" },
    });
    expect(simulation.runs.size).toBe(0);
    expect(runOf(await send("/in", { n: 1 }, keyed("k"))).state.key).toBe("k1");
  });
});

describe("routing", () => {
  test("goes by path and method, and 405 lists the methods", async () => {
    const { send } = await virtualGateway([hooked(), hooked({ methods: ["get", "PUT"] }, {}, { name: "other" })]);
    const by = async (method, path = "/in") => await send(path, undefined, {}, method);
    expect([await by("POST"), await by("GET"), await by("PUT")].map(({ json }) => json.workflow)).toEqual([
      "sample",
      "other",
      "other",
    ]);
    expect(await by("HEAD")).toMatchObject({ status: 405, headers: { allow: "POST, GET, PUT" } });
    for (const path of ["/in/x", "/In", "//in", "/v1/in"]) expect((await by("POST", path)).status).toBe(404);
  });

  test.each(["HEAD", "PATCH", "DELETE", "OPTIONS"])("takes %s if it is named", async (methods) => {
    const { send, simulation } = await hook({ methods, respond: "ack" });
    const replies = [await send("/in"), await send("/in", undefined, {}, methods)];
    expect([...replies.map(({ status }) => status), simulation.runs.size]).toEqual([405, 202, 1]);
  });

  test("a disarmed workflow takes nothing until it is armed", async () => {
    const { send, api } = await hook({}, {}, { armed: false });
    expect((await send("/in")).status).toBe(404);
    await api("POST", "/v1/workflows/sample/arm");
    expect((await send("/in")).status).toBe(202);
  });

  test("the API gives a webhook start's URL", async () => {
    const { api } = await hook({ path: "hooks/ci/" });
    const { starts } = (await api("GET", "/v1/workflows/sample")).json;
    expect(starts).toMatchObject([{ id: "hook", kind: "webhook", url: "http://stepwell.test/hooks/ci" }]);
  });

  test("a runtime definition cannot take a path that is in use, but keeps its own", async () => {
    const { api, send } = await virtualGateway([hooked()], { agent: { document_capabilities: "interface" } });
    const put = (path) => api("PUT", "/v1/workflows/late", hooked({ path }, {}, { name: "late" }));
    expect(await put("/in")).toMatchObject({
      status: 409,
      json: { detail: expect.stringContaining('of workflow "sample"') },
    });
    expect([(await put("/late")).status, (await put("/late/")).status, (await send("/late")).status]).toEqual([
      200, 200, 202,
    ]);
    await api("DELETE", "/v1/workflows/late");
    expect((await send("/late")).status).toBe(404);
  });

  test("an operator may fire it by hand, with the inputs that a request would have given", async () => {
    const { api } = await hook({ inputs: { n: "{{ payload.body.n }}" } });
    const fire = (body, as) => api("POST", "/v1/workflows/sample/runs", body, as);
    expect(await fire({ inputs: { n: 1 } })).toMatchObject({ status: 202, json: { inputs: { n: 1 } } });
    expect([(await fire({})).status, (await fire({ inputs: { n: 1 } }, "alice")).status]).toEqual([422, 403]);
  });

  test("respond: {status} replaces the 202", async () => {
    const { send } = await hook({ respond: { status: 200 } });
    expect(await send("/in")).toMatchObject({ status: 200, json: { status: "accepted" } });
  });
});

describe("filter", () => {
  test.each(["body.action == 'opened'", "payload.body.action == 'opened'", "${ body.action = 'opened' }"])(
    "%s passes only what it names",
    async (filter) => {
      const { send, simulation } = await hook({ filter });
      expect(await send("/in", { action: "closed" })).toMatchObject({ status: 200, json: { status: "filtered" } });
      expect([(await send("/in", { action: "opened" })).status, simulation.runs.size]).toEqual([202, 1]);
    },
  );

  test("that fails tells the sender and the log why", async () => {
    const { send, log } = await hook({ filter: "body.action == 'opened'" });
    expect((await send("/in", { zen: "ping" })).json).toEqual({
      status: "filtered",
      detail: expect.stringContaining("action"),
    });
    expect(log.join()).toContain('the filter of start "hook" of workflow "sample" failed');
  });
});

describe("idempotency", () => {
  test.each([
    [undefined, (id) => [{}, keyed(id)]],
    ["X-Delivery", (id) => [{}, { "x-delivery": id, ...keyed("same") }]],
    ["I-Twilio-Idempotency-Token", (id) => [{}, { "i-twilio-idempotency-token": id }]],
    ["{{ body.order }}/{{ payload.method }}", (id) => [{ order: id }]],
    ["CEL: query.size() == 0 ? body.order : ''", (id) => [{ order: id }]],
  ])("by %s makes one run an event", async (idempotency, requestOf) => {
    const { send, simulation } = await hook({ idempotency });
    const [first, again, other] = [
      await send("/in", ...requestOf("a")),
      await send("/in", ...requestOf("a")),
      await send("/in", ...requestOf("b")),
    ];
    expect([first.status, again.status, other.status, simulation.runs.size]).toEqual([202, 200, 202, 2]);
    expect(again.json).toEqual({ status: "duplicate", run_id: first.json.run_id });
  });

  test.each([
    [false, keyed("a")],
    [true, {}],
    [true, keyed("")],
  ])("%s with %j makes a run each time", async (idempotency, headers) => {
    const { send, simulation } = await hook({ idempotency });
    await send("/in", {}, headers);
    await send("/in", {}, headers);
    expect(simulation.runs.size).toBe(2);
  });

  test("a key belongs to one start, and outlasts an edit", async () => {
    const { send, api } = await virtualGateway([hooked()], { agent: { document_capabilities: "interface" } });
    const put = (description) =>
      api("PUT", "/v1/workflows/late", hooked({ path: "/late" }, {}, { name: "late", description }));
    await put("first");
    expect([(await send("/in", {}, keyed("a"))).status, (await send("/late", {}, keyed("a"))).status]).toEqual([
      202, 202,
    ]);
    await put("second");
    expect((await send("/late", {}, keyed("a"))).json.status).toBe("duplicate");
  });

  test("a template that does not render is 422", async () => {
    const { send } = await hook({ idempotency: "{{ body.order }}" });
    expect(await send("/in", {})).toMatchObject({
      status: 422,
      json: { detail: expect.stringContaining("idempotency: ") },
    });
  });
});

test("past rate it is 429 with Retry-After, and what is refused, filtered or repeated spends nothing", async () => {
  const { send, world } = await hook({ rate: "2/1m", auth: { bearer: NAMED }, filter: "body.ok" });
  const post = (key, ok = true) => send("/in", { ok }, { authorization: `Bearer ${SECRET}`, ...keyed(key) });
  const replies = [
    await send("/in"),
    await post("x", false),
    await post("a"),
    await post("a"),
    await post("b"),
    await post("c"),
  ];
  expect(replies.map(({ status }) => status)).toEqual([401, 200, 202, 200, 202, 429]);
  expect(replies[5].headers["retry-after"]).toBe("30");
  await world.runFor(30_000);
  expect((await post("c")).status).toBe(202);
});

describe("past parallelism", () => {
  test.each([
    [undefined, { status: 503, headers: { "retry-after": "1" } }],
    ["drop", { status: 200, json: { status: "dropped" } }],
  ])("on_overflow %s turns a request away until a run ends", async (on_overflow, refusal) => {
    const { send, world, simulation, held } = await hook({ parallelism: 2, on_overflow }, NAP);
    await send("/in", {}, keyed("a"));
    await send("/in");
    expect(await send("/in", {}, keyed("c"))).toMatchObject(refusal);
    expect([(await send("/in", {}, keyed("a"))).json.status, simulation.runs.size]).toEqual(["duplicate", 2]);
    await world.runFor(HOUR_MS);
    expect(held("Slots", "Intake")).toEqual([]);
    expect((await send("/in", {}, keyed("c"))).status).toBe(202);
  });

  test("a queued run is pending, says why, starts in its turn, and has its whole deadline", async () => {
    const { send, api, world, runOf, held } = await hook({ parallelism: 1, on_overflow: "queue" }, NAP, {
      limits: { deadline: "90m" },
    });
    const runs = [];
    for (const key of "abcd") runs.push(runOf(await send("/in", {}, keyed(key))));
    const statuses = () => runs.map(({ state }) => state.status);
    expect((await send("/in", {}, keyed("b"))).json.status).toBe("duplicate");
    const shown = async () => (await api("GET", `/v1/runs/${runs[2].state.id}`)).json;
    expect(await shown()).toMatchObject({ status: "pending", waits_for: expect.stringContaining("parallelism of 1") });

    runs[1].send({ type: "cancel", by: null, reason: null });
    await world.runFor(0);
    expect(statuses()).toEqual(["suspended", "cancelled", "pending", "pending"]);
    await world.runFor(HOUR_MS);
    expect(statuses()).toEqual(["completed", "cancelled", "suspended", "pending"]);
    expect(await shown()).not.toHaveProperty("waits_for");
    await world.runFor(2 * HOUR_MS);
    expect(statuses()).toEqual(["completed", "cancelled", "completed", "completed"]);
    expect(held("Slots")).toEqual([]);
  });
});

describe("past the workflow's concurrency", () => {
  test.each([{}, { parallelism: 5 }])("a dropped request, with %j, leaves nothing and may come again", async (more) => {
    const concurrency = { max_runs: 1, on_overflow: "drop" };
    const { send, world, simulation, held } = await hook(more, NAP, { concurrency });
    await send("/in");
    for (const headers of [{}, keyed("b")])
      expect(await send("/in", {}, headers)).toMatchObject({ status: 200, json: { status: "dropped" } });
    await world.runFor(HOUR_MS);
    expect([simulation.runs.size, held("Slots", "Pool")]).toEqual([1, []]);
    expect((await send("/in", {}, keyed("b"))).status).toBe(202);
  });

  test("a run that had to wait for its webhook then waits for its workflow", async () => {
    const concurrency = { max_runs: 1 };
    const { send, world, runOf, held } = await hook({ parallelism: 2, on_overflow: "queue" }, NAP, { concurrency });
    const runs = [];
    for (const key of "abc") runs.push(runOf(await send("/in", {}, keyed(key))));
    const waits = () => runs.map(({ state }) => /parallelism|concurrency/.exec(state.waitsFor)?.[0] ?? state.status);
    expect(waits()).toEqual(["suspended", "concurrency", "parallelism"]);
    await world.runFor(HOUR_MS);
    expect(waits()).toEqual(["completed", "suspended", "concurrency"]);
    await world.runFor(2 * HOUR_MS);
    expect([waits(), held("Slots", "Pool", "Queue")]).toEqual([Array(3).fill("completed"), []]);
  });
});

test("signal also wakes the waits for its rendered name, once an event", async () => {
  const waiter = {
    name: "waiter",
    steps: {
      start: { kind: "manual" },
      it: { kind: "wait", on: "signal", signal: "paid/A1", depends_on: "start" },
      done: { kind: "finish", depends_on: "it", output: "{{ steps.it.output }}" },
    },
  };
  const { send, start, runOf } = await virtualGateway([waiter, hooked({ signal: "paid/{{ body.order }}" })]);
  const first = await start();
  const reply = await send("/in", { order: "A1" }, keyed("a"));
  expect(recordOf(first).output).toMatchObject({
    signal: "paid/A1",
    from: "webhook",
    payload: { body: { order: "A1" } },
  });
  expect(runOf(reply).state.status).toBe("completed");
  const second = await start();
  await send("/in", { order: "A1" }, keyed("a"));
  expect([(await send("/in", {})).status, second.state.status]).toEqual([422, "suspended"]);
});

describe("into", () => {
  const appending = async (reader, retention = {}) => {
    const into = { stream: "orders", subject: "order.{{ body.type }}" };
    const steps = {
      hook: { kind: "stream", stream: "orders", ...reader },
      done: { kind: "finish", depends_on: "hook" },
    };
    return virtualGateway([hooked({ into }), { name: "reader", steps }], { streams: { orders: { retention } } });
  };

  test("appends the request once, and starts no run of its own", async () => {
    const { send, simulation } = await appending({ subject: "order.paid" });
    const first = await send("/in", { type: "paid" }, keyed("a"));
    expect(first).toMatchObject({ status: 202, json: { status: "appended", seq: 1 } });
    expect((await send("/in", { type: "paid" }, keyed("a"))).json).toEqual({ status: "duplicate", id: first.json.id });
    expect((await send("/in", { type: "*" })).status).toBe(422);
    const runs = [...simulation.runs.values()].map((run) => [run.state.workflow, recordOf(run).steps.hook.output]);
    expect(runs).toMatchObject([["reader", { subject: "order.paid", data: { body: { type: "paid" } } }]]);
  });

  test("a full stream says so", async () => {
    const { send } = await appending({ rate: "1/1d" }, { max_events: 1 });
    for (let count = 0; count < 3; count++) await send("/in", { type: "paid" });
    expect(await send("/in", { type: "paid" })).toMatchObject({
      status: 503,
      json: { detail: expect.stringContaining("is full") },
    });
  });
});
