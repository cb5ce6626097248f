import { expect, test } from "vitest";
import { recordOf } from "../support/virtual.ts";
import { cancel, deploy, each, http } from "./deployed.ts";

test("runs share the tokens, and one that waits is suspended and uses no attempt", async () => {
  const { start, world, sentAt } = await deploy(http({ rate: "2/10s" }));
  const runs = [await start(), await start(), await start(), await start()];
  await world.runFor(1);
  expect(runs.map(({ state }) => state.status)).toEqual(["completed", "completed", "suspended", "suspended"]);
  await world.runFor(10_000);
  expect(sentAt).toEqual([0, 0, 5000, 10_000]);
  expect(recordOf(runs[3]).steps.it).toMatchObject({ status: "done", attempt: 1 });
});

test("the lanes of a fan-out share them", async () => {
  const { run, sentAt } = await deploy(each(5, http({ rate: "1/1m" })));
  await run();
  expect(sentAt).toEqual([0, 60_000, 120_000, 180_000, 240_000]);
});

test("each retry takes a token", async () => {
  const { run, sentAt } = await deploy(http({ rate: "1/1m", retry: { max: 2 } }));
  expect([(await run({ status: 500 })).steps.it.attempt, sentAt]).toEqual([3, [0, 60_000, 120_000]]);
});

test.each([{}, { retry: { max_attempts: 2 } }])("the wait is no part of the timeout, with %j", async (fields) => {
  const { run } = await deploy(http({ rate: "1/1h", timeout: "5s", ...fields }));
  await run();
  expect(await run({ ms: 4999 })).toMatchObject({ status: "completed", steps: { it: { attempt: 1 } } });
  expect((await run({ ms: 5001 })).steps.it).toMatchObject({ status: "timeout", attempt: 1 });
});

test("a run that is cancelled while it waits gives its token back", async () => {
  const { start, run, world, sentAt } = await deploy(http({ rate: "1/1d" }));
  await run();
  const waiting = [await start(), await start(), await start()];
  for (const one of waiting) await cancel(one);
  await world.runFor(0);
  await run();
  expect(sentAt).toEqual([0, 86_400_000]);
});

test("a step that cannot be rendered takes no token", async () => {
  const { run, sentAt } = await deploy(http({ rate: "1/1d", body: "{{ inputs.body }}" }));
  await run();
  await run({ body: "x" });
  expect(sentAt).toEqual([0]);
});

test("tokens that came due during an outage are not used all at once", async () => {
  const { start, world, sentAt } = await deploy(http({ rate: "1/1m" }));
  for (const _ of [1, 2, 3, 4]) await start();
  world.now += 600_000;
  await world.runFor(600_000);
  expect(sentAt).toEqual([0, 600_000, 660_000, 720_000]);
});

test("mail is paced too", async () => {
  const { run, sentAt } = await deploy(each(2, { kind: "notify", to: "a@x.io", subject: "s", rate: "1/1s" }));
  await run();
  expect(sentAt).toEqual([0, 1000]);
});
