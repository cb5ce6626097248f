import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Remote } from "../support/remote.ts";
import { chain, serve, until } from "../support/stepwell.ts";
import { expectProblem, pagesOf, watch } from "./replies.ts";

const TIME = expect.stringMatching(/^\d{4}-\d\d-\d\dT[\d:.]+Z$/);
const ask = { kind: "approval", question: "Go on?" };
const echo = chain({ copy: { kind: "assign", value: "{{ inputs }}" } }, "{{ steps.copy.output }}");
const each = (body) => ({ kind: "foreach", over: "{{ inputs.list }}", body: { steps: body } });

const workflows = [
  { name: "echo", ...echo },
  { name: "gated", ...chain({ ask }, "approved") },
  {
    name: "failing",
    steps: {
      start: { kind: "manual" },
      stop: { kind: "fail", depends_on: "start", when: "!has(inputs.stock)", message: "out of stock" },
      done: { kind: "finish", depends_on: "start", when: "has(inputs.stock)" },
    },
  },
];
const [api, remote] = await Promise.all([serve({ workflows }), Remote.start()]);
afterAll(() => Promise.all([api.dispose(), remote.close()]));

const approve = async (run) => api.answer((await api.gates(run.id))[0], { decision: "approve" });
const idsOf = (records) => records.map(({ id }) => id);

describe("starting", () => {
  test("a start is answered with 202 and a run that can be read at once", async () => {
    const { status, headers, json } = await api.call("POST", "/v1/workflows/gated/runs");
    expect(status).toBe(202);
    expect(json.id).toBe(encodeURIComponent(json.id));
    expect(await api.ok("GET", headers.get("location"))).toMatchObject({ id: json.id, inputs: {}, finished_at: null });
  });

  test("a run that ends within `wait` is answered with 200 and its whole record", async () => {
    const { hash } = await api.ok("GET", "/v1/workflows/echo");
    const reply = await api.call("POST", "/v1/workflows/echo/runs?wait=40s", { inputs: { n: 1 } }, { as: "alice" });
    const step = { status: "done", error: null, attempt: 1, started_at: TIME, finished_at: TIME };
    expect(reply.status).toBe(200);
    expect(reply.json).toEqual({
      id: expect.any(String),
      workflow: "echo",
      hash,
      status: "completed",
      inputs: { n: 1 },
      output: { n: 1 },
      error: null,
      cause: null,
      key: null,
      principal: "alice",
      parent: null,
      ancestors: [],
      created_at: TIME,
      finished_at: TIME,
      tokens: 0,
      steps: {
        start: { ...step, kind: "manual", output: { requested_by: "alice" } },
        copy: { ...step, kind: "assign", output: { n: 1 } },
        done: { ...step, kind: "finish", output: { n: 1 } },
      },
    });
    expect(await api.get(reply.json.id)).toEqual(reply.json);
  });

  test("a run that fails within `wait` is still a 200, with its error", async () => {
    const reply = await api.call("POST", "/v1/workflows/failing/runs?wait=40s");
    expect(reply).toMatchObject({ status: 200, json: { status: "failed", steps: { stop: { status: "failed" } } } });
    expect(reply.json.error).toContain("out of stock");
  });

  test("a run that outlasts `wait` is answered with 202, and a later `wait` holds until it ends", async () => {
    const { status, json: run } = await api.call("POST", "/v1/workflows/gated/runs?wait=100ms");
    expect(status).toBe(202);
    await api.reaches(run.id, "suspended");
    expect(await api.ok("GET", `/v1/runs/${run.id}?wait=50ms`)).toMatchObject({ status: "suspended" });
    const waiting = [api.ended(run.id), api.ended(run.id)];
    await approve(run);
    expect(await Promise.all(waiting)).toMatchObject([{ output: "approved" }, { output: "approved" }]);
  });

  test("one idempotency key makes one run, however many requests carry it at once", async () => {
    await api.define("charge", chain({ pay: remote.post("/charge") }));
    const keyed = { headers: { "idempotency-key": "order 1" } };
    const runs = await Promise.all(Array.from({ length: 8 }, () => api.run("charge", {}, keyed)));
    runs.push(await api.run("charge", { other: "inputs" }, keyed));
    expect(runs).toEqual(Array(9).fill(runs[0]));
    expect(await api.runsOf("charge")).toHaveLength(1);
    expect(remote.callsTo("/charge")).toHaveLength(1);
  });

  test("an idempotency key is scoped by principal and workflow", async () => {
    const headers = { "idempotency-key": "shared" };
    const runs = await Promise.all([
      api.begin("echo", {}, { headers, as: "alice" }),
      api.begin("echo", {}, { headers, as: "bob" }),
      api.begin("failing", {}, { headers, as: "alice" }),
    ]);
    expect(new Set(idsOf(runs)).size).toBe(3);
  });

  test("`start` chooses the start that fires, and its inputs lie under the caller's", async () => {
    const steps = {
      usual: { kind: "manual" },
      rush: { kind: "manual", inputs: { speed: "rush", note: "none" } },
      done: { kind: "finish", depends_on: ["usual", "rush"], output: "{{ inputs }}" },
    };
    await api.define("two", { steps });
    const run = await api.ok("POST", "/v1/workflows/two/runs?wait=40s", { start: "rush", inputs: { note: "mine" } });
    expect(run).toMatchObject({ output: { speed: "rush", note: "mine" }, steps: { usual: { status: "skipped" } } });
    expectProblem(await api.call("POST", "/v1/workflows/two/runs", { start: "rsuh" }), 422, 'did you mean "rush"?');
  });
});

