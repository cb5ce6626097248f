/** A restart takes seconds, so each group sets up many runs and stops the server once under all of them. */
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Remote } from "../support/remote.ts";
import { atRest, killRestate } from "../support/restate.ts";
import { chain, type Served, serve, until } from "../support/stepwell.ts";

/** Long enough for a busy machine to answer a gate before it. */
const SHORT_WAIT_MS = 5000;

let served: Served;
let remote: Remote;
beforeAll(async () => {
  [served, remote] = await Promise.all([serve(), Remote.start()]);
});
afterAll(() => Promise.all([served?.dispose(), remote?.close()]));

async function begin(name, workflow) {
  await served.define(name, workflow);
  return (await served.begin(name)).id;
}

/** A run that is held in its call to `/<name>`. */
async function beginCall(name, more = {}) {
  const release = remote.hold(`/${name}`);
  const id = await begin(name, chain({ call: remote.post(`/${name}`, more) }));
  await remote.called(`/${name}`);
  return { id, release };
}

/** Defines a workflow that calls `path`, and runs it so that the process takes that step for a quick one. */
async function defineQuick(name, path, workflow) {
  await served.define(name, workflow);
  for (let warming = 0; warming < 2; warming++) await served.run(name, { path: "warming" });
  const release = remote.hold(`/${path}`);
  return { release, begin: async () => (await served.begin(name, { path })).id };
}

const keysTo = (path) => remote.callsTo(path).map(({ key }) => key);
const sameKeyTwice = (path) => [expect.stringMatching(/^\w{32}$/), keysTo(path)[0]];

const ELEMENTS = 60;
const LANES = 4;
const fanOut = (path, more = {}) => ({
  kind: "foreach",
  over: `\${ [1..${ELEMENTS}] }`,
  batch: { parallel: LANES },
  body: { steps: { call: remote.post(`${path}?ms=50`, { json: "{{ item }}", ...more }) } },
});
const gateWith = (timeout) => ({ kind: "approval", question: "Go on?", timeout });

describe("after SIGKILL of the service and Restate", () => {
  const runs: Record<string, string> = {};
  const before = {};
  let readyAt: number;

  beforeAll(async () => {
    runs.longSleep = await begin("long-sleep", chain({ nap: { kind: "sleep", duration: "1h" } }));
    runs.longGate = await begin("long-gate", chain({ gate: gateWith("1h") }));
    [before.gate] = await served.gates(runs.longGate);
    for (const name of ["longSleep", "longGate"]) before[name] = await atRest(served, runs[name]);

    const versioned = (version) => chain({ gate: gateWith("1h"), call: remote.post(`/${version}`) }, version);
    runs.pinned = await begin("pinned", versioned("first"));
    await served.gates(runs.pinned);
    await served.define("pinned", versioned("second"));
    await served.ok("DELETE", "/v1/workflows/pinned");

    const quorum = chain({ gate: { ...gateWith("1h"), required: 2 } }, "CEL: steps.gate.output.votes.map(v, v.by)");
    runs.quorum = await begin("quorum", quorum);
    await served.answer((await served.gates(runs.quorum))[0], { decision: "approve" }, "ops2");

    const calls = await Promise.all([
      beginCall("fail", { on_replay: "fail", retry: { max: 3 } }),
      beginCall("skip", { on_replay: "skip" }),
    ]);
    [runs.fail, runs.skip] = calls.map(({ id }) => id);

    // The quick call holds this run's lock, so the crash comes between the answer and the slice that takes it.
    const answered = await defineQuick("answered", "beside", {
      steps: {
        start: { kind: "manual" },
        gate: { ...gateWith(`${SHORT_WAIT_MS}ms`), depends_on: "start", when: "inputs.path != 'warming'" },
        call: remote.post("/{{ inputs.path }}", { depends_on: "start" }),
        twin: remote.post("/{{ inputs.path }}-twin", { depends_on: "start" }),
        done: { kind: "finish", depends_on: ["gate", "call", "twin"], output: "{{ steps.gate.output.by | nobody }}" },
      },
    });
    // It stops halfway, with a call in each lane.
    let halfway = true;
    remote.on("/element", (response, { body }) => {
      if (!halfway || Number(body) <= ELEMENTS / 2) response.end(String(body));
    });
    runs.fanOut = await begin("fan-out", chain({ each: fanOut("/element") }, "${ source.json }"));
    await remote.called("/element", ELEMENTS / 2 + LANES);

    runs.shortSleep = await begin("short-sleep", chain({ nap: { kind: "sleep", duration: `${SHORT_WAIT_MS}ms` } }));
    runs.shortGate = await begin("short-gate", chain({ gate: gateWith(`${SHORT_WAIT_MS}ms`) }));
    runs.answered = await answered.begin();
    await remote.called("/beside");
    const [gate] = await served.gates(runs.answered);
    await served.ok("POST", `/v1/approvals/${gate.id}`, { decision: "approve" });

    await served.kill();
    halfway = false;
    await sleep(Date.parse(gate.deadline) - Date.now());
    for (const { release } of [answered, ...calls]) release();
    await served.start();
    readyAt = Date.now();
  }, 240_000);

  test("a sleep and a gate that are not yet due keep their deadlines", async () => {
    for (const name of ["longSleep", "longGate"]) {
      expect(before[name]).toMatchObject([{ status: "scheduled", handler: "event", due: expect.any(String) }]);
      expect(await atRest(served, runs[name])).toEqual(before[name]);
    }
    expect(await served.gates(runs.longGate)).toEqual([before.gate]);
  });

  test.for([
    ["sleep", "shortSleep", "nap", "done"],
    ["gate", "shortGate", "gate", "timeout"],
  ])("a %s that fell due meanwhile does not wait afresh", async ([, name, id, status]) => {
    const step = (await served.ended(runs[name])).steps[id];
    expect(step.status).toBe(status);
    expect(Date.parse(step.finished_at)).toBeGreaterThanOrEqual(Date.parse(step.started_at) + SHORT_WAIT_MS);
    expect(Date.parse(step.finished_at)).toBeLessThan(readyAt + SHORT_WAIT_MS);
  });

  test("an answer that was accepted wins, though the restart is after the deadline", async () => {
    expect(await served.ended(runs.answered)).toMatchObject({ status: "completed", output: "ops" });
  });

  test("a quick call that was in flight is sent again with the same key", async () => {
    await served.ended(runs.answered);
    expect(keysTo("/beside")).toEqual(sameKeyTwice("/beside"));
  });

  test("a quick call that had ended beside it is not", async () => {
    await served.ended(runs.answered);
    expect(keysTo("/beside-twin")).toHaveLength(1);
  });

  test("a fan-out goes on where it was, and repeats only the calls that were in flight", async () => {
    const elements = Array.from({ length: ELEMENTS }, (_, at) => at + 1);
    expect((await served.ended(runs.fanOut)).output).toEqual(elements);
    const repeated = elements.slice(ELEMENTS / 2, ELEMENTS / 2 + LANES);
    const sent = remote.callsTo("/element").map(({ body }) => Number(body));
    expect(sent.sort()).toEqual([...elements, ...repeated].sort());
    expect(new Set(keysTo("/element")).size).toBe(ELEMENTS);
  });

  test("a vote towards a quorum still counts, and only once", async () => {
    const [gate] = await served.gates(runs.quorum);
    expect((await served.answer(gate, { decision: "approve" }, "ops2")).status).toBe(409);
    await served.answer(gate, { decision: "approve" });
    expect((await served.ended(runs.quorum)).output).toEqual(["ops2", "ops"]);
  });

  test("on_replay: fail fails the step and never sends it twice, whatever retry says", async () => {
    const run = await served.ended(runs.fail);
    expect(run).toMatchObject({ status: "failed", error: expect.stringContaining("a crash interrupted the call") });
    expect(remote.callsTo("/fail")).toHaveLength(1);
  });

  test("on_replay: skip goes on and never sends it twice", async () => {
    expect(await served.ended(runs.skip)).toMatchObject({
      status: "completed",
      steps: { call: { status: "skipped" } },
    });
    expect(remote.callsTo("/skip")).toHaveLength(1);
  });

  test("a run ends on its pinned definition, though that was edited and then deleted", async () => {
    await served.answer((await served.gates(runs.pinned))[0], { decision: "approve" });
    expect(await served.ended(runs.pinned)).toMatchObject({ status: "completed", output: "first" });
    expect([keysTo("/first").length, keysTo("/second").length]).toEqual([1, 0]);
  });
});

