import { describe, expect, test } from "vitest";
import { around, begin, decide, deny, flow, play, recordOf, STUB } from "../support/virtual.ts";

const GATE = "gate: {kind: approval, depends_on: start, question: Pay?, on_deny: tell}";
const pay = (needs: string) => `pay: {kind: http, method: POST, depends_on: ${needs}, url: "${STUB}/pay"}`;
const DONE = "done: {kind: finish, depends_on: pay}";
const steps = (...lines: string[]) => lines.join("\n");

describe("what depends on a denied gate never runs", () => {
  test.each([
    ["a switch", ["tell: {kind: switch, on: a, cases: {a: pay}}", pay("gate")]],
    ["a branch", ["tell: {kind: branch, cases: [{when: 'true', goto: pay}]}", pay("gate")]],
    ["a failure", ["tell: {kind: fail, on_error: 'goto:pay'}", pay("gate")]],
    [
      "an edge that lands further down",
      ["tell: {kind: switch, on: a, cases: {a: pay}}", "prepare: {kind: noop, depends_on: gate}", pay("prepare")],
    ],
    [
      "an edge that lands below another target",
      [
        "tell: {kind: switch, on: a, cases: {a: pay, b: prepare}}",
        "prepare: {kind: noop, depends_on: gate}",
        pay("prepare"),
      ],
    ],
  ])("though %s routes to it", async (_, lines) => {
    const { run, calls } = await begin(flow(steps(GATE, ...lines, DONE)));
    await decide(run, "gate", deny());
    await run.runUntil();
    expect([run.state.status, calls]).toEqual(["failed", []]);
  });

  test("in a body, whose failure stands", async () => {
    const body = flow(
      steps(GATE, "tell: {kind: fail, on_error: 'goto:pay'}", pay("gate"), "other: {kind: noop}"),
    ).steps;
    const { run, calls } = await begin(
      around({ kind: "subgraph", body: { steps: { ...body, start: { kind: "noop" } } } }),
    );
    await decide(run, "it.gate", deny());
    await run.runUntil();
    expect([run.state.status, calls]).toEqual(["failed", []]);
  });

  test("but for the target of on_deny, and what follows that", async () => {
    const { run } = await begin(
      flow(
        steps(
          GATE,
          pay("gate"),
          "tell: {kind: switch, depends_on: [gate, pay], on: a, cases: {a: done}}",
          "done: {kind: finish, depends_on: tell}",
        ),
      ),
    );
    await decide(run, "gate", deny());
    await run.runUntil();
    expect(recordOf(run)).toMatchObject({ status: "completed", steps: { pay: { attempt: 0 } } });
  });
});

test("a step that was routed to, and has not begun when its dependency fails, does not begin", async () => {
  const { error, calls } = await play(
    flow(
      steps(
        "pick: {kind: switch, depends_on: start, on: a, cases: {a: pay}}",
        "check: {kind: fail, depends_on: start, on_error: 'goto:tell'}",
        "tell: {kind: noop}",
        pay("check"),
        DONE,
      ),
    ),
  );
  expect([error, calls]).toEqual([expect.stringContaining('step "check" failed'), []]);
});

test("a switch may go round a gate that it does not open", async () => {
  const { status, calls } = await play(
    flow(
      steps(
        "pick: {kind: switch, depends_on: start, on: small, cases: {small: pay, large: gate}}",
        "gate: {kind: approval, question: Pay?}",
        pay("gate"),
        DONE,
      ),
    ),
  );
  expect([status, calls.length]).toEqual(["completed", 1]);
});

test("an edge back to a step whose guard declines is counted too", async () => {
  const { error } = await play(
    flow(
      `
      again: {kind: noop, depends_on: start, when: "false"}
      pick: {kind: switch, depends_on: [start, again], on: a, cases: {a: again, b: done}}
      done: {kind: finish}`,
      "limits: {steps: 1000}",
    ),
  );
  expect(error).toContain("limit of 100 times");
});
