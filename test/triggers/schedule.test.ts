import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { instantOf } from "../../src/values/cron.ts";
import { EPOCH, errorsOf, recordOf } from "../support/virtual.ts";
import { DAY, deploy, HOUR, MINUTE, SECOND, triggered, warningsOf } from "./deployment.ts";

const scheduled = (fields, more = {}) => triggered(`kind: schedule, ${fields}`, more);
const timesOf = ({ payloadsOf }) => payloadsOf().map(({ scheduled_for }) => scheduled_for);
const datesOf = (deployment) => timesOf(deployment).map((at) => new Date(at).toISOString().slice(0, 16));
/** Counted from the start of the test, a Friday at 12:00 UTC. */
const minutesOf = (deployment) => timesOf(deployment).map((at) => (at - EPOCH) / MINUTE);

async function after(ms, fields, options = {}) {
  const deployment = await deploy([scheduled(fields)], options);
  await deployment.world.runFor(ms);
  return deployment;
}

describe("clocks", () => {
  test("cron is read in UTC, and each run starts at its occurrence", async () => {
    const deployment = await after(5 * DAY, 'cron: "0 7 * * mon-fri"');
    expect(datesOf(deployment)).toEqual(["2027-01-18T07:00", "2027-01-19T07:00", "2027-01-20T07:00"]);
    expect(deployment.runsOf().map(({ state }) => state.createdAt)).toEqual(timesOf(deployment));
  });

  test.each([
    ['cron: "@daily"', "2027-01-16T00:00"],
    ['cron: " 5/30  18\t* * * "', "2027-01-15T18:05"],
    ['cron: "0 9 * * *", tz: asia/tokyo', "2027-01-16T00:00"],
    ['cron: "0 0 29 2 *"', "2028-02-29T00:00"],
  ])("%s first fires at %s", async (fields, date) => {
    const deployment = await deploy([scheduled(fields)]);
    while (!deployment.runsOf().length) await deployment.world.step();
    expect(datesOf(deployment)).toEqual([date]);
  });

  test("every counts from the arming, and a late tick does not shift the later ones", async () => {
    const deployment = await after(15 * MINUTE, "every: 10m");
    deployment.outage(6 * MINUTE);
    await deployment.world.runFor(10 * MINUTE);
    expect(minutesOf(deployment)).toEqual([10, 20, 30]);
  });

  test("at alone fires once, and no restart or edit repeats it", async () => {
    const deployment = await after(HOUR, "at: 5m");
    await deployment.configure([scheduled("at: 5m", { description: "edited" })], { restarted: true });
    await deployment.world.runFor(DAY);
    expect(minutesOf(deployment)).toEqual([5]);
  });

  test("beside cron, at is the first occurrence, and cron takes over after it", async () => {
    expect(minutesOf(await after(3 * HOUR, 'at: 90m, cron: "0 * * * *"'))).toEqual([90, 120, 180]);
  });

  test("inputs are rendered from the payload, and ones that do not fit make no run and stop nothing", async () => {
    const inputs = { schema: { properties: { at: { maximum: EPOCH + HOUR } } } };
    const deployment = await deploy([scheduled('every: 1h, inputs: {at: "{{ payload.scheduled_for }}"}', { inputs })]);
    await deployment.world.runFor(3 * HOUR);
    expect(deployment.runsOf().map((run) => run.read(run.state.inputs))).toEqual([{ at: EPOCH + HOUR }]);
    expect(deployment.world.log).toEqual(Array(2).fill(expect.stringContaining('"job" made no run')));
  });

  test("jitter delays each run by less than its length and its period, and keeps scheduled_for", async () => {
    for (const [jitter, most] of [
      ["10m", 10 * MINUTE],
      ["1d", HOUR],
    ]) {
      const deployment = await after(21 * HOUR - 1, `cron: "0 * * * *", jitter: ${jitter}`);
      const times = timesOf(deployment);
      expect(times.slice(0, 19)).toEqual(Array.from({ length: 19 }, (_, hour) => EPOCH + (hour + 1) * HOUR));
      const delays = deployment.runsOf().map(({ state }, index) => state.createdAt - times[index]);
      expect(delays.filter((ms) => ms < 0 || ms >= most)).toEqual([]);
      expect(new Set(delays).size).toBe(delays.length);
    }
  });
});

