import { createHmac } from "node:crypto";
import { describe, expect, test } from "vitest";
import { approve, around, decide, errorsOf, flow, play, recordOf, STUB } from "../support/virtual.ts";
import { NAMED, SECRET, virtualGateway } from "./virtual-gateway.ts";

const HOUR_MS = 3_600_000;
const handOut = (more = {}, query = "") => ({
  kind: "http",
  method: "POST",
  url: `${STUB}/ask${query}`,
  json: { callback: "{{ steps.paid.url }}" },
  ...more,
});

const asking = (wait = {}, query = "", between = { kind: "noop" }) =>
  flow({
    ask: handOut({ depends_on: "start" }, query),
    between: { depends_on: "ask", ...between },
    paid: { kind: "webhook.wait", depends_on: "between", ...wait },
    done: { kind: "finish", depends_on: "paid", output: "{{ steps.paid.output }}" },
  });

async function started(document, config = {}, order = {}) {
  const gateway = await virtualGateway([document], config);
  const run = await gateway.start(order);
  const urls = () => gateway.calls.map(({ body }) => body.callback);
  return { ...gateway, run, urls, url: urls()[0], record: () => recordOf(run) };
}

describe("a gate's url", () => {
  test("is its page, known to an earlier step, and new in each body and pass", async () => {
    const body = { ask: handOut(), paid: { kind: "approval", depends_on: "ask", question: "?" } };
    const { run, urls } = await started(around({ kind: "iterate", max_iterations: 2, body: { steps: body } }));
    const ids = [];
    for (const step of ["it[0].paid", "it[1].paid"]) {
      await run.runFor(0);
      ids.push(run.openGates[0].id);
      await decide(run, step, approve());
    }
    expect(urls()).toEqual(ids.map((id) => `http://stepwell.test/approvals/${id}`));
    expect(ids[0]).not.toBe(ids[1]);
  });

  test("follows the gate into its next attempt", async () => {
    const { run, api } = await started(asking({ kind: "human", question: "?", timeout: "1h", retry: { max: 1 } }));
    const shown = async () => (await api("GET", `/v1/runs/${run.state.id}`)).json.steps.paid.url;
    const first = await shown();
    await run.runFor(1.5 * HOUR_MS);
    expect(await shown()).toBe(`http://stepwell.test/approvals/${run.openGates[0].id}`);
    expect(await shown()).not.toBe(first);
  });

  test("a step of another kind has none", async () => {
    const { error } = await play(around({ kind: "assign", value: "{{ steps.done.url }}" }));
    expect(error).toContain("steps.done.url");
  });
});

