/** What only a real server shows: locks, races, large messages and SIGKILL. */
import { createHmac } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Remote } from "../support/remote.ts";
import { Api, CANARY, chain, freePort, type Served, serve, until } from "../support/stepwell.ts";

/** Restate compresses what it writes, which would hide a secret from the search. */
const env = {
  RESTATE_ROCKSDB_DISABLE_WAL_COMPRESSION: "true",
  RESTATE_ROCKSDB_DISABLE_L0_L1_COMPRESSION: "true",
};

let served: Served;
let hooks: Api;
let remote: Remote;
beforeAll(async () => {
  const port = await freePort();
  hooks = new Api(`http://127.0.0.1:${port}`);
  [served, remote] = await Promise.all([serve({ webhooks: { listen: port } }, { env }), Remote.start()]);
});
afterAll(() => Promise.all([served?.dispose(), remote?.close()]));

const post = (url, body = {}, headers = {}) =>
  hooks.call("POST", url.replace(hooks.url, ""), body, { as: null, headers });
const hook = (name, terms = {}, steps = {}, output = undefined) =>
  served.define(name, chain({ start: { kind: "webhook", path: `/${name}`, ...terms }, ...steps }, output));
const tally = (replies) => replies.map(({ status }) => status).sort();
const together = (count, act) => Promise.all(Array.from({ length: count }, (_, index) => act(index)));
const waitingAt = (id, step = "paid") =>
  until("the wait to begin", async () => {
    const found = (await served.get(id)).steps[step];
    return found.status === "suspended" && found;
  });

describe.concurrent("while it runs", () => {
  test("webhooks.listen has the webhooks and none of the API", async () => {
    await hook("apart");
    expect((await served.ok("GET", "/v1/workflows/apart")).starts[0].url).toBe(`${hooks.url}/apart`);
    const replies = [await post("/apart"), await served.call("POST", "/apart"), await hooks.call("GET", "/v1/runs")];
    expect(replies.map(({ status }) => status)).toEqual([202, 404, 404]);
  });

  test("a server may call back before it replies, from a body too, and however quick it has been", async () => {
    const statuses = [];
    remote.on("/pay", async (response, { body }) => {
      statuses.push((await post(body.callback, { index: body.index })).status);
      response.end();
    });
    const steps = {
      ask: remote.post("/pay", { json: { callback: "{{ steps.paid.url }}", index: "{{ index }}" } }),
      paid: { kind: "webhook.wait", depends_on: "ask", timeout: "30s" },
    };
    const each = { kind: "foreach", over: [0, 1, 2, 3, 4, 5], batch: { parallel: 2 }, body: { steps } };
    await served.define("early", chain({ each }, "CEL: steps.each.output.map(one, one.body.index)"));
    expect((await served.run("early")).output).toEqual([0, 1, 2, 3, 4, 5]);
    expect(statuses).toEqual(Array(6).fill(202));
  });

  test("of callbacks that come together, the one that is accepted is the one that the run hears", async () => {
    await served.define("race", chain({ paid: { kind: "webhook.wait" } }, "{{ steps.paid.output.body.index }}"));
    const { id, steps } = await served.begin("race");
    const replies = await together(8, (index) => post(steps.paid.url, { index }));
    expect(tally(replies)).toEqual([202, ...Array(7).fill(404)]);
    expect((await served.ended(id)).output).toBe(replies.findIndex(({ status }) => status === 202));
  });

  test("deliveries of one event that come together make one run", async () => {
    await hook("twins", {}, { call: remote.post("/twins") });
    const replies = await together(10, () => post("/twins", {}, { "idempotency-key": "e1" }));
    expect(tally(replies)).toEqual([...Array(9).fill(200), 202]);
    const ids = new Set(replies.map(({ json }) => json.run_id));
    expect((await served.ended([...ids][0])).status).toBe("completed");
    expect([ids.size, remote.callsTo("/twins").length]).toEqual([1, 1]);
  });

  test("parallelism and rate hold for deliveries that come together", async () => {
    await hook("narrow", { parallelism: 2 }, { paid: { kind: "webhook.wait" } });
    await hook("slow", { rate: "2/1h" });
    expect(tally(await together(5, () => post("/narrow")))).toEqual([202, 202, 503, 503, 503]);
    expect(tally(await together(5, () => post("/slow")))).toEqual([202, 202, 429, 429, 429]);
  });

  test("respond: sync answers with how the run ended, a large output in place", async () => {
    const steps = {
      nap: { kind: "sleep", duration: "50ms" },
      check: { kind: "assert", condition: "inputs.text != ''" },
    };
    await hook("sync", { respond: "sync", inputs: { text: "{{ payload.body.text }}" } }, steps, "{{ inputs.text }}");
    const text = "x".repeat(100_000);
    const [good, bad] = await Promise.all([post("/sync", { text }), post("/sync", { text: "" })]);
    expect(good).toMatchObject({
      status: 200,
      json: { status: "completed", workflow: "sync", output: text, error: null },
    });
    expect(bad).toMatchObject({ status: 200, json: { status: "failed", error: expect.stringContaining("assertion") } });
  });

  test("a body of 8 MiB is taken, though the run keeps it three times", async () => {
    await hook(
      "large",
      { inputs: { text: "{{ payload.body }}" } },
      {},
      "CEL: inputs.text == steps.start.output.raw_body",
    );
    const { json } = await post("/large", "x".repeat(8 * 1024 * 1024), { "idempotency-key": "e1" });
    expect((await served.ended(json.run_id)).output).toBe(true);
  });
});

