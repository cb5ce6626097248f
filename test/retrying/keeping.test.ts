import { expect, test } from "vitest";
import { chain } from "../support/stepwell.ts";
import { approve, begin, decide, deny, flow, load, recordOf, STUB } from "../support/virtual.ts";

const post = (path, more = {}) => ({ kind: "http", method: "POST", url: STUB + path, idempotency: true, ...more });
const line = (steps, output = undefined, more = {}) =>
  JSON.parse(JSON.stringify({ name: "sample", ...chain(steps, output, more) }));
const each = (over, steps, more = {}) => ({ kind: "foreach", over, batch: { parallel: 1 }, body: { steps }, ...more });
const failsAt = (element) => `?fail=\${item = ${element} ? 1 : 0}`;
const gate = (more = {}) => ({ kind: "approval", question: "OK?", ...more });
const flaky = post("/flaky?fail=1");

/** Runs the document as far as it goes. Each `retry` is of the latest run, and gives the paths that it called. */
async function ran(document, first = async (_run) => {}) {
  const { run, calls } = await begin(document);
  await first(run);
  await run.runUntil();
  const { simulation } = run;
  const keysOf = (path) => calls.filter((call) => call.path === path).map(({ headers }) => headers["idempotency-key"]);
  async function retry({ from = undefined, latest: mended = undefined } = {}) {
    const latest = mended && load(mended);
    if (latest) await simulation.configure([latest]);
    const before = calls.length;
    const next = await simulation.retry([...simulation.runs.values()].at(-1), { from, latest });
    await next.runUntil();
    return { ...recordOf(next), run: next, paths: calls.slice(before).map(({ path }) => path) };
  }
  return { retry, keysOf, calls };
}

test("a retry goes on from the failed step under its old key, with the outputs and variables of the others", async () => {
  const steps = { a: post("/a?size=5000"), id: { kind: "assign", value: "{{ run.id }}" }, flaky, z: post("/z") };
  const { retry, keysOf } = await ran(line(steps, ["CEL: size(steps.a.output.body)", "{{ vars.id }}"]));
  expect(await retry()).toMatchObject({
    output: [5000, "virtual"],
    paths: ["/flaky", "/z"],
    steps: { a: { kept: true } },
  });
  expect(keysOf("/flaky")).toEqual([expect.any(String), keysOf("/flaky")[0]]);
});

test("from a chosen step, what follows runs again, what is beside it does not, and no write counts twice", async () => {
  const add = (value, depends_on) => ({ kind: "assign", value, writes: "log", mode: "append", depends_on });
  const { retry } = await ran(
    flow({
      one: add(1, "start"),
      a: post("/a", { depends_on: "one" }),
      two: add(2, "a"),
      side: post("/side", { depends_on: "start" }),
      done: { kind: "finish", depends_on: ["two", "side"], output: "{{ vars.log }}" },
    }),
  );
  await expect(retry()).rejects.toThrow("name a step to retry from");
  expect(await retry({ from: "a" })).toMatchObject({ output: [1, 2], paths: ["/a"] });
  expect((await retry({ from: "start" })).paths.sort()).toEqual(["/a", "/side"]);
});

test("nested bodies keep their finished steps through retry after retry", async () => {
  const inner = each([1, 2], {
    put: post("/put/{{ row }}/{{ item }}"),
    get: post(`/get/{{ row }}/{{ item }}${failsAt(2)}`, { depends_on: "put" }),
  });
  const { retry } = await ran(line({ rows: each(["a", "b"], { inner }, { as: "row" }) }));
  expect((await retry()).paths).toEqual(["/get/a/2", "/put/b/1", "/get/b/1", "/put/b/2", "/get/b/2"]);
  expect(await retry({ from: "rows" })).toMatchObject({ status: "completed", paths: ["/get/b/2"] });
  expect((await retry({ from: "rows" })).paths).toHaveLength(8);
});

test("a step that is added to a body is not run for the finished elements, which keep their results", async () => {
  const send = post(`/send/{{ item }}${failsAt(2)}`);
  const output = "CEL: steps.each.output.map(reply, reply.json.path)";
  const { retry } = await ran(line({ each: each([1, 2], { send }) }, output));
  const latest = line(
    { each: each([1, 2], { send, log: post("/log/{{ item }}", { depends_on: "send" }) }), flaky },
    output,
  );
  expect((await retry({ latest })).paths).toEqual(["/send/2", "/log/2", "/flaky"]);
  expect(await retry()).toMatchObject({ output: ["/send/1", "/log/2"], paths: ["/flaky"] });
});

