import { describe, expect, test } from "vitest";
import { viewOf } from "../../src/engine/view.ts";
import { sha256 } from "../../src/values/text.ts";
import { deployment, line } from "../support/runs.ts";
import { around, begin, decide, deny, errorsOf, flow, play, recordOf, STUB } from "../support/virtual.ts";

const post = (path, more = {}) => ({ kind: "http", method: "POST", url: STUB + path, ...more });
const booking = (name, undo = {}, more = {}) => post(`/${name}`, { compensate: post(`/undo-${name}`, undo), ...more });
const DECLINE = { kind: "fail", message: "card declined" };
const CANCEL = { type: "cancel", by: "ops", reason: null };

const saga = (steps, top = {}) => line("saga", JSON.stringify(steps), top);
const pathsOf = (calls) => calls.map(({ path }) => path);

describe("a run that does not complete", () => {
  test("undoes its done steps, the last to finish first", async () => {
    const { status, error, calls } = await play(
      flow({
        slow: booking("slow", {}, { depends_on: "start", query: { ms: 900 } }),
        quick: booking("quick", {}, { depends_on: "start" }),
        never: booking("never", {}, { depends_on: "start", when: "false" }),
        pay: booking("pay", {}, { depends_on: ["slow", "quick"], query: { status: 402 } }),
        ship: booking("ship", {}, { depends_on: "pay" }),
        done: { kind: "finish", depends_on: "ship" },
      }),
    );
    expect([status, error]).toEqual(["failed", expect.stringMatching(/^step "pay" failed: HTTP status 402[^;]*$/)]);
    expect(pathsOf(calls)).toEqual(["/slow", "/quick", "/pay", "/undo-slow", "/undo-quick"]);
  });

  test.each([
    ["refused", { last: { kind: "finish", status: "refused" } }, {}],
    ["cancelled", { last: { kind: "finish", status: "cancelled" } }, {}],
    ["stalled", { last: { kind: "noop", when: "false" } }, {}],
    ["failed", { last: { kind: "sleep", duration: "1h" } }, { limits: { deadline: "1m" } }],
    ["failed", { last: { kind: "noop" } }, { limits: { steps: 1 } }],
    ["failed", { last: { kind: "noop", when: "1 / 0 > 0" } }, {}],
  ])("ends %s after its compensations: %j %j", async (status, steps, top) => {
    const played = await play(saga({ a: booking("a"), ...steps }, top));
    expect([played.status, pathsOf(played.calls)]).toEqual([status, ["/a", "/undo-a"]]);
    expect(viewOf(played.run.state).compensation).toEqual({ endsAs: status, left: 0, done: 1, failed: 0 });
    expect(played.cause).toBe(top.limits ? (top.limits.deadline ? "deadline" : "limit") : null);
  });

  test("is undone when an approval is denied", async () => {
    const { run, calls } = await begin(saga({ a: booking("a"), ask: { kind: "approval", question: "Go?" } }));
    await decide(run, "ask", deny());
    await run.runUntil();
    expect([run.state.status, pathsOf(calls)]).toEqual(["refused", ["/a", "/undo-a"]]);
  });

  test("is the only kind that is undone", async () => {
    const { status, calls, run } = await play(saga({ a: booking("a") }));
    expect([status, pathsOf(calls), run.state.compensation]).toEqual(["completed", ["/a"], undefined]);
  });
});