describe("webhook.wait", () => {
  test("ends with the body and headers of one POST, without its credentials", async () => {
    const { send, url, record } = await started(asking());
    expect(url).toMatch(/^http:\/\/stepwell\.test\/_callbacks\/virtual\/[0-9a-f]{32}$/);
    const reply = await send(url, { paid: true }, { "X-Trace": "t1", Authorization: "Basic abc", Cookie: "a=b" });
    expect(reply).toMatchObject({ status: 202, json: { status: "accepted" } });
    const { headers, ...rest } = record().output;
    expect(rest).toEqual({ webhook_received: true, timed_out: false, body: { paid: true } });
    expect([headers["x-trace"], headers.authorization, headers.cookie]).toEqual(["t1", undefined, undefined]);
  });

  test("two runs that are alike in id, time and definition have different URLs", async () => {
    expect((await started(asking())).url).not.toBe((await started(asking())).url);
  });

  test("a run without a callback draws no secret", async () => {
    expect((await play(around({ kind: "noop" }))).run.state.secret).toBeUndefined();
  });

  test.each([
    [undefined, 24 * HOUR_MS],
    ["90m", 1.5 * HOUR_MS],
    [{ value: 30, unit: "minutes" }, 0.5 * HOUR_MS],
    [{ value: 1.5, unit: "hours" }, 1.5 * HOUR_MS],
    [{ value: "{{ inputs.days }}", unit: "days" }, 48 * HOUR_MS],
  ])("a timeout of %j is no failure", async (timeout, elapsedMs) => {
    const output = { webhook_received: false, timed_out: true, body: null, headers: {} };
    expect(await play(asking(timeout && { timeout }), { inputs: { days: 2 } })).toMatchObject({
      status: "completed",
      output,
      elapsedMs,
    });
  });

  test("a timeout that is no length of time is refused at load", () => {
    expect(errorsOf(asking({ timeout: { value: 2, unit: "weeks" } })).join()).toContain("timeout");
    expect(errorsOf(asking({ timeout: { value: 1e9, unit: "days" } })).join()).toContain("100 years");
  });

  test.each([
    ["before its wait", asking({}, "", { kind: "sleep", duration: "30d" })],
    ["before the reply to the step that sent it", asking({}, "?ms=5000")],
  ])("a callback that comes %s is held, and taken once", async (_, document) => {
    const { send, url, run, record } = await started(document);
    const large = "x".repeat(100_000);
    expect(record().steps.paid.status).toBe("pending");
    expect([(await send(url, { large })).status, (await send(url, { second: true })).status]).toEqual([202, 404]);
    await run.runUntil();
    expect(record().output.body).toEqual({ large });
  });

  test("a wrong, a used, an expired and a cancelled token get the same 404", async () => {
    const [open, used, expired, cancelled] = await Promise.all([1, 2, 3, 4].map(() => started(asking())));
    await used.send(used.url, {});
    await expired.run.runUntil();
    cancelled.run.send({ type: "cancel", by: null, reason: null });
    await cancelled.run.runUntil();
    const wrong = [
      used.url,
      open.url.slice(0, -1),
      `${open.url}/x`,
      open.url.replace("virtual", "no%20run"),
      "/_callbacks/x",
    ];
    const replies = await Promise.all([
      ...wrong.map((url) => open.send(url, {})),
      ...[used, expired, cancelled].map(({ send, url }) => send(url, {})),
    ]);
    const json = { type: "about:blank", title: "Not Found", status: 404, detail: "Invalid or expired webhook" };
    expect(replies.map(({ status, json }) => ({ status, json }))).toEqual(Array(8).fill({ status: 404, json }));
    expect(open.held("Wait")).toEqual([]);
    expect((await open.send(open.url, {})).status).toBe(202);
  });

  test("GET and HEAD use nothing up, and do not tell a right token from a wrong one", async () => {
    const { send, url, record } = await started(asking());
    for (const method of ["GET", "HEAD", "PUT", "DELETE", "OPTIONS"])
      for (const target of [url, `${url}0`])
        expect(await send(target, undefined, {}, method)).toMatchObject({ status: 405, headers: { allow: "POST" } });
    expect((await send(url)).status).toBe(202);
    expect(record().output).toMatchObject({ webhook_received: true, body: "" });
  });

  test("a body that misses the schema, or is broken, is refused with the reason, and the URL still works", async () => {
    const { send, url, record } = await started(asking({ schema: { type: "object", required: ["paid"] } }));
    expect(await send(url, { payed: true })).toMatchObject({
      status: 422,
      json: { detail: expect.stringContaining("paid") },
    });
    expect((await send(url, '{"paid": ', { "content-type": "application/json" })).status).toBe(400);
    expect((await send(url, "paid=yes", { "content-type": "application/x-www-form-urlencoded" })).status).toBe(202);
    expect(record().output.body).toEqual({ paid: "yes" });
  });

  test("a callback that was accepted wins over a timeout that the run sees first", async () => {
    const { offer, url, run, world, record } = await started(asking({ timeout: "1h" }));
    expect((await offer(url, { paid: true })).status).toBe(202);
    world.now += 2 * HOUR_MS;
    await run.take({ type: "alarm", at: world.now });
    await run.runUntil();
    expect(record().output.body).toEqual({ paid: true });
  });

  test("a callback after the deadline loses, though the run has not yet woken", async () => {
    const { offer, url, run, world, record } = await started(asking({ timeout: "1h" }));
    world.now += 2 * HOUR_MS;
    expect((await offer(url, {})).status).toBe(404);
    await run.runUntil();
    expect(record().output.timed_out).toBe(true);
  });

  test("a pruned wait takes no call, and the promise of one that was held for it is let go", async () => {
    const { send, url, run, world, record } = await started(
      flow({
        ask: handOut({ depends_on: "start" }, "?ms=1000"),
        paid: { kind: "webhook.wait", depends_on: "ask", when: "false" },
        nap: { kind: "sleep", depends_on: "ask", duration: "1h" },
        done: { kind: "finish", depends_on: "nap" },
      }),
    );
    await send(url, {});
    await run.runFor(2000);
    expect([record().steps.paid.status, (await send(url, {})).status]).toEqual(["pruned", 404]);
    expect(world.delivered.filter(({ service }) => service === "Wait").map(({ handler }) => handler)).toEqual([
      "decide",
      "run",
    ]);
  });

  test("each element of a fan-out has its own URL, and gets its own call", async () => {
    const steps = { ask: handOut(), paid: { kind: "webhook.wait", depends_on: "ask" } };
    const { send, urls, record } = await started(around({ kind: "foreach", over: [1, 2, 3], body: { steps } }));
    for (const index of [2, 0, 1]) await send(urls()[index], { index });
    expect(record().output.map(({ body }) => body.index)).toEqual([0, 1, 2]);
  });

  test.each([
    [
      "iteration",
      around({
        kind: "iterate",
        max_iterations: 2,
        body: { steps: { ask: handOut(), paid: { kind: "webhook.wait", depends_on: "ask" } } },
      }),
    ],
    [
      "pass",
      flow({
        ask: handOut({ depends_on: "start" }),
        paid: { kind: "webhook.wait", depends_on: "ask" },
        check: {
          kind: "switch",
          depends_on: "paid",
          on: "{{ steps.paid.output.body.n }}",
          cases: { 1: "ask", 2: "done" },
        },
        done: { kind: "finish", output: "{{ steps.paid.output }}" },
      }),
    ],
  ])("the call to %s one, sent again, leaves the second waiting", async (_, document) => {
    const { send, urls, record } = await started(document);
    expect([(await send(urls()[0], { n: 1 })).status, (await send(urls()[0], { n: 1 })).status]).toEqual([202, 404]);
    expect(record().status).toBe("suspended");
    await send(urls()[1], { n: 2 });
    expect(record().output.body).toEqual({ n: 2 });
  });

  test("the API shows the URL to an operator and to the run's user, but not to an agent", async () => {
    const { api, start, run, url } = await started(asking(), {}, { principal: "alice" });
    const shown = async ({ state }, as) => (await api("GET", `/v1/runs/${state.id}`, undefined, as)).json;
    expect([(await shown(run, "ops")).steps.paid.url, (await shown(run, "alice")).steps.paid.url]).toEqual([url, url]);
    const agents = await start({ principal: "bot" });
    const { paid } = (await shown(agents, "bot")).steps;
    expect([paid.status, paid.url]).toEqual(["suspended", undefined]);

    await agents.take({ type: "cancel", by: "ops", reason: null });
    const historyFor = async (as) => (await api("GET", `/v1/runs/${agents.state.id}/events`, undefined, as)).text;
    expect(await historyFor("ops")).toContain("_callbacks");
    expect(await historyFor("bot")).toContain("webhook.wait");
    expect(await historyFor("bot")).not.toContain("_callbacks");
  });
});

