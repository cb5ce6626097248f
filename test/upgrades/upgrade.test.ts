/** One release stops, and another starts on its data: today's after a crash, and the other after a drain. */
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { VERSION } from "../../src/values/package.ts";
import { cleanUp } from "../support/command.ts";
import { sql } from "../support/restate.ts";
import { chain, until } from "../support/stepwell.ts";
import { buildOtherRelease, OTHER_VERSION } from "./other-release.ts";
import { beginWaits, call, endWaits, expectEnded, expectPaired, openStage, waitsOf } from "./waits.ts";

const WAITS = waitsOf(7000);
const bin = await buildOtherRelease();
const [drained, crashed] = await Promise.all([openStage(), openStage({ bin })]);
afterAll(() => Promise.all([drained.dispose(), crashed.dispose()]).then(cleanUp));

const keysTo = ({ remote }, path) => remote.callsTo(path).map(({ key }) => key);
const after = (depends_on, step) => ({ ...step, depends_on });
const push = (value) => ({ kind: "memory.push", key: "{{ inputs.run }}", value });
const named = (path, more = {}) => call(`{{ inputs.run }}-${path}`, more);

/** Each stands in its call to `held`, inside a slice that has done much else. */
const IN_MID_SLICE = {
  line: chain(
    {
      first: named("first"),
      one: push(1),
      second: named("second"),
      two: push(2),
      three: push(3),
      held: named("held", { timeout: "5m", json: "{{ steps.back.url }}" }),
      back: { kind: "webhook.wait", when: "inputs.run != 'warming'" },
      list: { kind: "memory.get", key: "{{ inputs.run }}" },
    },
    "{{ steps.list.output.value }}",
  ),
  fork: {
    steps: {
      start: { kind: "manual" },
      guarded: after("start", named("guarded", { on_replay: "fail" })),
      left: after("start", named("left")),
      right: after("start", named("right")),
      held: after("left", named("held", { timeout: "5m" })),
      done: after(["guarded", "right", "held"], { kind: "finish", output: "joined" }),
    },
  },
};

async function upgrade(stage, signal, meanwhile, lastly) {
  const { api } = stage;
  await api.start();
  const runs = await beginWaits(stage, WAITS, async () => {
    stage.starts = (await api.ok("GET", "/v1/workflows/yearly")).starts;
    await meanwhile();
  });
  await lastly?.();
  Object.assign(stage, { runs, stoppedAt: Date.now(), exitCode: await api.kill(signal) });
  stage.whileDown?.();
  api.options.bin = api.options.bin ? undefined : bin;
  await api.start();
  await endWaits(stage, WAITS, runs);
}

async function upgradeAfterDrain(stage) {
  const { api, remote } = stage;
  const each = {
    kind: "foreach",
    over: "${ [1..60] }",
    batch: { parallel: 4 },
    body: { steps: { it: call("busy?ms=20", { on_replay: "fail" }) } },
  };
  const quick = { ...each, body: { steps: { it: call("quick?ms=20") } } };
  const release = remote.hold("/ready");
  async function prepare() {
    for (const [name, it] of Object.entries({ busy: each, quick })) {
      await api.define(name, chain({ ready: call("ready", { timeout: "5m" }), it }));
      stage.busy = { ...stage.busy, [name]: (await api.begin(name)).id };
    }
  }
  await upgrade(stage, "SIGTERM", prepare, () => {
    release();
    return remote.called("/quick", 8);
  });
}

async function upgradeAfterCrash(stage) {
  const { api, remote } = stage;
  const releases = ["line-held", "fork-held", "slow", "once"].map((path) => remote.hold(`/${path}`));
  stage.whileDown = () => releases.forEach((release) => void release());
  async function prepare() {
    await api.define("slow", chain({ it: call("slow", { timeout: "5m" }) }));
    await api.define("once", chain({ it: call("once", { on_replay: "fail", timeout: "5m" }) }));
    stage.caught = { slow: (await api.begin("slow")).id, once: (await api.begin("once")).id };
    await Promise.all([remote.called("/slow"), remote.called("/once")]);
    for (const [name, workflow] of Object.entries(IN_MID_SLICE)) await api.define(name, workflow);
    // A process makes a call in its slice only once it has seen that step answer.
    await Promise.all(Object.keys(IN_MID_SLICE).map((name) => api.run(name, { run: "warming" })));
    // A start that waits makes calls in its first slice, and its client is never answered.
    for (const run of Object.keys(IN_MID_SLICE))
      api.run(run, { run }, { headers: { "idempotency-key": run } }).catch(() => {});
    await Promise.all(["/line-held", "/fork-held", "/fork-guarded"].map((path) => remote.called(path)));
  }
  await upgrade(stage, "SIGKILL", prepare);
}