describe("a compensation", () => {
  test("is rendered at the end, and has its step's output as its source", async () => {
    const json = {
      own: "{{ steps.a.output.json.path }}",
      source: "${ source.status }",
      why: "{{ steps.pay.error }}",
      seen: "{{ vars.note }}",
    };
    const { calls } = await play(
      saga({ a: booking("a", { json }), note: { kind: "assign", value: "later" }, pay: DECLINE }),
    );
    expect(calls[1].body).toEqual({ own: "/a", source: 200, why: "card declined", seen: "later" });
  });

  test("has its own retry and its own idempotency key", async () => {
    const undo = { query: { fail: 2 }, retry: { max: 2, backoff: "1m" } };
    const { calls, run, elapsedMs } = await play(saga({ a: booking("a", undo), pay: DECLINE }));
    const key = sha256("virtual.a.compensate").slice(0, 32);
    expect(calls.slice(1).map(({ headers }) => headers["idempotency-key"])).toEqual([key, key, key]);
    expect(viewOf(run.state).steps[1]).toMatchObject({ status: "done", compensation: { status: "done", attempt: 3 } });
    expect(elapsedMs).toBeGreaterThan(120_000);
  });

  test.each([
    ["its call fails", post("/undo-b", { query: { status: 500 } }), "HTTP status 500"],
    ["it cannot be rendered", post("/undo-b", { json: "{{ steps.b.output.nothing }}" }), "nothing"],
    ["its guard fails", { kind: "noop", when: "1 / 0 > 0" }, "when:"],
    ["it times out", { kind: "approval", question: "Undo?", timeout: "1h" }, "timed out"],
  ])("is recorded as failed when %s, and the rest still run", async (_, compensate, why) => {
    const { status, error, calls, run } = await play(
      saga({ a: booking("a"), b: post("/b", { compensate }), pay: DECLINE }),
    );
    expect([status, pathsOf(calls).at(-1)]).toEqual(["failed", "/undo-a"]);
    expect(error).toMatch(/^step "pay" failed: card declined; 1 compensation failed: step "b.compensate" failed: /);
    expect(viewOf(run.state).steps[2].compensation.error).toContain(why);
    expect(run.state.compensation).toMatchObject({ left: 0, done: 1, failed: 1 });
  });

  test("that a person denies fails, and the run keeps its status", async () => {
    const b = post("/b", { compensate: { kind: "approval", question: "Undo?" } });
    const { run, calls } = await begin(saga({ a: booking("a"), b, pay: DECLINE }));
    await decide(run, "b.compensate", deny());
    await run.runUntil();
    expect([run.state.status, run.state.compensation.failed, pathsOf(calls).at(-1)]).toEqual(["failed", 1, "/undo-a"]);
  });

  test("may be skipped by its guard, as for a step that failed under on_error: continue", async () => {
    const tolerant = (name, undo) => booking(name, undo, { query: { status: 500 }, on_error: "continue" });
    const steps = { a: tolerant("a", {}), b: tolerant("b", { when: "steps.b.error == null" }), pay: DECLINE };
    const { calls, run } = await play(saga(steps));
    expect(pathsOf(calls)).toEqual(["/a", "/b", "/undo-a"]);
    expect(viewOf(run.state).steps[2].compensation.status).toBe("skipped");
  });

  test("may have a body", async () => {
    const body = { steps: { one: post("/undo/{{ item }}", { json: "{{ steps.a.output }}" }) } };
    const a = { kind: "assign", value: ["x", "y"], compensate: { kind: "foreach", over: "${ source }", body } };
    const { calls } = await play(saga({ a, pay: DECLINE }));
    expect(calls.map(({ path, body }) => `${path} ${body}`)).toEqual(["/undo/x x,y", "/undo/y x,y"]);
  });

  test("of a body step sees its element, its siblings and the enclosing bodies, which have closed", async () => {
    const json = "{{ trip.city }} {{ night }} {{ index }} {{ steps.quote.output }} {{ steps.book.output.json.body }}";
    const book = booking("room", { json }, { json: "{{ trip.city }}{{ night }}" });
    const nights = { kind: "foreach", depends_on: "quote", over: [1, 2], as: "night", body: { steps: { book } } };
    const body = { steps: { quote: { kind: "template", text: "q-{{ trip.city }}" }, nights } };
    const trips = { kind: "foreach", over: [{ city: "A", pad: "x".repeat(50_000) }, { city: "B" }], as: "trip", body };
    const { calls, run } = await play(saga({ trips, pay: DECLINE }));
    const undone = calls.filter(({ path }) => path === "/undo-room");
    expect(undone.map(({ body }) => body)).toEqual(["B 2 1 q-B B2", "B 1 0 q-B B1", "A 2 1 q-A A2", "A 1 0 q-A A1"]);
    expect(new Set(undone.map(({ headers }) => headers["idempotency-key"])).size).toBe(4);
    expect(run.history.findLast(({ type }) => type === "step").step).toMatchObject({
      id: "trips[0].nights[0].book.compensate",
      status: "done",
    });
  });

  test("runs for each pass of a step that the run was sent back over, with that pass's data", async () => {
    const { calls } = await play(
      flow({
        n: { kind: "assign", depends_on: "start", value: "CEL: has(vars.n) ? vars.n + 1 : 1" },
        a: booking(
          "a",
          { json: ["{{ steps.n.output }}", "{{ steps.a.output.json.body }}"] },
          { depends_on: "n", json: "{{ vars.n }}" },
        ),
        again: { kind: "branch", depends_on: "a", cases: [{ when: "vars.n < 2", goto: "n" }], default: "done" },
        done: { kind: "finish", depends_on: "again", status: "refused" },
      }),
    );
    expect(calls.slice(2).map(({ body }) => String(body))).toEqual(["2,2", "1,1"]);
    expect(new Set(calls.map(({ headers }) => headers["idempotency-key"])).size).toBe(4);
  });

  test("of each of 2,000 elements leaves the saved state small", async () => {
    const one = { kind: "noop", compensate: { kind: "assign", value: "{{ item }}", writes: "last" } };
    const each = { kind: "foreach", over: [...Array(2000).keys()], body: { steps: { one } } };
    const { run } = await begin(saga({ each, nap: { kind: "sleep", duration: "1h" }, pay: DECLINE }));
    await run.runFor(1000);
    expect(JSON.stringify(run.state).length).toBeLessThan(40_000);
    await run.runUntil();
    expect([run.state.compensation.done, run.state.vars[0][1].tail]).toEqual([2000, [["overwrite", 0]]]);
  });
});