describe("wait on a webhook", () => {
  const waiting = (webhook = undefined, more = {}) => asking({ kind: "wait", on: "webhook", webhook, ...more });

  test("ends with the request", async () => {
    const { send, url, record } = await started(waiting());
    await send(`${url}?ref=7`, { ok: 1 });
    const { pathname: path } = new URL(url);
    const payload = { method: "POST", path, query: { ref: "7" }, body: { ok: 1 }, raw_body: '{"ok":1}' };
    expect(record().output).toMatchObject({ signal: path, from: "webhook", payload });
  });

  test("has no timeout unless given one, which fails it or goes to on_timeout", async () => {
    expect((await play(waiting())).status).toBe("suspended");
    expect((await play(waiting({}, { timeout: "1h" }))).steps.paid.status).toBe("timeout");
    const document = waiting({}, { timeout: "1h", on_timeout: "late" });
    document.steps.late = { kind: "finish", output: "late" };
    expect((await play(document)).output).toBe("late");
  });

  test.each([
    ["between two attempts", 1.5],
    ["in the second attempt", 2.6],
  ])("keeps its URL across a retry, and takes a call %s", async (_, hours) => {
    const { send, url, run, record } = await started(waiting({}, { timeout: "1h", retry: { max: 1, backoff: "75m" } }));
    await run.runFor(hours * HOUR_MS);
    expect((await send(url, { ok: 1 })).status).toBe(202);
    await run.runUntil();
    expect(record().steps.paid).toMatchObject({ attempt: 2, output: { payload: { body: { ok: 1 } } } });
  });

  test("emit_url_to writes the URL before the wait begins", async () => {
    const document = waiting({ emit_url_to: "back" });
    document.steps.ask.json = { callback: "{{ vars.back }}" };
    const { send, url, record } = await started(document);
    await send(url, {});
    expect(record().status).toBe("completed");
  });

  const seal = createHmac("sha256", SECRET).update("{}").digest("hex");
  test.each([
    [{ bearer: NAMED }, "authorization", `Bearer ${SECRET}`],
    [{ header: { name: "X-Pass", equals: NAMED } }, "x-pass", SECRET],
    [{ hmac: { secret: NAMED, header: "X-Seal", prefix: "mac:" } }, "x-seal", `mac:${seal}`],
    [{ hmac: { secret: NAMED, scheme: "github" } }, "x-hub-signature-256", `sha256=${seal}`],
  ])("auth %j guards the URL, and a refused call uses nothing up", async (auth, header, credential) => {
    const { send, url, record } = await started(waiting({ auth }));
    expect((await send(url, {})).status).toBe(401);
    expect((await send(url, {}, { [header]: credential })).status).toBe(202);
    expect(record().status).toBe("completed");
    expect(JSON.stringify(record())).not.toContain(credential);
  });

  test("auth: {none: true} opens a fixed path in spite of default_auth", async () => {
    const config = { webhooks: { default_auth: { bearer: NAMED } } };
    const { send } = await started(waiting({ path: "/paid", auth: { none: true } }), config);
    expect((await send("/paid", {})).status).toBe(202);
  });

  test("a secret that is not set up is in the log, and the URL's token is not", async () => {
    const { send, url, log } = await started(waiting({ auth: { bearer: "{{secret:NEVER_SET}}" } }));
    expect((await send(url, {})).status).toBe(503);
    expect(log.join()).toContain("NEVER_SET");
    expect(log.join()).not.toContain(url.split("/").at(-1).slice(0, 12));
  });

  test("default_auth guards a fixed path, and not a URL that cannot be guessed", async () => {
    const { send, url, start } = await started(waiting({ path: "/paid" }), {
      webhooks: { default_auth: { bearer: NAMED } },
    });
    await start();
    const replies = [
      await send("/paid", {}),
      await send(url, {}),
      await send("/paid", {}, { authorization: `Bearer ${SECRET}` }),
    ];
    expect(replies.map(({ status }) => status)).toEqual([401, 202, 202]);
  });

  test("calls to a shared path end its waits one each, the oldest first, and leave nothing", async () => {
    const { send, offer, start, run, world, held } = await started(waiting({ path: "/paid" }));
    await world.runFor(1);
    const second = await start({ id: "a_later_run" });
    expect(await send("/paid", undefined, {}, "GET")).toMatchObject({ status: 405, headers: { allow: "POST" } });
    const replies = [await offer("/paid", { n: 1 }), await offer("/paid", { n: 2 }), await send("/paid", { n: 3 })];
    expect(replies.map(({ status }) => status)).toEqual([202, 202, 404]);
    expect([run, second].map((one) => recordOf(one).output.payload.body.n)).toEqual([1, 2]);
    expect(held("CallbackPath")).toEqual([]);
  });

  test("a path may be a template, and emit_url_to then gives that URL to a step beside the wait", async () => {
    const document = flow({
      paid: {
        kind: "wait",
        on: "webhook",
        depends_on: "start",
        webhook: { path: "/paid/{{ inputs.order }}", emit_url_to: "back" },
      },
      ask: handOut({ depends_on: "start", json: { callback: "{{ vars.back }}" } }),
      done: { kind: "finish", depends_on: ["paid", "ask"] },
    });
    const { send, url, record } = await started(document, {}, { inputs: { order: "A 1" } });
    expect(url).toBe("http://stepwell.test/paid/A%201");
    await send(url, {});
    expect(record().status).toBe("completed");
  });

  test.each([
    ["/v1/runs", "belongs to the gateway's API"],
    ["/a/../b", "must be a plain path"],
  ])("a path that renders as %s fails the step", async (path, why) => {
    expect((await play(waiting({ path: "{{ inputs.path }}" }), { inputs: { path } })).error).toContain(why);
  });
});
