import { expect, test } from "vitest";
import { errorsOf } from "../support/virtual.ts";
import { costOf, DAY, deployment, HOUR, MINUTE, reader } from "./deployment.ts";

const joining = (more = "", top = {}) => reader(`kind: correlate, on: [paid, shipped], window: 1h, ${more}`, top);
const of = (correlation) => ({ correlation });
const brief = (outputs) => outputs().map(({ correlation, events }) => [correlation, ...events.map(({ data }) => data)]);

test("a set fires once it has an event of each subject, in the order of `on`, and then leaves nothing", async () => {
  const { send, outputs, kept, world } = await deployment([joining()]);
  await send("shipped", 1, of("A"));
  await send("paid", 2, of("B"));
  await send("shipped", "again", of("A"));
  await send("other", 3, of("A"));
  await send("paid", 4, of("A"));
  await send("shipped", 5, of("B"));
  expect(brief(outputs)).toEqual([
    ["A", 4, 1],
    ["B", 2, 5],
  ]);
  expect(outputs()[0]).toMatchObject({
    complete: true,
    missing: [],
    events: [{ subject: "paid", seq: 5 }, { seq: 1 }],
  });
  await world.runFor(DAY);
  expect(kept("StreamReader/")).toEqual(["reader"]);
  expect(world.delivered.filter(({ handler }) => handler === "tick")).toEqual([]);
});

test("`inputs` are rendered from the set", async () => {
  const { send, simulation } = await deployment([joining("inputs: {parcel: '{{ payload.events.1.data }}'}")]);
  await send("shipped", "P7", of("A"));
  await send("paid", 90, of("A"));
  expect([...simulation.runs.values()].map((run) => run.read(run.state.inputs))).toEqual([{ parcel: "P7" }]);
});

test("`by` is a path into the event, and one that lacks it is passed over with a warning", async () => {
  const { send, outputs, world } = await deployment([joining("by: data.order")]);
  await send("paid", { order: 7 });
  await send("shipped", {}, of("7"));
  await send("shipped", { order: "7" });
  expect(brief(outputs)).toEqual([["7", { order: 7 }, { order: "7" }]]);
  expect(world.log).toEqual([expect.stringContaining("passed over event 2")]);
});

test("an event fills the narrowest entry of `on` that is free", async () => {
  const { send, outputs } = await deployment([reader("kind: correlate, on: ['a.*', a.b], window: 1h")]);
  await send("a.b", 1, of("A"));
  await send("a.c", 2, of("A"));
  expect(brief(outputs)).toEqual([["A", 2, 1]]);
});

test("a filter keeps an event out of every set", async () => {
  const { send, outputs } = await deployment([joining("filter: 'event.data > 0'")]);
  for (const [subject, data] of Object.entries({ paid: 0, shipped: 1 })) await send(subject, data, of("A"));
  await send("paid", 2, of("A"));
  expect(brief(outputs)).toEqual([["A", 2, 1]]);
});

test("a set that outlasts its window is discarded, and a later event opens another", async () => {
  const { send, outputs, world } = await deployment([joining()]);
  await send("paid", 1, of("A"));
  await world.runFor(HOUR + 1);
  await send("shipped", 2, of("A"));
  expect(outputs()).toEqual([]);
  await send("paid", 3, of("A"));
  expect(brief(outputs)).toEqual([["A", 3, 2]]);
});

test("fire_partial fires each set at the end of its own window", async () => {
  const { send, outputs, world, simulation } = await deployment([joining("on_incomplete: fire_partial")]);
  const began = world.now;
  for (const correlation of "ABC") {
    await send("shipped", 1, of(correlation));
    await world.runFor(10 * MINUTE);
  }
  await send("paid", 2, of("B"));
  await world.runFor(DAY);
  expect(outputs().map(({ correlation, complete, missing }) => [correlation, complete, missing])).toEqual([
    ["B", true, []],
    ["A", false, ["paid"]],
    ["C", false, ["paid"]],
  ]);
  expect([...simulation.runs.values()].map(({ state }) => (state.createdAt - began) / MINUTE)).toEqual([30, 60, 80]);
});

test("it reads from the earliest event, and judges old ones by their own times", async () => {
  const { send, outputs, world, configure } = await deployment();
  await send("paid", 1, of("soon"));
  await send("paid", 2, of("late"));
  for (let n = 0; n < 120; n++) await send("paid", 0, of("late"));
  await world.runFor(HOUR);
  await send("shipped", 3, of("soon"));
  await world.runFor(1);
  await send("shipped", 4, of("late"));
  await world.runFor(DAY);
  await configure(joining());
  expect(brief(outputs)).toEqual([["soon", 1, 3]]);
});

test("open sets outlast an edit and a time disarmed", async () => {
  const { send, outputs, world, configure } = await deployment([joining()]);
  await send("paid", 1, of("A"));
  await configure(joining("", { armed: false }));
  await send("shipped", 2, of("A"));
  await world.runFor(DAY);
  await configure(joining("", { description: "edited" }));
  expect(brief(outputs)).toEqual([["A", 1, 2]]);
});

test("past max_pending it opens no set, says so, and still completes those that it has", async () => {
  const { send, outputs, world } = await deployment([joining("max_pending: 2")]);
  for (const subject of ["paid", "shipped"]) for (const correlation of "ABC") await send(subject, 0, of(correlation));
  expect(outputs().map(({ correlation }) => correlation)).toEqual(["A", "B"]);
  expect(world.log).toEqual([expect.stringContaining("passed over event 3: it has its max_pending of 2 open sets")]);
});

test("an event costs the same however many sets are open, and all of them expire", async () => {
  const { send, world, outputs, kept } = await deployment([joining("on_incomplete: fire_partial")]);
  const costs = [];
  for (const [from, to] of [
    [100, 110],
    [110, 350],
  ]) {
    for (let n = from; n < to; n++) await send("paid", 0, of(`${n}`));
    costs.push((await costOf(world, () => send("shipped", 0, of(`${from + 5}`)))).touches);
  }
  expect(costs[1]).toBe(costs[0]);
  await world.runFor(HOUR);
  expect([outputs().length, kept("StreamReader/")]).toEqual([250, ["reader"]]);
});

test.each([
  ["on: [a], window: 1h", "on must have at least 2 entries"],
  ["on: [a, a], window: 1h", "names a subject twice"],
  ["on: [a, b]", 'requires field "window"'],
  ["on: [a, b], window: 1h, max_pending: 100001", "at most 100000"],
  ["on: [a, b], window: 1h, on_incomplete: fire", "on_incomplete must be"],
  ["on: [a, b], window: 1h, stream: other", "is not declared"],
])("{%s} is refused at load", (fields, message) =>
  expect(errorsOf(reader(`kind: correlate, ${fields}`), { streams: ["orders"] })).toEqual([
    expect.stringContaining(message),
  ]),
);