test("callbacks, deadlines, paths, keys and queues all live through SIGKILL, and no credential was stored", async () => {
  const testBegan = Date.now();
  const paid = { kind: "webhook.wait", timeout: "{{ inputs.timeout | 1h }}" };
  await served.define("waits", chain({ paid, after: remote.post("/after") }, "{{ steps.paid.output }}"));
  await served.define(
    "fixed",
    chain({ paid: { kind: "wait", on: "webhook", webhook: { path: "/fixed/{{ run.id }}" } } }),
  );
  const auth = { hmac: { secret: "{{secret:CANARY}}", header: "X-Seal" } };
  await hook("queued", { auth, parallelism: 1, on_overflow: "queue" }, { paid: { kind: "webhook.wait" } });
  const body = '{"note": "plain-3be07d"}';
  const credentials = {
    "x-seal": `sha256=${createHmac("sha256", CANARY).update(body).digest("hex")}`,
    cookie: "session=91c7e2aa",
  };
  const deliver = async (key) => (await post("/queued", body, { ...credentials, "idempotency-key": key })).json;
  const [first, second] = [await deliver("a"), await deliver("b")];
  const [fixed, patient] = [await served.begin("fixed"), await served.begin("waits")];
  await waitingAt(fixed.id);
  // Long enough for a few more requests, however slow this machine has just been.
  const timeoutMs = Math.max(3000, Date.now() - testBegan);
  const [answered, silent] = await together(2, () => served.begin("waits", { timeout: { ms: timeoutMs } }));
  const began = Date.parse((await waitingAt(silent.id)).started_at);
  expect((await post(answered.steps.paid.url, { paid: true })).status).toBe(202);

  await served.kill();
  const files = readdirSync(served.dataDir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const stored = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name)));
  const sought = ["plain-3be07d", CANARY, ...Object.values(credentials)];
  expect(sought.filter((text) => stored.some((bytes) => bytes.includes(text)))).toEqual(["plain-3be07d"]);
  await until("the deadlines to pass", () => Date.now() > began + timeoutMs + 500, 2 * timeoutMs);
  await served.start();

  expect((await post(silent.steps.paid.url)).status).toBe(404);
  expect((await post(patient.steps.paid.url, { late: true })).status).toBe(202);
  const outputs = await Promise.all([answered, silent, patient].map(async ({ id }) => (await served.ended(id)).output));
  expect(outputs).toMatchObject([{ body: { paid: true } }, { timed_out: true }, { body: { late: true } }]);
  expect(new Set(remote.callsTo("/after").map(({ key }) => key)).size).toBe(3);

  expect((await post(`/fixed/${fixed.id}`)).status).toBe(202);
  expect((await served.ended(fixed.id)).status).toBe("completed");

  expect(await deliver("b")).toEqual({ status: "duplicate", run_id: second.run_id });
  expect((await served.get(second.run_id)).status).toBe("pending");
  await post((await waitingAt(first.run_id)).url);
  await waitingAt(second.run_id);
  expect(await served.runsOf("queued")).toHaveLength(2);
}, 120_000);