test("kept elements do not wait for a fan-out's rate", async () => {
  const paced = each([1, 2, 3], { send: post(`/{{ item }}${failsAt(3)}`) }, { batch: { parallel: 1, rate: "1/1h" } });
  const { run, status } = await (await ran(line({ paced }))).retry();
  expect([status, run.state.finishedAt - run.state.createdAt]).toEqual(["completed", 0]);
});

test("a race keeps its winner, and a failure that the workflow dealt with stands", async () => {
  const branches = {
    slow: { steps: { a: post("/slow?ms=900") } },
    fast: { steps: { a: post("/1"), b: post("/2", { depends_on: "a" }) } },
  };
  const steps = {
    race: { kind: "race", branches },
    tolerant: each([1, 2], { send: post(`/t/{{ item }}${failsAt(1)}`) }, { on_error: "continue" }),
    late: { kind: "subgraph", timeout: "1s", on_error: "continue", body: { steps: { a: post("/late?ms=5000") } } },
    flaky,
  };
  const { retry } = await ran(line(steps, ["{{ steps.race.output.winner }}", "CEL: steps.tolerant.output[0].index"]));
  expect(await retry()).toMatchObject({ output: ["fast", 0], paths: ["/flaky"], steps: { race: { kept: true } } });
});

test("a failure that was routed to a failed finish is where the retry goes on", async () => {
  const { retry } = await ran(
    flow({
      a: post("/a?status=500", { depends_on: "start", on_error: "goto:flaky" }),
      flaky: { ...flaky, on_error: "goto:alert" },
      done: { kind: "finish", depends_on: "flaky" },
      alert: post("/alert"),
      failed: { kind: "finish", status: "failed", depends_on: "alert" },
    }),
  );
  expect(await retry()).toMatchObject({ status: "completed", paths: ["/flaky"] });
});

test("each pass of a loop is kept with its own output", async () => {
  const { retry } = await ran(
    flow({
      count: {
        kind: "assign",
        depends_on: "start",
        value: "{{ env.idempotency_key }}",
        writes: "seen",
        mode: "append",
      },
      call: post("/${$count(vars.seen)}?fail=${$count(vars.seen) = 3 ? 1 : 0}", { depends_on: "count" }),
      again: {
        kind: "branch",
        depends_on: "call",
        cases: [{ when: "CEL: size(vars.seen) < 4", goto: "count" }],
        default: "done",
      },
      done: { kind: "finish", output: "{{ vars.seen }}" },
    }),
  );
  const { paths, output } = await retry();
  expect([paths, new Set(output).size]).toEqual([["/3", "/4"], 4]);
});

test("a compensated step runs again with a new key, and what was computed from it is computed again", async () => {
  const steps = {
    hold: post("/hold", { json: "{{ run.id }}", compensate: post("/release") }),
    id: { kind: "assign", value: "{{ steps.hold.output.json.body }}" },
    mail: post("/mail"),
    ship: post("/ship?fail=2"),
  };
  const { retry, keysOf } = await ran(line(steps, "{{ vars.id }}"));
  expect((await retry()).paths).toEqual(["/hold", "/ship", "/release"]);
  expect(await retry()).toMatchObject({ output: "virtual3", paths: ["/hold", "/ship"] });
  expect(["/hold", "/release", "/ship"].map((path) => new Set(keysOf(path)).size)).toEqual([3, 2, 1]);
});

test("compensated elements run again, and a step whose compensation failed is kept and still to be undone", async () => {
  const steps = {
    stuck: post("/stuck", { compensate: post("/unstick?fail=1") }),
    each: each([1, 2], { book: post("/book/{{ item }}", { compensate: post("/unbook") }) }),
    ship: post("/ship?status=500"),
  };
  const { retry, keysOf } = await ran(line(steps));
  expect((await retry()).paths).toEqual(["/book/1", "/book/2", "/ship", "/unbook", "/unbook", "/unstick"]);
  expect(["/book/1", "/unstick"].map((path) => new Set(keysOf(path)).size)).toEqual([2, 1]);
});

test("a fan-out whose list has changed with a step before it begins anew, under new keys", async () => {
  const steps = {
    list: post("/list", { json: ["{{ run.id }}"], compensate: post("/unlist") }),
    each: each("{{ steps.list.output.json.body }}", { send: post("/send") }),
    flaky,
  };
  const { retry, keysOf } = await ran(line(steps));
  expect((await retry()).paths).toEqual(["/list", "/send", "/flaky"]);
  expect(new Set(keysOf("/send")).size).toBe(2);
});