describe("in New York", () => {
  const inNewYork = async (cron, from, ms) =>
    datesOf(await after(ms, `cron: "${cron}", tz: America/New_York`, { now: Date.parse(from) }));

  test("02:30 on 2027-03-14, which never comes, makes one run", async () => {
    const dates = await inNewYork("30 2 * * *", "2027-03-13", 3 * DAY);
    expect(dates).toEqual(["2027-03-13T07:30", "2027-03-14T07:00", "2027-03-15T06:30"]);
  });

  test("01:30 on 2027-11-07, which comes twice, makes one run", async () => {
    const dates = await inNewYork("30 1 * * *", "2027-11-06", 3 * DAY);
    expect(dates).toEqual(["2027-11-06T05:30", "2027-11-07T05:30", "2027-11-08T06:30"]);
  });

  test("a workflow that is saved again between the two 01:30s makes no second run", async () => {
    const fields = 'cron: "30 1 * * *", tz: America/New_York';
    const deployment = await after(6 * HOUR + 10 * MINUTE, fields, { now: Date.parse("2027-11-07") });
    await deployment.configure([]);
    await deployment.configure([scheduled(fields)]);
    await deployment.world.runFor(2 * HOUR);
    expect(datesOf(deployment)).toEqual(["2027-11-07T05:30"]);
  });

  test("an hourly pattern keeps to real hours", async () => {
    const dates = await inNewYork("30 * * * *", "2027-11-07T05:00Z", 3 * HOUR);
    expect(dates).toEqual(["2027-11-07T05:30", "2027-11-07T06:30", "2027-11-07T07:30"]);
  });

  test.each([
    ["2027-11-07T01:30", "2027-11-07T05:30:00.000Z"],
    ["2027-03-14 02:30:00.5", "2027-03-14T07:30:00.500Z"],
    ["2027-03-14T02:30+01:00", "2027-03-14T01:30:00.000Z"],
  ])("the time %s is %s", (text, instant) => {
    expect(new Date(instantOf(text, "America/New_York")).toISOString()).toBe(instant);
  });
});

describe("one run a tick", () => {
  test("a workflow that is saved three times keeps its times, and runs as it was last saved", async () => {
    const deployment = await deploy([]);
    for (const output of [1, 2, 3]) {
      await deployment.put(scheduled("every: 10m", { done: { output } }));
      await deployment.world.runFor(MINUTE);
    }
    await deployment.world.runFor(20 * MINUTE);
    expect(minutesOf(deployment)).toEqual([10, 20]);
    expect(deployment.runsOf().map((run) => recordOf(run).output)).toEqual([3, 3]);
  });

  test.each(["0 13 * * *", "0 13,20 * * *"])("a redeploy across the tick, with the pattern %s", async (cron) => {
    const deployment = await after(59 * MINUTE, 'cron: "0 13 * * *"');
    deployment.outage(3 * MINUTE);
    await deployment.configure([scheduled(`cron: "${cron}"`, { description: "new" })], { restarted: true });
    await deployment.world.runFor(HOUR);
    expect(minutesOf(deployment)).toEqual([60]);
  });

  test("a new clock replaces the old one", async () => {
    const deployment = await after(15 * MINUTE, "every: 10m");
    await deployment.configure([scheduled("every: 1h")]);
    await deployment.world.runFor(HOUR);
    await deployment.configure([scheduled("at: 1m")]);
    await deployment.world.runFor(DAY);
    expect(minutesOf(deployment)).toEqual([10, 75, 76]);
  });

  test("whatever the edits, restarts and outages, catch_up: all fires each occurrence once", async () => {
    const change = fc.record({ up: fc.nat(HOUR), down: fc.nat(HOUR), jitter: fc.nat(20), restarted: fc.boolean() });
    await fc.assert(
      fc.asyncProperty(fc.array(change, { minLength: 1, maxLength: 6 }), async (changes) => {
        const version = (jitter) => scheduled(`cron: "*/15 * * * *", catch_up: all, jitter: ${jitter}m`);
        const deployment = await deploy([version(0)]);
        for (const { up, down, jitter, restarted } of [...changes, { up: 0, down: 0, jitter: 0, restarted: true }]) {
          await deployment.world.runFor(up);
          deployment.outage(down);
          await deployment.configure([version(jitter)], { restarted });
        }
        await deployment.world.runFor(0);
        const length = Math.floor((deployment.world.now - EPOCH) / (15 * MINUTE));
        expect(minutesOf(deployment)).toEqual(Array.from({ length }, (_, index) => 15 * (index + 1)));
        expect(deployment.world.delivered.filter(({ handler }) => handler === "start")).toHaveLength(length);
      }),
      { seed: 3, numRuns: 25 },
    );
  });

  test("a schedule that is removed leaves no state and no timer", async () => {
    const deployment = await after(SECOND, "every: 1h");
    await deployment.configure([]);
    // The audit trail's letter is due at once.
    await deployment.world.runFor(0);
    expect(deployment.keysOf("Schedule")).toEqual([]);
    expect(await deployment.world.step()).toBe(false);
  });
});

