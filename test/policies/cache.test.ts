import { expect, test } from "vitest";
import { around, errorsOf, STUB } from "../support/virtual.ts";
import { deploy, each, http } from "./deployed.ts";

const HOUR = 3_600_000;

test("a later run with the same rendered fields gets the output and makes no call", async () => {
  const { run, calls } = await deploy(http({ query: { q: "{{ inputs.q }}" }, cache: {} }));
  const [first, second] = [await run({ q: 1 }), await run({ q: 1, unused: 2 })];
  expect([second.output, calls.length]).toEqual([first.output, 1]);
  expect([first, second].map(({ history }) => history.filter(({ type }) => type === "cache.hit"))).toMatchObject([
    [],
    [{ step: "it" }],
  ]);
  expect((await run({ q: 2 })).output.json.query.q).toBe("2");
});

test("a key decides alone", async () => {
  const { run } = await deploy(http({ query: { q: "{{ inputs.q }}" }, cache: { key: "user-{{ inputs.user }}" } }));
  const seen = async (inputs) => (await run(inputs)).output.json.query.q;
  expect([await seen({ user: 1, q: "a" }), await seen({ user: 1, q: "b" }), await seen({ user: 2, q: "c" })]).toEqual([
    "a",
    "a",
    "c",
  ]);
});

test("a key that cannot be rendered fails the step before its call", async () => {
  const { run, calls } = await deploy(http({ cache: { key: "{{ inputs.nope }}" } }));
  expect([(await run()).error, calls]).toEqual([expect.stringMatching(/cache\.key: .*inputs\.nope/), []]);
});

test.each([
  [{ ttl: "1h" }, HOUR],
  [{}, 720 * HOUR],
])("an entry of %j is used until it expires, and leaves nothing behind", async (cache, ttlMs) => {
  const { run, calls, world, held } = await deploy(http({ cache }));
  await run();
  await world.runFor(ttlMs - 1);
  await run();
  expect(calls.length).toBe(1);
  await world.runFor(1);
  expect([held("Cache"), await world.step()]).toEqual([0, false]);
  await run();
  expect(calls.length).toBe(2);
});

test("an entry that two runs write lasts from the later write", async () => {
  const { start, run, calls, world } = await deploy(http({ cache: { key: "k", ttl: "10s" } }));
  await start({ ms: 5000 });
  await run();
  await world.runFor(14_000);
  expect([(await run()).output.json.query.ms, calls.length]).toEqual(["5000", 2]);
});

test.each([
  ["a failure", { on_error: "continue" }, { status: 500 }],
  ["an output that misses output_schema", { output_schema: { required: ["nope"] } }, {}],
  ["an output over 8 MiB", { url: `${STUB}/x?size=${8 * 1024 * 1024}` }, {}],
])("%s is not kept", async (_what, fields, inputs) => {
  const { run, calls, held } = await deploy(http({ ...fields, cache: {} }));
  await run(inputs);
  expect([calls.length, held("Cache")]).toEqual([1, 0]);
});

test("an edit of the step, or another workflow, starts afresh", async () => {
  const step = http({ cache: { key: "k" } });
  const { run, define, calls } = await deploy(step);
  const counts = [];
  for (const [next, top] of [
    [step],
    [step, { description: "new" }],
    [{ ...step, method: "PUT" }],
    [step, { name: "other" }],
  ]) {
    await define(next, top);
    await run();
    counts.push(calls.length);
  }
  expect(counts).toEqual([1, 1, 2, 3]);
});

test("the lanes of a fan-out share it", async () => {
  const { run, calls } = await deploy(each(6, http({ cache: { key: "CEL: item % 2" } }), { batch: { parallel: 1 } }));
  expect([(await run()).output.length, calls.length]).toEqual([6, 2]);
});

test("a hit writes the step's variable too", async () => {
  const keep = { kind: "assign", value: "{{ inputs.n }}", writes: "n", cache: { key: "k" } };
  const read = { kind: "template", depends_on: "keep", value: "{{ vars.n }}" };
  const { run } = await deploy({ kind: "subgraph", body: { steps: { keep, read } } });
  expect([(await run({ n: 1 })).output, (await run({ n: 2 })).output]).toEqual([1, 1]);
});

test("the default key covers what a step's own expressions read", async () => {
  const { run } = await deploy({ kind: "map", over: [1], expr: "item * inputs.n", cache: {} });
  expect([(await run({ n: 2 })).output, (await run({ n: 3 })).output]).toEqual([[2], [3]]);
});

test("a hit takes no token and passes an open breaker", async () => {
  const { run, world } = await deploy(http({ cache: {}, rate: "2/1d", breaker: { failures: 1, cooldown: "1d" } }));
  const { now } = world;
  await run();
  await run({ status: 500 });
  expect([(await run()).status, world.now]).toEqual(["completed", now]);
});

test("a step that sets no policy sends no letter", async () => {
  const { run, world } = await deploy(http());
  await run();
  expect(world.delivered.filter(({ service }) => ["Cache", "Breaker", "Limiter"].includes(service))).toEqual([]);
});

test.each([
  ["kind: sleep, duration: 1s, cache: {}", "cache is not for a wait"],
  ["kind: subgraph, body: {steps: {a: {kind: noop}}}, cache: {}", "cache is not for a wait"],
  ["kind: noop, cache: {ttl: 0}", "cache.ttl: must be longer than 0"],
  ["kind: noop, cache: {key: '${ nope }'}", 'unknown name "nope"'],
  ["kind: noop, rate: 1/s", 'unknown field "rate"'],
  ["kind: noop, breaker: {failures: 1, cooldown: 1s}", 'unknown field "breaker"'],
  [`kind: http, url: "${STUB}", breaker: {failures: 1}`, 'requires field "breaker.cooldown"'],
  [`kind: http, url: "${STUB}", rate: fast`, "is not a rate"],
])("%s does not load", (step, message) => {
  expect(errorsOf(around(`{${step}}`))).toEqual([expect.stringContaining(message)]);
});
