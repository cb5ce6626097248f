import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import { openInstancesOf } from "../../src/engine/view.ts";
import { around, begin, EPOCH, failureOf, flow, outputOf, play, STUB } from "../support/virtual.ts";

const keyOf = (id: string): string => createHash("sha256").update(`virtual.${id}`).digest("hex").slice(0, 32);
const subgraph = (steps: string): string => `{kind: subgraph, body: {steps: {${steps}}}}`;

describe("what a step sees", () => {
  test("is the run, its own attempt, and every step's state", async () => {
    const value = ["{{ run }}", "{{ env }}", "{{ steps.done }}", "{{ vars }}", "${ $keys(steps) }"];
    expect(await outputOf({ kind: "template", value })).toEqual([
      {
        ...{ id: "virtual", workflow: "sample", start: "start", principal: null, parent: null },
        ...{ task: null, attempt: 1, status: "running" },
      },
      {
        ...{ instance: "virtual", run: "virtual", ts: EPOCH, instruction: null, prompt: null },
        ...{ step: "it", attempt: 1, idempotency_key: keyOf("it") },
      },
      { status: "pending", output: null, error: null, attempt: 0 },
      {},
      ["start", "it", "done"],
    ]);
  });

  test("as source is an object by id when several dependencies are live", async () => {
    const { output } = await play(
      flow(`
        a: {kind: assign, depends_on: start, value: 1}
        b: {kind: assign, depends_on: start, value: 2}
        done: {kind: finish, depends_on: [a, b], output: "\${ source }"}`),
    );
    expect(output).toEqual({ a: 1, b: 2 });
  });

  test("in a body is its siblings first, then each enclosing scope", async () => {
    const inner =
      "{steps: {a: {kind: template, value: inner}, x: {kind: template, depends_on: a, value: ['{{ steps.a.output }}', '{{ steps.b.output }}', '{{ steps.start.status }}', '{{ row }}', '{{ branch }}', '{{ env.step }}', '{{ env.idempotency_key }}']}}}";
    const step = `
      kind: foreach
      over: [7]
      as: row
      body:
        steps:
          a: {kind: template, value: outer}
          b: {kind: template, depends_on: a, value: middle}
          par: {kind: parallel, depends_on: b, branches: {fast: ${inner}}}`;
    const id = "it[0].par{fast}.x";
    expect(await outputOf(step)).toEqual([{ fast: ["inner", "middle", "done", 7, "fast", id, keyOf(id)] }]);
  });

  test("of random numbers differs by draw, step and run, and never by replay", async () => {
    const document = around(
      "{kind: foreach, over: [1, 2], body: {steps: {x: {kind: template, value: '${ [$random(), $random()] }'}}}}",
    );
    const draws = async (id: string, restores: boolean) =>
      ((await play(document, { id, restores: () => restores })).output as number[][]).flat();
    const first = await draws("a", true);
    expect(await draws("a", false)).toEqual(first);
    expect(new Set([...first, ...(await draws("b", true))].filter((draw) => draw >= 0 && draw < 1)).size).toBe(8);
  });

  test("may be named like a property of every object", async () => {
    const { output } = await play(
      flow(`
        constructor: {kind: assign, depends_on: start, value: 1}
        __proto__: {kind: assign, depends_on: constructor, value: 2}
        done: {kind: finish, depends_on: __proto__, output: ["{{ vars.constructor }}", "CEL: steps['__proto__'].output"]}`),
    );
    expect(output).toEqual([1, 2]);
  });
});