describe.each(["every: 1h", 'cron: "0 * * * *"'])("after an outage, with %s", (clock) => {
  async function minutesAfter(outageMs, more) {
    const deployment = await after(HOUR, clock + more);
    deployment.outage(outageMs);
    await deployment.world.runFor(HOUR);
    return { minutes: minutesOf(deployment), log: deployment.world.log };
  }

  test.each([
    ["", [60, 300], 1],
    [", catch_up: none", [60, 300], 1],
    [", catch_up: one", [60, 240, 300], 1],
    [", catch_up: all", [60, 120, 180, 240, 300], 0],
  ])("%j fires %j", async (more, minutes, warnings) => {
    const log = Array(warnings).fill(expect.stringContaining("missed occurrences since 2027-01-15T14:00"));
    expect(await minutesAfter(3.5 * HOUR, more)).toEqual({ minutes, log });
  });

  test("a tick that is five minutes late is not missed, and one that is later is", async () => {
    expect((await minutesAfter(65 * MINUTE, "")).minutes).toEqual([60, 120, 180]);
    expect((await minutesAfter(66 * MINUTE, "")).minutes).toEqual([60, 180]);
  });

  test("all fires the last 100 of ten years", async () => {
    const hours = 3650 * 24;
    const { minutes } = await minutesAfter(hours * HOUR + MINUTE, ", catch_up: all");
    expect(minutes.slice(1, -1)).toEqual(Array.from({ length: 100 }, (_, index) => (hours - 98 + index) * 60));
  });
});

test("fired by hand, it gives the present time and keeps its own", async () => {
  const deployment = await after(MINUTE, "every: 1h");
  await deployment.start(scheduled("every: 1h"));
  await deployment.world.runFor(HOUR);
  expect(minutesOf(deployment)).toEqual([1, 60]);
});

test("at fires however late it is", async () => {
  const deployment = await after(0, "at: 1h");
  deployment.outage(DAY);
  await deployment.world.runFor(DAY);
  expect(minutesOf(deployment)).toEqual([60]);
});

test.each([
  ["jitter: 1s", "a schedule needs `cron`, `every` or `at`"],
  ['every: 1h, cron: "0 * * * *"', "every and cron exclude each other"],
  ["every: 1h, at: 1m", "every and at exclude each other"],
  ["every: 0s", "must be longer than 0"],
  ['at: "09:00"', "is not a duration"],
  ['cron: "0 0 30 2 *"', "never fires"],
  ['cron: "0 0 0 * * *"', "write five fields"],
  ['cron: "2030-01-23T00:00:00"', "write five fields"],
  ['cron: "0 25 * * *"', "hour: 25"],
  ['cron: "@reboot"', "is not a cron pattern"],
  ['cron: "@daily", tz: Europe/Pariss', 'did you mean "Europe/Paris"?'],
  ['cron: "@daily", tz: BST', "name a place"],
  ["every: 1h, catch_up: some", 'catch_up must be "none" or "one" or "all"'],
])("%s is refused: %s", (fields, cause) => {
  expect(errorsOf(scheduled(fields))).toEqual([expect.stringContaining(cause)]);
});

test("tz without cron is a warning", () => {
  expect(warningsOf(scheduled("every: 1d, tz: Europe/Paris"))).toEqual([expect.stringContaining("no effect")]);
});
