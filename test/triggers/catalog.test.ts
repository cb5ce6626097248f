import { describe, expect, test } from "vitest";
import { errorsOf, recordOf } from "../support/virtual.ts";
import { DAY, deploy, HOUR, MINUTE, triggered, warningsOf } from "./deployment.ts";

const hourly = (more = {}) => triggered("kind: schedule, every: 1h", more);

async function runsInAnHour({ world, runsOf }) {
  const before = runsOf().length;
  await world.runFor(HOUR);
  return runsOf().length - before;
}

describe("arming", () => {
  test("armed: false loads a workflow that can be started by hand, and fires only once it is armed", async () => {
    const deployment = await deploy([hourly({ armed: false })]);
    expect(await runsInAnHour(deployment)).toBe(0);
    expect((await deployment.start(hourly({ armed: false }))).state.status).toBe("completed");
    await deployment.arm(true);
    expect(await runsInAnHour(deployment)).toBe(1);
    expect(await deployment.arm(true, "absent")).toEqual({ type: "missing" });
  });

  test.each([true, false])("an operator's armed: %s outlasts restarts and edits", async (armed) => {
    const deployment = await deploy([hourly({ armed: !armed })]);
    await deployment.arm(armed);
    await deployment.arm(armed);
    await deployment.configure([hourly({ armed: !armed, description: "edited" })], { restarted: true });
    expect(await runsInAnHour(deployment)).toBe(Number(armed));
  });

  test("it outlasts saving a runtime definition, but not deleting it", async () => {
    const deployment = await deploy([]);
    await deployment.put(hourly());
    await deployment.arm(false);
    expect(await deployment.put(hourly({ description: "edited" }))).toEqual({ type: "changed", armed: false });
    await deployment.remove();
    expect(await deployment.put(hourly())).toEqual({ type: "changed", armed: true });
  });

  test("the definition rules again once it has said the same, or the operator has gone back", async () => {
    const deployment = await deploy([hourly()]);
    await deployment.arm(false);
    await deployment.configure([hourly({ armed: false })]);
    await deployment.configure([hourly()]);
    expect(await runsInAnHour(deployment)).toBe(1);
    await deployment.arm(false);
    await deployment.arm(true);
    await deployment.configure([hourly({ armed: false })]);
    expect(await runsInAnHour(deployment)).toBe(0);
  });

  test("what a disarmed schedule passed over is not caught up", async () => {
    const deployment = await deploy([triggered("kind: schedule, cron: '@hourly', catch_up: all")]);
    await deployment.arm(false);
    await deployment.world.runFor(DAY);
    await deployment.arm(true);
    expect(await runsInAnHour(deployment)).toBe(1);
  });
});

test("a once start gives its inputs as they are written, and no edit or restart fires it again", async () => {
  const boot = (description) => triggered("kind: once, inputs: {n: 2, by: '{{ env.instance }}'}", { description });
  const { world, configure, runsOf, payloadsOf } = await deploy([boot("first")]);
  await world.runFor(MINUTE);
  await configure([boot("second")], { restarted: true });
  await world.runFor(MINUTE);
  expect(runsOf().map((run) => run.read(run.state.inputs))).toEqual([{ n: 2, by: "{{ env.instance }}" }]);
  expect(payloadsOf()).toEqual([{ fired_at: world.now - 2 * MINUTE }]);
});

describe("revisions", () => {
  test("a stale replica undoes nothing", async () => {
    const deployment = await deploy([]);
    await deployment.configure([hourly()], { revision: 2 });
    const before = await deployment.world.catalog();
    expect(await deployment.configure([], { revision: 1 })).toEqual({ type: "stale", revision: 2 });
    expect(await deployment.world.catalog()).toEqual(before);
    expect(await runsInAnHour(deployment)).toBe(1);
  });

  test("the same set again changes nothing, and reaches no trigger", async () => {
    const always = triggered("kind: once, policy: always", { name: "boot", unload: { policy: "cancel" } });
    const { configure, world } = await deploy([hourly(), always]);
    await world.runFor(MINUTE);
    const [states, letters] = [structuredClone(world.states), world.delivered.length];
    await configure([hourly(), always]);
    expect(world.states).toEqual(states);
    expect(world.delivered.slice(letters).filter(({ service }) => service !== "Catalog")).toEqual([]);
  });

  test("the configuration takes a name over from a runtime definition, which does not come back", async () => {
    const deployment = await deploy([]);
    await deployment.put(hourly());
    await deployment.put(triggered("kind: manual", { name: "other" }));
    expect(await deployment.configure([triggered("kind: manual")])).toEqual({ type: "applied", shadowed: ["job"] });
    expect(await deployment.put(hourly())).toEqual({ type: "owned", file: "stepwell.yaml" });
    await deployment.configure([]);
    expect((await deployment.world.catalog()).entries.map(({ name }) => name)).toEqual(["other"]);
    expect(await runsInAnHour(deployment)).toBe(0);
  });
});