describe("listing", () => {
  const KEYS = ["a", "O'Brien", 'C:\\dir "b"\\', "100%_", "é\n😀", "a"];
  const made = [];
  beforeAll(async () => {
    const guard = { kind: "assert", condition: "inputs.key != 'a'" };
    await api.define("listed", chain({ guard }, null, { key: "{{ inputs.key }}" }));
    for (const key of KEYS) made.push(await api.run("listed", { key }));
  });
  const listed = async (query) => idsOf((await api.ok("GET", `/v1/runs?${new URLSearchParams(query)}`)).runs);

  test("runs come newest first, as summaries", async () => {
    const summaries = made.map(({ inputs: _, output: __, steps: ___, ...summary }) => summary);
    expect(await api.ok("GET", "/v1/runs?workflow=listed")).toEqual({ runs: summaries.toReversed(), next: null });
  });

  test("filters combine, and an empty one is none", async () => {
    expect(await listed({ workflow: "listed", status: "failed" })).toEqual(idsOf([made[5], made[0]]));
    expect(await listed({ workflow: "listed", status: "completed", key: "a" })).toEqual([]);
    expect(await listed({ workflow: "listed", status: "", key: "", limit: "" })).toHaveLength(KEYS.length);
    expect(await listed({ workflow: "list" })).toEqual([]);
  });

  test("a key is matched as text, whatever it holds", async () => {
    for (const run of made.slice(1, 5)) expect(await listed({ key: run.key })).toEqual([run.id]);
    for (const key of ["%", "' OR ''='", "\\' OR 1=1 --", "\0"]) expect(await listed({ key })).toEqual([]);
  });

  test("pages hold each run once, though runs start between them", async () => {
    const first = await api.ok("GET", "/v1/runs?workflow=listed&limit=3");
    await api.run("listed", { key: "late" });
    const second = await api.ok("GET", `/v1/runs?workflow=listed&limit=3&cursor=${first.next}`);
    expect(idsOf([...first.runs, ...second.runs])).toEqual(idsOf(made).toReversed());
    expect(second.next).toBeNull();
  });

  test("runs that start at the same moment are paged without a gap", async () => {
    await api.define("burst", echo);
    const runs = await Promise.all(Array.from({ length: 12 }, () => api.begin("burst")));
    const pages = await pagesOf(api, "/v1/runs?workflow=burst&limit=5", "runs");
    expect(pages.map((page) => page.length)).toEqual([5, 5, 2]);
    expect(idsOf(pages.flat()).sort()).toEqual(idsOf(runs).sort());
  });
});

describe("the steps of bodies", () => {
  test("they are paged apart from the run's record, each once", async () => {
    await api.define("double", chain({ each: each({ twice: { kind: "assign", value: "CEL: item * 2" } }) }));
    const list = Array.from({ length: 1200 }, (_, index) => index);
    const run = await api.run("double", { list });
    expect(Object.keys(run.steps)).toEqual(["start", "each", "done"]);
    const pages = await pagesOf(api, `/v1/runs/${run.id}/steps?limit=500`, "steps");
    expect(pages.map((page) => page.length)).toEqual([500, 500, 200]);
    const outputs = Object.fromEntries(pages.flat().map(({ id, output }) => [id, output]));
    expect(outputs).toEqual(Object.fromEntries(list.map((item) => [`each[${item}].twice`, item * 2])));
  });

  test("those under way come last, and no page is longer than its limit", async () => {
    const body = { note: { kind: "noop" }, ask: { ...ask, depends_on: "note" } };
    await api.define("lanes", chain({ each: { ...each(body), batch: { parallel: 5 } } }));
    const run = await api.begin("lanes", { list: [0, 1, 2, 3, 4] });
    await api.gates(run.id, 5);
    const pages = await pagesOf(api, `/v1/runs/${run.id}/steps?limit=3`, "steps");
    expect(pages.map((page) => page.length)).toEqual([3, 3, 3, 1]);
    expect(pages.flat().map(({ status }) => status)).toEqual([...Array(5).fill("done"), ...Array(5).fill("suspended")]);
    expect(new Set(idsOf(pages.flat())).size).toBe(10);
  });
});

