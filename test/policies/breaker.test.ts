import { expect, test } from "vitest";
import { letter } from "../../src/protocol/letters.ts";
import { recordOf } from "../support/virtual.ts";
import { cancel, deploy, each, http } from "./deployed.ts";

const breaker = { failures: 2, cooldown: "1m" };
const OPEN = expect.stringMatching(/^breaker open/);
const DOWN = { status: 503 };

/** A step whose breaker has just opened. `error` runs it once. */
async function opened(fields = {}) {
  const deployed = await deploy(http({ breaker, ...fields }));
  const error = async (inputs = {}) => (await deployed.run(inputs)).steps.it.error;
  await error(DOWN);
  await error(DOWN);
  return { ...deployed, error };
}

test("failures in a row open it for all runs, and no call is made until the cooldown is over", async () => {
  const { error, calls, world } = await opened();
  await world.runFor(59_999);
  expect([await error(), calls.length]).toEqual([OPEN, 2]);
  await world.runFor(1);
  expect([await error(), await error(), calls.length]).toEqual([undefined, undefined, 4]);
});

test("a success starts the count again, and leaves no state or timer", async () => {
  const { run, calls, held, world } = await deploy(http({ breaker }));
  for (const status of [503, 200, 503, 200]) await run({ status });
  await world.runFor(0);
  expect([calls.length, held("Breaker"), await world.step()]).toEqual([4, 0, false]);
});

test("timeouts and retries count, and a retry that meets the open breaker sends nothing", async () => {
  const { run, calls } = await deploy(http({ breaker, timeout: "1s", retry: { max: 4 } }));
  expect([(await run({ ms: 5000 })).steps.it, calls.length]).toMatchObject([{ attempt: 5, error: OPEN }, 2]);
});

test("a step that fails before its call does not count", async () => {
  const { run } = await deploy(http({ breaker, body: "{{ inputs.body }}" }));
  for (const _ of [1, 2, 3]) await run();
  expect((await run({ body: "x" })).status).toBe("completed");
});

test("the lanes of a fan-out share it", async () => {
  const { run, calls } = await deploy(each(5, http({ breaker, on_error: "continue" }), { batch: { parallel: 1 } }));
  expect([(await run(DOWN)).output.at(-1), calls.length]).toEqual([{ error: OPEN }, 2]);
});

test("it outlasts a new version of its workflow, and is not another workflow's", async () => {
  const { error, define } = await opened();
  await define(http({ breaker, method: "PUT" }));
  expect(await error()).toEqual(OPEN);
  await define(http({ breaker }), { name: "other" });
  expect(await error()).toBeUndefined();
});

test("one probe passes, and its failure begins another cooldown", async () => {
  const { error, start, world, calls } = await opened();
  await world.runFor(60_000);
  await start({ ...DOWN, ms: 1000 });
  expect(await error()).toEqual(OPEN);
  await world.runFor(60_999);
  expect([await error(), calls.length]).toEqual([OPEN, 3]);
  await world.runFor(1);
  expect(await error()).toBeUndefined();
});

test("a call from before it opened does not close it", async () => {
  const { run, start, world } = await deploy(http({ breaker }));
  const slow = await start({ ms: 1000 });
  await run(DOWN);
  await run(DOWN);
  await world.runFor(1000);
  expect([slow.state.status, (await run()).steps.it.error]).toEqual(["completed", OPEN]);
});

test("a cancelled probe makes way for the next at once", async () => {
  const { error, start, world } = await opened();
  await world.runFor(60_000);
  await cancel(await start({ ms: 20_000 }));
  await world.runFor(0);
  expect(await error()).toBeUndefined();
});

test("a probe that is never heard of again holds it only for its timeout and a little more", async () => {
  const { error, world } = await opened();
  await world.runFor(60_000);
  const { input } = world.delivered.find(({ handler }) => handler === "admit");
  await world.call(letter("Breaker", "sample/it", "admit", { ...input, by: "lost" }));
  await world.runFor(39_999);
  expect(await error()).toEqual(OPEN);
  await world.runFor(1);
  expect(await error()).toBeUndefined();
});

test("a breaker that nothing asks any more is forgotten", async () => {
  const { world, held } = await opened();
  while (await world.step());
  expect(held("Breaker")).toBe(0);
});

test("an open breaker takes no token, and stops the steps that were waiting for one", async () => {
  const { start, run, world, calls } = await deploy(http({ breaker: { failures: 1, cooldown: "1h" }, rate: "1/10s" }));
  const [, waiting] = [await start(DOWN), await start()];
  await world.runFor(10_000);
  expect([recordOf(waiting).steps.it.error, calls.length]).toEqual([OPEN, 1]);
  await run();
  expect(world.delivered.filter(({ handler }) => handler === "reserve").length).toBe(2);
});