describe("unload", () => {
  const version = (output, unload) =>
    triggered("kind: manual", {
      ...(unload && { unload }),
      steps: { nap: 'kind: sleep, duration: "{{ inputs.nap | 1d }}"' },
      done: { output },
    });

  async function waiting(unload) {
    const deployment = await deploy([]);
    await deployment.put(version("old", unload));
    const run = await deployment.start(version("old", unload));
    await deployment.world.runFor(MINUTE);
    return { ...deployment, run };
  }

  test.each([undefined, {}, { policy: "drain" }, { policy: "detach" }])(
    "with %j, a run that waits through an edit and a delete ends on its pinned version",
    async (unload) => {
      const { run, put, remove, world } = await waiting(unload);
      await put(version("new", { policy: "cancel" }));
      await remove();
      await run.runUntil();
      expect(recordOf(run)).toMatchObject({ status: "completed", output: "old" });
      expect(world.delivered.filter(({ handler }) => handler === "join")).toEqual([]);
    },
  );

  test("cancel ends the old version's runs and spares the new one's", async () => {
    const unload = { policy: "cancel" };
    const { run, put, start, world, keysOf, remove } = await waiting(unload);
    await put(version("new", unload));
    const newer = await start(version("new", unload));
    await world.runFor(0);
    expect(run.state).toMatchObject({ status: "cancelled", error: expect.stringContaining("unload.policy is cancel") });
    expect(newer.hasEnded).toBe(false);
    await remove();
    await world.runFor(0);
    expect([newer.state.status, keysOf("Roster"), await world.step()]).toEqual(["cancelled", [], false]);
  });

  test("saving the same document or disarming it cancels nothing", async () => {
    const { run, put, arm } = await waiting({ policy: "cancel" });
    await put(version("old", { policy: "cancel" }));
    await arm(false);
    await run.runUntil();
    expect(run.state.status).toBe("completed");
  });

  test("a run that begins just after its definition is retired is cancelled too", async () => {
    const { remove, start, world, keysOf } = await waiting({ policy: "cancel" });
    await remove();
    await world.runFor(0);
    const late = await start(version("old", { policy: "cancel" }));
    await world.runFor(0);
    expect([late.state.status, keysOf("Roster")]).toEqual(["cancelled", []]);
  });

  test("cancel reaches more runs than one message takes", async () => {
    const more = { unload: { policy: "cancel" }, steps: { nap: "kind: sleep, duration: 1d" } };
    const { configure, runsOf, world } = await deploy([triggered("kind: schedule, every: 1s", more)]);
    await world.runFor(1100 * 1000);
    await configure([]);
    await world.runFor(0);
    expect(runsOf().map(({ state }) => state.status)).toEqual(Array(1100).fill("cancelled"));
  });

  test("drain with a timeout lets runs end until it passes, and cancels the rest", async () => {
    const unload = { timeout: "1h" };
    const { run, start, remove, world } = await waiting(unload);
    const quick = await start(version("old", unload), { inputs: { nap: "59m" } });
    await remove();
    const removedAt = world.now;
    await run.runUntil();
    expect(quick.state.status).toBe("completed");
    expect(run.state).toMatchObject({ status: "cancelled", finishedAt: removedAt + HOUR });
    expect(run.state.error).toContain("unload.timeout of 1h passed");
  });

  test("a drain that ends early leaves no state and no timer", async () => {
    const { remove, world, keysOf } = await waiting({ timeout: "1w" });
    await remove();
    await world.runFor(DAY);
    expect([keysOf("Roster"), await world.step()]).toEqual([[], false]);
  });

  test("rolling back before the timeout spares the runs", async () => {
    const { run, put, world } = await waiting({ timeout: "1h" });
    await put(version("new"));
    await world.runFor(30 * MINUTE);
    await put(version("old", { timeout: "1h" }));
    await run.runUntil();
    expect(run.state.status).toBe("completed");
  });

  test("an unknown policy is refused, and a timeout that bounds nothing is a warning", () => {
    expect(errorsOf(version(1, { policy: "stop" }))).toEqual([expect.stringContaining("unload.policy must be")]);
    expect(warningsOf(version(1, { policy: "detach", timeout: "1h" }))).toEqual([expect.stringContaining("no effect")]);
  });
});