describe("events", () => {
  const outline = (events) => events.map(({ type, step, status }) => [type, step, status].filter(Boolean).join(" "));

  test("a stream gives the history, then live events, and ends with the run", async () => {
    const run = await api.begin("gated");
    const [gate] = await api.gates(run.id);
    const { reply, events, closed } = await watch(api, run.id);
    expect(reply.headers.get("content-type")).toContain("text/event-stream");
    await until("the history", () => events.some(({ status }) => status === "suspended"));
    await api.answer(gate, { decision: "approve", comment: "two\nlines" });
    await closed;
    expect(outline(events)).toEqual([
      ...["run running", "step start done", "step ask suspended", "gate.opened ask", "run suspended"],
      ...["gate.decided ask", "step ask done", "step done done", "run completed"],
    ]);
    expect(events.find(({ type }) => type === "gate.opened")).toMatchObject({ gate: gate.id, question: "Go on?" });
    expect(events.find(({ type }) => type === "gate.decided").votes).toMatchObject([{ comment: "two\nlines" }]);
    for (const event of events) expect(event).toMatchObject({ eventId: String(event.seq), at: TIME });
    expect(await (await watch(api, run.id)).closed).toEqual(events);
  });

  test("Last-Event-ID resumes after any event, with no gap and no repeat", async () => {
    const run = await api.begin("gated");
    await approve(run);
    const all = await (await watch(api, run.id)).closed;
    for (const [index, { eventId }] of all.entries()) {
      const { closed } = await watch(api, run.id, { "last-event-id": eventId });
      expect(await closed).toEqual(all.slice(index + 1));
    }
  });

  test("a client that has an ended run's last event is told with 204 not to connect again", async () => {
    const run = await api.run("echo");
    const all = await (await watch(api, run.id)).closed;
    expect((await watch(api, run.id, { "last-event-id": all.at(-1).eventId })).reply.status).toBe(204);
  });

  test("a stream that resumes on a waiting run opens at once, and gives only what is new", async () => {
    const run = await api.begin("gated");
    const first = await watch(api, run.id);
    await until("the wait", () => first.events.some(({ type, status }) => type === "run" && status === "suspended"));
    const seen = first.events.length;
    const second = await watch(api, run.id, { "last-event-id": first.events.at(-1).eventId });
    await approve(run);
    expect(await second.closed).toEqual((await first.closed).slice(seen));
  });
});

describe("cancelling", () => {
  const cancel = (run, body = undefined) => api.call("POST", `/v1/runs/${run.id}/cancel`, body);

  test("a cancelled run keeps the reason, drops its call, and can be cancelled again", async () => {
    remote.hold("/slow");
    await api.define("slow", chain({ call: remote.post("/slow") }));
    const run = await api.begin("slow");
    const call = await remote.called("/slow");
    expect([200, 202]).toContain((await cancel(run, { reason: "wrong order" })).status);
    const ended = await api.ended(run.id);
    expect(ended).toMatchObject({ status: "cancelled", steps: { call: { status: "cancelled" } } });
    expect(ended.error).toContain("wrong order");
    await expect.poll(() => call.state).toBe("dropped");
    expect(await cancel(run)).toMatchObject({ status: 200, json: ended });
    const events = await (await watch(api, run.id)).closed;
    expect(events.at(-1)).toMatchObject({ type: "run", status: "cancelled", by: "ops" });
  });

  test("a run that has ended another way is a conflict, and stays as it is", async () => {
    const run = await api.run("echo");
    expectProblem(await cancel(run), 409, "already ended as completed");
    expect(await api.get(run.id)).toEqual(run);
  });
});

describe("artifacts", () => {
  test("a large output is an artifact that holds the same value", async () => {
    const inputs = { text: "é😀".repeat(900_000) };
    const run = await api.run("echo", inputs);
    expect(run.output).toEqual({ $artifact: expect.any(String), size: Buffer.byteLength(JSON.stringify(inputs)) });
    expect(run.steps.copy.output).toEqual(run.output);
    const { json, headers } = await api.call("GET", `/v1/artifacts/${run.output.$artifact}`);
    expect(headers.get("content-type")).toContain("application/json");
    expect(json.text === inputs.text).toBe(true);
    expectProblem(await api.call("GET", `/v1/artifacts/${run.id}.${"0".repeat(32)}`), 404, "no artifact");
  });

  test("an output under the limit stays in the record", async () => {
    const inputs = { text: "x".repeat(60_000) };
    expect((await api.run("echo", inputs)).output).toEqual(inputs);
  });
});

test("a stop ends open streams and waits, and only the runs that ended badly have logged an error", async () => {
  const run = await api.begin("gated");
  await api.reaches(run.id, "suspended");
  const waiting = api.ended(run.id);
  const { closed } = await watch(api, run.id);
  await api.call("HEAD", `/v1/runs/${run.id}/events`);
  expect(api.log.replaceAll(/^.*"event":"(run|step)\.ended".*"status":"(failed|cancelled)".*$/gm, "")).not.toMatch(
    /warn|error/i,
  );
  expect(await api.kill("SIGTERM")).toBe(0);
  expect(await waiting).toMatchObject({ status: "suspended" });
  expect((await closed).at(-1)).toMatchObject({ status: "suspended" });
});