describe("a call in flight at the end", () => {
  const lanes = (ms) =>
    flow({
      a: booking("a", {}, { depends_on: "start" }),
      nap: { kind: "sleep", depends_on: "a", duration: "1s" },
      b: booking("b", { json: "${ source.status }" }, { depends_on: "nap", query: { ms } }),
      pay: { ...DECLINE, depends_on: "nap" },
      done: { kind: "finish", depends_on: ["b", "pay"] },
    });

  test("is aborted, and its step is not undone", async () => {
    const { calls, steps, elapsedMs } = await play(lanes(60_000));
    expect([pathsOf(calls), steps.b.status, elapsedMs]).toEqual([["/a", "/b", "/undo-a"], "cancelled", 1000]);
  });

  test("is undone first if its reply had come", async () => {
    const { calls, steps } = await play(lanes(0));
    expect([pathsOf(calls), steps.b.status, calls[2].body]).toEqual([["/a", "/b", "/undo-b", "/undo-a"], "done", 200]);
  });
});

describe("while it compensates, a run", () => {
  const slow = (name = "saga") => ({
    ...saga({ a: booking("a"), b: booking("b", { query: { ms: 5000 } }), pay: DECLINE }),
    name,
  });

  test("is live, and its parent and event starts hear of its end only afterwards", async () => {
    const listener = flow(
      { on: { kind: "event", on: "workflow.failed" }, done: { kind: "finish", depends_on: "on" } },
      { name: "listener" },
    );
    const parent = line("parent", "call: {kind: workflow, name: saga, on_error: continue}");
    const { start, world, runsOf } = await deployment(slow(), parent, listener);
    const above = await start("parent");
    await world.runFor(4000);
    const [{ state }] = runsOf("saga");
    expect([state.status, state.finishedAt, above.hasEnded, runsOf("listener")]).toEqual(["running", null, false, []]);
    await world.runFor(1000);
    expect([recordOf(above).output.status, runsOf("listener").length]).toEqual(["failed", 1]);
  });

  test("tells its history, and ends it with its final status", async () => {
    const { run } = await play(slow());
    const told = run.history.map((entry) => `${entry.step?.id ?? entry.type} ${entry.step?.status ?? entry.status}`);
    expect(told.slice(told.indexOf("compensating failed"))).toEqual([
      "compensating failed",
      ...["b.compensate running", "b.compensate done", "a.compensate running", "a.compensate done"],
      "run failed",
    ]);
  });

  test("takes no notice of a cancellation, unless that gives up on the compensations", async () => {
    const { run, calls } = await begin(slow());
    run.send(CANCEL, 1000);
    await run.runFor(2000);
    expect(run.hasEnded).toBe(false);
    run.send({ ...CANCEL, abandons: true });
    await run.runUntil();
    expect(recordOf(run)).toMatchObject({
      status: "failed",
      error: expect.stringContaining("; 2 compensations did not run"),
    });
    expect(pathsOf(calls)).toEqual(["/a", "/b", "/undo-b"]);
  });
});

test.each([
  ["{kind: noop, compensate: undo}", 'step "it.compensate": it must be a map with a kind'],
  ["{kind: noop, compensate: {kind: http}}", 'step "it.compensate": kind "http" requires field "url"'],
  ["{kind: noop, compensate: {kind: finish}}", "a compensation cannot be a finish"],
  ["{kind: noop, compensate: {kind: manual}}", "a compensation cannot be a start"],
  ["{kind: noop, compensate: {kind: noop, depends_on: start}}", "a compensation has no depends_on"],
  ['{kind: noop, compensate: {kind: noop, on_error: "goto:done"}}', "a compensation cannot route"],
  ["{kind: noop, compensate: {kind: noop, compensate: {kind: noop}}}", "cannot have one of its own"],
  ["{kind: finish, compensate: {kind: noop}}", "a finish has nothing to compensate"],
  [
    "{kind: subgraph, compensate: {kind: noop}, body: {steps: {compensate: {kind: noop}}}}",
    "give this step another id",
  ],
])("%s is refused at load", (step, message) => {
  expect(errorsOf(around(step))).toEqual([expect.stringContaining(message)]);
});