const approving = (run) => decide(run, "gate", approve());

test.each([
  ["is kept if nothing has changed", {}, {}, "completed"],
  ["is asked again if its question has changed", {}, { question: "Sure?" }, "suspended"],
  ["is asked again if its details have changed", {}, { details: { amount: 2 } }, "suspended"],
  ["is asked again if it now needs more people", {}, { required: 2 }, "suspended"],
  ["is asked again if a step before it runs again", { compensate: post("/undo") }, {}, "suspended"],
])("an approval %s", async (_, before, change, status) => {
  const steps = { a: post("/a", before), b: post("/b"), gate: gate({ details: { amount: 1 } }), flaky };
  const { retry } = await ran(line(steps), approving);
  const { run } = await retry({ latest: line({ ...steps, gate: { ...steps.gate, ...change } }) });
  expect([run.state.status, run.openGates.length]).toEqual([status, status === "suspended" ? 1 : 0]);
});

test("a denial is asked again, never passed over", async () => {
  const { retry } = await ran(line({ gate: gate(), z: post("/z") }), (run) => decide(run, "gate", deny()));
  expect(await retry()).toMatchObject({ status: "suspended", paths: [] });
});

test("a retry that ends early passes on what it never came to, but no approval from before a step that it ran", async () => {
  const steps = { gate: gate(), b: post("/b"), flaky };
  const { retry } = await ran(line(steps), approving);
  const added = { n: post("/new"), m: post("/newer?fail=1") };
  expect((await retry({ latest: line({ ...added, ...steps }) })).paths).toEqual(["/new", "/newer"]);
  const { run, paths } = await retry();
  expect([paths, run.openGates.length]).toEqual([["/newer"], 1]);
  await approving(run);
  await run.runUntil();
  expect(recordOf(run)).toMatchObject({ status: "completed", steps: { b: { kept: true } } });
});

const fitting = {
  a: post("/a"),
  v: { kind: "assign", value: 1 },
  each: each([1], { send: post("/send") }),
  flaky,
};

test.each([
  [{ a: { kind: "noop" } }, 'kept step "a": its kind was http, and is now noop; retry from "a"', "a"],
  [{ a: post("/a", { output_schema: { type: "string" } }) }, 'kept step "a": its output does not match', "a"],
  [{ v: { ...fitting.v, writes: "w" } }, 'kept step "v": it wrote vars.v', "v"],
  [{ each: { ...fitting.each, over: [2] } }, 'kept step "each": its "over" has changed', "each"],
  [{ each: each([1], { put: post("/put") }) }, 'kept step "each[0].send": it is no longer there', "each"],
])(
  "a definition that does not fit is refused by the step's name, and taken from there (%#)",
  async (change, message, from) => {
    const { retry } = await ran(line(fitting));
    const latest = line({ ...fitting, ...change });
    await expect(retry({ latest })).rejects.toThrow(message);
    expect((await retry({ latest, from })).steps[from].kept).toBeUndefined();
  },
);

test("a step to retry from must be one of the top level that the run came to", async () => {
  const { retry } = await ran(line({ ...fitting, z: post("/z") }));
  await expect(retry({ from: "z" })).rejects.toThrow('never came to step "z"');
  await expect(retry({ from: "each[0].send" })).rejects.toThrow('not a step of the top level; retry from "each"');
});

test("a failure whose edge led nowhere is tried again, at the top level and in a body", async () => {
  const steps = { a: post("/a?fail=1", { on_error: "goto:alert" }), alert: post("/alert", { when: "CEL: false" }) };
  const { retry } = await ran(
    flow({
      each: each([1], steps, { depends_on: "start" }),
      flaky: { ...flaky, depends_on: "each", on_error: "goto:alert" },
      alert: post("/alert"),
      done: { kind: "finish", depends_on: "flaky" },
    }),
  );
  expect((await retry()).paths).toEqual(["/a", "/flaky", "/alert"]);
  expect(await retry()).toMatchObject({ status: "completed", paths: ["/flaky"] });
});

test("a step that its guard declined stays declined, until the guard is rewritten", async () => {
  const guarded = (when) =>
    flow({
      maybe: post("/maybe", { depends_on: "start", when }),
      a: post("/a?fail=2", { depends_on: ["start", "maybe"] }),
      done: { kind: "finish", depends_on: "a" },
    });
  const { retry } = await ran(guarded('CEL: run.id != "virtual"'));
  expect((await retry()).paths).toEqual(["/a"]);
  expect((await retry({ latest: guarded("CEL: true") })).paths).toEqual(["/maybe", "/a"]);
});