describe("after SIGKILL of Restate alone", () => {
  let calls: { id: string; release(): void }[];

  beforeAll(async () => {
    calls = await Promise.all([beginCall("again"), beginCall("only-once", { on_replay: "fail" })]);
    killRestate(served);
    await remote.called("/again", 2);
    for (const { release } of calls) release();
    await until("Restate to be back", async () => (await served.call("GET", "/readyz")).status === 200);
  });

  test("a call that was in flight is sent again with the same key, and uses no attempt", async () => {
    expect(await served.ended(calls[0].id)).toMatchObject({ status: "completed", steps: { call: { attempt: 1 } } });
    expect(keysTo("/again")).toEqual(sameKeyTwice("/again"));
  });

  test("on_replay: fail holds, though the process that sent the call lives on", async () => {
    expect((await served.ended(calls[1].id)).error).toContain("a crash interrupted the call");
    expect(remote.callsTo("/only-once")).toHaveLength(1);
  });
});

describe("after SIGTERM", () => {
  const runs: Record<string, string> = {};
  let exitCode: number;

  beforeAll(async () => {
    const slow = await beginCall("slow");
    const guarded = await beginCall("guarded", { on_replay: "fail" });
    const detached = await defineQuick("detached", "detached", chain({ call: remote.post("/{{ inputs.path }}") }));
    runs.busy = await begin("busy", chain({ each: fanOut("/busy") }));
    runs.busyGuarded = await begin("busy-guarded", chain({ each: fanOut("/busy-guarded", { on_replay: "fail" }) }));
    await remote.called("/busy", 5);
    Object.assign(runs, { slow: slow.id, guarded: guarded.id, detached: await detached.begin() });
    await remote.called("/detached");

    const exited = served.kill("SIGTERM");
    // By then the quick call has been detached from its slice.
    await sleep(1300);
    for (const { release } of [slow, guarded, detached]) release();
    exitCode = await exited;
    await served.start();
  }, 240_000);

  test("the process exits with 0", () => expect(exitCode).toBe(0));

  test.for(["slow", "guarded", "detached"])("a %s call that was in flight is not sent again", async (name) => {
    expect((await served.ended(runs[name])).status).toBe("completed");
    expect(remote.callsTo(`/${name}`)).toMatchObject([{ state: "answered" }]);
  });

  test.for([
    ["busy", "/busy"],
    ["busyGuarded", "/busy-guarded"],
  ])("the %s fan-out goes on, and makes each call once", async ([name, path]) => {
    expect(await served.ended(runs[name])).toMatchObject({ status: "completed", error: null });
    expect([keysTo(path).length, new Set(keysTo(path)).size]).toEqual([ELEMENTS, ELEMENTS]);
  });
});
