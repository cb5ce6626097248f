/** Random workflows that load: dependencies point back, while routing edges point anywhere. */
import fc from "fast-check";
import type { JsonObject } from "../../src/values/json.ts";
import { flow, STUB } from "./virtual.ts";

const LEAVES = ["noop", "assign", "fail", "http", "http", "sleep", "approval", "switch", "switch"] as const;
const CONTAINERS = ["foreach", "iterate", "parallel", "race", "subgraph"] as const;

interface Sketch {
  kind: (typeof LEAVES)[number] | (typeof CONTAINERS)[number];
  needs: number[];
  targets: [number, number];
  extra: "none" | "guard" | "goto" | "continue" | "retry" | "timeout";
  body: Sketch[];
}

const pick = fc.nat(50);

const sketches = (depth: number): fc.Arbitrary<Sketch[]> =>
  fc.array(
    fc.record({
      kind: fc.constantFrom(...LEAVES, ...(depth ? CONTAINERS : [])),
      needs: fc.array(pick, { maxLength: 2 }),
      targets: fc.tuple(pick, pick),
      extra: fc.constantFrom(
        "none",
        "none",
        "none",
        "guard",
        "goto",
        "goto",
        "continue",
        "continue",
        "retry",
        "timeout",
      ),
      body: depth ? sketches(depth - 1) : fc.constant([]),
    }),
    { minLength: 1, maxLength: 2 + 3 * depth },
  );

function stepsOf(list: Sketch[], roots: string[]): JsonObject {
  const idAt = (index: number): string => `s${index % list.length}`;
  const entries = list.map(({ kind, needs, targets: [first, second], extra, body: inner }, index) => {
    const body = { steps: inner.length ? stepsOf(inner, []) : {} };
    const fields = {
      noop: {},
      fail: {},
      assign: { writes: "seen", mode: "append", value: "${ $pad(env.step, 3000) & $random() }" },
      http: { url: STUB, method: "POST", json: "{{ vars.seen | 0 }}" },
      sleep: { duration: first },
      approval: { question: "Go on?", timeout: "1m", on_deny: idAt(second) },
      switch: { on: "${ $random() < 0.5 }", cases: { true: idAt(first), false: idAt(second) } },
      foreach: { over: [1, 2, 3], batch: { parallel: 2 }, body },
      iterate: { max_iterations: 2, body },
      parallel: { branches: { a: body, b: body } },
      race: { branches: { a: body, b: body } },
      subgraph: { body },
    }[kind];
    const common = {
      none: {},
      guard: { when: "${ $random() < 0.5 }" },
      goto: { on_error: `goto:${idAt(first)}` },
      continue: { on_error: "continue" },
      retry: { retry: { max: 2, backoff: "1s" } },
      timeout: { timeout: "5s", on_error: "continue" },
    }[extra];
    const depends_on = index && needs.length ? needs.map((need) => idAt(need % index)) : roots;
    return [idAt(index), { kind, depends_on, ...fields, ...common }];
  });
  return Object.fromEntries(entries);
}

export const randomWorkflows: fc.Arbitrary<JsonObject> = sketches(2).map((list) => {
  const steps = stepsOf(list, ["start"]);
  const done = { kind: "finish", depends_on: Object.keys(steps).slice(-2), output: "{{ vars }}" };
  return flow({ ...steps, done }, { limits: { steps: 150 } });
});