beforeAll(() => Promise.all([upgradeAfterDrain(drained), upgradeAfterCrash(crashed)]), 240_000);

describe.for([
  ["a drain", drained, OTHER_VERSION],
  ["a crash", crashed, VERSION],
])("under another release, after %s,", ([, stage, version]) => {
  test("it is the other release that serves", async () => {
    expect((await stage.api.ok("GET", "/openapi.json")).info.version).toBe(version);
  });

  test.for(Object.entries(WAITS))("the wait %s goes on", async ([name, wait]) => {
    const run = await expectEnded(stage, wait, stage.runs[name]);
    expect(Date.parse(run.finished_at)).toBeGreaterThan(stage.stoppedAt);
  });

  test("a start keeps the event that it had, and a schedule its time", async () => {
    await expectPaired(stage);
    expect((await stage.api.ok("GET", "/v1/workflows/yearly")).starts).toEqual(stage.starts);
  });
});

describe("after a drain", () => {
  test.for(["busy", "quick"])("the %s fan-out goes on, and makes each call once", async (name) => {
    expect(drained.exitCode).toBe(0);
    expect(await drained.api.ended(drained.busy[name])).toMatchObject({ status: "completed" });
    const keys = keysTo(drained, `/${name}`);
    expect([keys.length, new Set(keys).size]).toEqual([60, 60]);
  });
});

describe("after a crash, an invocation that the other release cannot replay is redone:", () => {
  const { api, remote } = crashed;
  const again = (run) => api.begin(run, { run }, { headers: { "idempotency-key": run } });
  const redone = () => api.log.split("\n").filter((line) => line.includes("so it is redone"));
  const expectRedone = (target) => expect(redone()).toContainEqual(expect.stringContaining(target));

  test("a slice repeats only its call in flight, with the same key and the same callback URL, and no write to memory", async () => {
    const { id } = await again("line");
    const [before, repeat] = [await remote.called("/line-held"), await remote.called("/line-held", 2)];
    expect([repeat.key, repeat.body]).toEqual([before.key, before.body]);
    await api.ok("POST", new URL(before.body).pathname, {}, { as: null });
    expect(await api.ended(id)).toMatchObject({ status: "completed", output: [1, 2, 3] });
    expect(["first", "second", "held"].map((path) => keysTo(crashed, `/line-${path}`).length)).toEqual([1, 1, 2]);
    expectRedone(`Run/${id}/event`);
  });

  test("a slice whose steps now come in another order sends no call with on_replay: fail again", async () => {
    const { id } = await again("fork");
    const run = await api.ended(id);
    expect(run.output ?? run.error).toMatch(/^joined$|a crash interrupted the call/);
    expect(["guarded", "left", "right"].map((path) => keysTo(crashed, `/fork-${path}`).length)).toEqual([1, 1, 1]);
    expectRedone(`Run/${id}/start`);
  });

  test("an effect sends its call again with the same key, unless on_replay forbids it", async () => {
    expect((await api.ended(crashed.caught.slow)).status).toBe("completed");
    expect(keysTo(crashed, "/slow")).toEqual([expect.any(String), keysTo(crashed, "/slow")[0]]);
    expect((await api.ended(crashed.caught.once)).error).toContain("a crash interrupted the call");
    expect(keysTo(crashed, "/once")).toHaveLength(1);
    expectRedone("Effect/call");
  });

  test("none is left stuck", async () => {
    const stuck = "SELECT target FROM sys_invocation WHERE status = 'backing-off'";
    await until("no invocation to be failing", async () => !(await sql(api, stuck)).length);
  });
});