describe("a body", () => {
  test.each([
    ["gives an object by sink if it has several", "a: {kind: template, value: 1}, b: {kind: noop}", { a: 1, b: null }],
    [
      "skips a step whose guard is false, and runs what follows",
      "a: {kind: fail, when: false}, b: {kind: template, depends_on: a, value: '{{ steps.a.status }}'}",
      "skipped",
    ],
    [
      "routes among siblings",
      "s: {kind: switch, on: y, cases: {x: a, y: b}}, a: {kind: fail}, b: {kind: template, value: 2}",
      { a: null, b: 2 },
    ],
    [
      "recovers from an error",
      "a: {kind: fail, message: oops, on_error: 'goto:b'}, b: {kind: template, depends_on: a, value: '{{ steps.a.error }}'}",
      "oops",
    ],
    [
      "can be sent back to its first step",
      "a: {kind: assign, mode: append, value: 1}, s: {kind: branch, depends_on: a, cases: [{when: size(vars.a) < 3, goto: a}], default: z}, z: {kind: template, value: '{{ vars.a }}'}",
      [1, 1, 1],
    ],
  ])("%s", async (_, steps, output) => expect(await outputOf(subgraph(steps))).toEqual(output));

  test("fails if a failure keeps its only sink from running", async () => {
    const steps =
      "a: {kind: fail, message: oops, on_error: 'goto:b'}, b: {kind: noop}, z: {kind: noop, depends_on: [a, b]}";
    expect(await failureOf(subgraph(steps))).toContain('"it.a" failed: oops');
  });

  test("shows its open steps by their scoped ids", async () => {
    const { run } = await begin(
      around("{kind: foreach, over: [1, 2], body: {steps: {nap: {kind: sleep, duration: 1h}}}}"),
    );
    expect(openInstancesOf(run.state).map(({ id, status }) => `${id} ${status}`)).toEqual([
      "it[0].nap suspended",
      "it[1].nap suspended",
    ]);
  });
});

describe("sending the run back", () => {
  test("joins the pass to the key, and aborts what followed the target", async () => {
    const { calls, run, status } = await play(
      flow(
        `
        draft: {kind: assign, depends_on: start, mode: append, value: 1}
        slow: {kind: http, method: POST, depends_on: draft, url: "${STUB}/?ms=5000"}
        nap: {kind: sleep, depends_on: draft, duration: 1s}
        check: {kind: assert, depends_on: nap, condition: size(vars.draft) == 2, on_error: "goto:draft"}
        done: {kind: finish, depends_on: [slow, check]}`,
        "concurrency: {max_runs: unlimited}",
      ),
    );
    expect(calls.map(({ headers }) => headers["idempotency-key"])).toEqual([keyOf("slow"), keyOf("slow#2")]);
    expect([status, run.commands.map(({ type }) => type)]).toEqual(["completed", ["call", "abort", "call"]]);
  });

  test("revives an arm that the first pass pruned", async () => {
    const { output } = await play(
      flow(`
        tries: {kind: assign, depends_on: start, mode: append, value: 1}
        pick: {kind: switch, depends_on: tries, on: "CEL: size(vars.tries)", cases: {1: fix, 2: ship}}
        fix: {kind: fail, on_error: "goto:tries"}
        ship: {kind: noop}
        done: {kind: finish, depends_on: ship, output: "{{ steps.fix.status }}"}`),
    );
    expect(output).toBe("pruned");
  });
});

test("a run that runs out of steps names the failure that came first", async () => {
  const { error } = await play(
    flow(`
      nap: {kind: sleep, depends_on: start, duration: 1s}
      late: {kind: fail, depends_on: nap, on_error: "goto:a"}
      early: {kind: fail, depends_on: start, on_error: "goto:b"}
      a: {kind: noop}
      b: {kind: noop}
      done: {kind: finish, depends_on: [late, early]}`),
  );
  expect(error).toContain('"early"');
});

test("a run is suspended only while every step in flight is a durable wait", async () => {
  const { run } = await play(
    flow(`
      get: {kind: http, depends_on: start, url: "${STUB}/?ms=1000"}
      nap: {kind: sleep, depends_on: start, duration: 5s}
      done: {kind: finish, depends_on: [get, nap]}`),
  );
  const changes = run.history.flatMap((entry) => (entry.type === "run" ? `${entry.at - EPOCH} ${entry.status}` : []));
  expect(changes).toEqual(["0 running", "1000 suspended", "5000 completed"]);
});
