import { expect, test } from "vitest";
import { EPOCH, errorsOf } from "../support/virtual.ts";
import { DAY, deploy, HOUR, MINUTE, SECOND, triggered } from "./deployment.ts";

const ITERATION = "steps.start.output.iteration";
const looping = (fields, more = {}) =>
  triggered(`kind: loop, ${fields}`, { done: { output: { n: `{{ ${ITERATION} }}` } }, ...more });
const lasting = (duration) => ({ steps: { work: { kind: "sleep", duration } } });
const failingIf = (condition) => ({ steps: { work: { kind: "assert", condition: `!(${condition})` } } });
const minutesOf = ({ runsOf }) => runsOf().map(({ state }) => (state.createdAt - EPOCH) / MINUTE);

async function after(ms, fields, more = {}) {
  const deployment = await deploy([looping(fields, more)]);
  await deployment.world.runFor(ms);
  return deployment;
}

test("it fires when armed, and then an interval after each run ends", async () => {
  const deployment = await after(20 * MINUTE, "interval: 5m", lasting("2m"));
  expect(minutesOf(deployment)).toEqual([0, 7, 14]);
  expect(deployment.payloadsOf()).toEqual([{ iteration: 0 }, { iteration: 1 }, { iteration: 2 }]);
});

test("delay holds only the first run, and max_iterations stops it", async () => {
  const deployment = await after(DAY, "delay: 10m, max_iterations: 3", lasting("1m"));
  expect(minutesOf(deployment)).toEqual([10, 11, 12]);
  expect(await deployment.world.step()).toBe(false);
});

test.each(["last.n == 2", "outcome.ok && outcome.output.n == 2", "${ last.n = 2 }"])(
  "until %s stops it",
  async (until) => {
    expect(minutesOf(await after(HOUR, `interval: 1m, until: "${until}"`))).toEqual([0, 1, 2]);
  },
);

test("until sees a failed run, and one that cannot be evaluated is logged and stops nothing", async () => {
  const failing = failingIf(`${ITERATION} == 1`);
  expect(minutesOf(await after(HOUR, 'interval: 1m, until: "!outcome.ok"', failing))).toEqual([0, 1]);
  const deployment = await after(HOUR, 'interval: 1m, until: "last.n == 2"', failing);
  expect(minutesOf(deployment)).toEqual([0, 1, 2]);
  expect(deployment.world.log).toEqual([
    expect.stringContaining('the until of start "start" of workflow "job" failed'),
  ]);
});

test.each([
  ["backoff: {initial: 10m}", [0, 10, 20, 30, 31, 41]],
  ["backoff: {initial: 10m, max: 30m}", [0, 10, 30, 60, 61, 71]],
  ["", [0, 1, 2, 3, 4, 5]],
])("after failures, %j gives runs at %j", async (backoff, minutes) => {
  const deployment = await after(DAY, `interval: 1m, max_iterations: 6, ${backoff}`, failingIf(`${ITERATION} != 3`));
  expect(minutesOf(deployment)).toEqual(minutes);
});

test("with no interval and no backoff, failures and inputs that make no run are a second apart", async () => {
  expect((await after(3 * SECOND, "", failingIf("true"))).runsOf()).toHaveLength(4);
  const { world } = await after(3 * SECOND, 'inputs: {a: "{{ payload.absent }}"}');
  expect(world.log).toEqual(Array(4).fill(expect.stringContaining("made no run")));
});

test("a cancelled run counts as a failed one", async () => {
  const deployment = await after(MINUTE, "backoff: {initial: 1h}", lasting("1d"));
  deployment.runsOf()[0].send({ type: "cancel", by: null, reason: null });
  await deployment.world.runFor(2 * HOUR);
  expect(minutesOf(deployment)).toEqual([0, 61]);
});

test("a run that is started by hand does not move it", async () => {
  const deployment = await after(MINUTE, "interval: 10m");
  await deployment.start(looping("interval: 10m"));
  await deployment.world.runFor(10 * MINUTE);
  expect(minutesOf(deployment)).toEqual([0, 1, 10]);
});

test("restarts and edits start no second run and keep the count; a new interval applies at once", async () => {
  const deployment = await after(MINUTE, "interval: 1h", lasting("5m"));
  await deployment.configure([looping("interval: 2h", lasting("5m"))], { restarted: true });
  await deployment.world.runFor(10 * MINUTE);
  await deployment.configure([looping("interval: 10m", lasting("5m"))]);
  await deployment.world.runFor(10 * MINUTE);
  expect(minutesOf(deployment)).toEqual([0, 15]);
  expect(deployment.payloadsOf().at(-1)).toEqual({ iteration: 1 });
});

test.each([
  ["max_iterations: 1", "max_iterations: 2"],
  ["until: last.n == 0", "until: last.n == 1"],
])("stopped by %s, it stays so until that changes", async (rule, later) => {
  const deployment = await after(HOUR, rule);
  await deployment.configure([looping(rule, { description: "edited" })], { restarted: true });
  await deployment.world.runFor(HOUR);
  await deployment.configure([looping(later)]);
  await deployment.world.runFor(HOUR);
  expect(minutesOf(deployment)).toEqual([0, 120]);
});

test("disarmed and armed again, it counts afresh, but only once its run has ended", async () => {
  const deployment = await after(MINUTE, "interval: 1h", lasting("5m"));
  await deployment.arm(false);
  await deployment.arm(true);
  await deployment.world.runFor(10 * MINUTE);
  expect(minutesOf(deployment)).toEqual([0, 5]);
  expect(deployment.payloadsOf()).toEqual([{ iteration: 0 }, { iteration: 0 }]);
});

test.each([1, 10])("removed after %i minutes, it leaves no state and no timer", async (minutes) => {
  const deployment = await after(minutes * MINUTE, "interval: 1h", lasting("5m"));
  await deployment.configure([]);
  await deployment.world.runFor(5 * MINUTE);
  expect(deployment.keysOf("Loop")).toEqual([]);
  expect(await deployment.world.step()).toBe(false);
});

test.each([
  ["max_iterations: 0", "at least 1"],
  ["backoff: {max: 1m}", 'requires field "backoff.initial"'],
  ["backoff: {initial: 1h, max: 1m}", "max must not be shorter than initial"],
  ['until: "${ inputs.done }"', 'unknown name "inputs"'],
])("%s is refused: %s", (fields, cause) => {
  expect(errorsOf(looping(fields))).toEqual([expect.stringContaining(cause)]);
});
