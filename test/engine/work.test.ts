import { describe, expect, test } from "vitest";
import { Run } from "../../src/engine/run.ts";
import { QUIET } from "../../src/protocol/catalog.ts";
import type { Json } from "../../src/values/json.ts";
import { begin, EPOCH, flow, load, play, STUB } from "../support/virtual.ts";

/** A run whose steps after `gate` have just become ready, with no driver but the test. */
async function released(steps: string): Promise<Run> {
  const document = flow(`gate: {kind: sleep, depends_on: start, duration: 1s}\n${steps}`);
  const { run: held } = await begin(document);
  await held.runFor(1);
  const unread = (): Promise<never> => Promise.reject(new Error("nothing is stored"));
  const run = new Run(load(document), structuredClone(held.state), unread, unread);
  await run.apply({ type: "alarm", at: EPOCH + 1000 }, { now: EPOCH + 1000, ambient: QUIET });
  return run;
}

async function callsOf(run: Run, maxCalls: number): Promise<Json> {
  await run.work(maxCalls);
  return run.takeCommands().flatMap((command) => (command.type === "call" ? command.request.ticket.split("#", 1) : []));
}

describe("a run that may make only so many calls", () => {
  const get = (id: string, more = "") => `${id}: {kind: http, depends_on: gate, url: "${STUB}", ${more}}`;
  const DONE = "done: {kind: finish, depends_on: [a, b, c]}";

  test("makes those, and keeps the rest in their order", async () => {
    const run = await released([get("a"), get("b"), get("c"), DONE].join("\n"));
    expect([await callsOf(run, 0), run.hasWork]).toEqual([[], true]);
    expect([await callsOf(run, 1), run.hasWork]).toEqual([["a"], true]);
    expect([await callsOf(run, 5), run.hasWork]).toEqual([["b", "c"], false]);
  });

  test("spends none on a step that its guard declines", async () => {
    const run = await released([get("a", "when: false"), get("b", "when: false"), get("c"), DONE].join("\n"));
    expect(await callsOf(run, 1)).toEqual(["c"]);
  });
});

test("a gate shows a variable as it was when the gate opened", async () => {
  const { run } = await play(
    flow(`
      first: {kind: assign, depends_on: start, writes: items, mode: append, value: 1}
      gate: {kind: approval, depends_on: first, question: Go?, details: ["{{ vars.items }}", "\${ vars.items }", "CEL: vars.items"]}
      second: {kind: assign, depends_on: first, writes: items, mode: append, value: 2}
      read: {kind: template, depends_on: second, value: "{{ vars.items }}"}
      done: {kind: finish, depends_on: [gate, read]}`),
  );
  expect(run.openGates.map(({ details }) => details)).toEqual([[[1], [1], [1]]]);
  expect(run.read(run.state.scopes[""]?.steps.find(({ id }) => id === "read")?.output)).toEqual([1, 2]);
});

test("a container that times out leaves no timer of its bodies, and takes none of a step with a like name", async () => {
  const { run } = await begin(
    flow(`
      it: {kind: foreach, depends_on: start, timeout: 1s, on_error: continue, over: [1, 2], body: {steps: {nap: {kind: sleep, duration: 1h}}}}
      it2: {kind: sleep, depends_on: start, duration: 1m}
      done: {kind: finish, depends_on: [it, it2]}`),
  );
  await run.runFor(2000);
  expect(run.state.timers).toMatchObject([{ ticket: "it2#1@1" }]);
});
