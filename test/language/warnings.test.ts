import { describe, expect, test } from "vitest";
import { ENV_KEYS, RUN_KEYS } from "../../src/language/readings.ts";
import { Source } from "../../src/language/source.ts";
import { compileWorkflow } from "../../src/language/workflow.ts";
import { flow, outputOf } from "../support/virtual.ts";

function warningsOf(document) {
  const { problems } = compileWorkflow(document);
  expect(problems.filter(({ severity }) => severity === "error")).toEqual([]);
  return problems.map(({ message }) => message);
}

const closed = (properties) => ({ type: "object", properties, additionalProperties: false });
const GET = { kind: "http", url: "https://example.com/" };

/** `it` follows `get` and `each`, has `side` beside it, and comes before `done`. */
const reading = (value) =>
  flow(
    {
      get: { ...GET, depends_on: "start" },
      typed: { kind: "think", prompt: "?", depends_on: "get", output_schema: closed({ score: true }) },
      each: { kind: "foreach", depends_on: "typed", over: [], body: { steps: { inner: { kind: "noop" } } } },
      total: { kind: "assign", depends_on: "each", value: 1 },
      side: { kind: "webhook.wait", depends_on: "start" },
      it: { kind: "template", depends_on: "total", value },
      done: { kind: "finish", depends_on: "it" },
    },
    {
      inputs: { schema: closed({ order: closed({ id: true }), lines: { items: closed({ sku: true }) }, free: true }) },
    },
  );

describe.each([
  ["a path", (path) => `{{ ${path} }}`],
  ["a path in a text", (path) => `see {{ ${path} }}.`],
  ["CEL", (path) => `CEL: [${path}].size() > 0`],
  ["JSONata", (path) => `\${ $count(${path}) > 0 }`],
])("%s", (_, spell) => {
  test.each([
    ["steps.gte.output", 'steps.gte names an unknown step; did you mean "get"?'],
    ["steps.inner.output", 'step "each.inner" is in a body'],
    ["steps.side.output", 'step "side" is not upstream, so it may not have run yet'],
    ["steps.done.status", 'step "done" is not upstream: it runs after "it"'],
    ["steps.it.output", "steps.it.output is not there until that step ends"],
    ["steps.get.outptu", 'did you mean "output"?'],
    ["steps.get.json", "did you mean steps.get.output.json?"],
    ["steps.get.url", 'steps.get has no "url"'],
    ["steps.get.output.jsno.id", 'for kind "http", steps.get.output never has "jsno"; did you mean "json"?'],
    ["steps.typed.output.grade", 'by its output_schema, steps.typed.output never has "grade" (it has score)'],
    ["inputs.ordre", 'inputs never has "ordre"; did you mean "order"?'],
    ["inputs.order.number", 'inputs.order never has "number"'],
    ["inputs.lines[0].skew", 'never has "skew"'],
    ["vars.totl", 'no step writes vars.totl; did you mean "total"?'],
    ["run.name", 'run never has "name"'],
    ["env.HOME", 'env never has "HOME"'],
  ])("warns of %s", (path, warning) => {
    expect(warningsOf(reading(spell(path)))).toEqual([expect.stringContaining(warning)]);
  });

  test("and of nothing that a run may have", () => {
    const sound = `steps.get.output.json.any.thing steps.get.error steps.typed.output.score steps.start.output.requested_by
      steps.each.output steps.side.url steps.side.status steps.it.attempt steps inputs.order.id inputs.lines[0].sku
      inputs.free.any input.order vars.total run.id env.ts memory.any source.any`;
    expect(warningsOf(reading(sound.split(/\s+/).map(spell)))).toEqual([]);
  });
});

test.each([
  ["{{ input_s.a }}", 'unknown name "input_s"; did you mean "inputs"?'],
  ["{{ get.output }}", "did you mean steps.get.output?"],
  ["CEL: item > 1", 'unknown name "item"'],
  ["{{ /steps/gte/output }}", "unknown step"],
  ["{{ steps.gte.output | 0 }}", "unknown step"],
  ["CEL: steps['gte'].output", "unknown step"],
  ["CEL: has(steps.get.output.jsno)", "never has"],
  ["CEL: [1].map(x, {'a': steps.gte})", "unknown step"],
  ["${ inputs.lines[sku = $$.steps.gte.output] }", "unknown step"],
  ["${ {'a': $.steps.gte} }", "unknown step"],
  ["{{ steps.gte.output }} and {{ steps.gte.output }}", "unknown step"],
])("each spelling is seen through: %s", (value, warning) => {
  expect(warningsOf(reading(value))).toEqual([expect.stringContaining(warning)]);
});

test.each([
  "CEL: [{'a': 1}].map(steps, steps.a).exists(inputs, type(inputs) == int) && strings.quote('steps.gte') != ''",
  "CEL: steps[inputs.free].output",
  "CEL: steps.side.status == 'done' ? steps.side.output.body : null",
  "${ inputs.free.(steps.gte) }",
  "${ inputs.free[steps.gte = 1].sku }",
  "${ inputs.lines.sku }",
  "${ ($x := inputs; $x.other) }",
  "{{ vars.later | 0 }}",
])("what only looks like a mistake is left alone: %s", (value) => {
  expect(warningsOf(reading(value))).toEqual([]);
});

const ending = (steps: string, last = "it") => ({
  ...flow(steps),
  steps: { ...flow(steps).steps, done: { kind: "finish", depends_on: last } },
});

test.each([
  ["a guard", "it: {kind: noop, depends_on: start, when: steps.absent.output}"],
  ["a branch's case", "it: {kind: branch, depends_on: start, cases: [{when: steps.absent.output, goto: done}]}"],
  ["a list's expr", 'it: {kind: map, depends_on: start, over: [], expr: "{{ steps.absent.output }}"}'],
  [
    "a body",
    'it: {kind: subgraph, depends_on: start, body: {steps: {a: {kind: assign, value: "{{ steps.absent }}"}}}}',
  ],
  ["a compensation", 'it: {kind: noop, depends_on: start, compensate: {kind: assign, value: "{{ steps.absent }}"}}'],
  ["a decision guard", 'it: {kind: noop, depends_on: start, when: {noul: x, state: "{{ steps.absent }}"}}'],
])("%s is looked at too", (_, steps) => {
  expect(warningsOf(ending(steps))).toEqual([expect.stringContaining("steps.absent names an unknown step")]);
});

test.each([
  [
    "a handler reads the step that routes to it, and a tolerated failure has an error",
    `a: {kind: sleep, depends_on: start, duration: 1, on_error: "goto:it"}
b: {kind: sleep, depends_on: start, duration: 1, on_error: continue}
it: {kind: assign, depends_on: b, value: ["{{ steps.a.error }}", "{{ steps.b.output.error }}"]}`,
  ],
  [
    "a body reads what is upstream of its container, and collects into a variable",
    `a: {kind: noop, depends_on: start}
each: {kind: foreach, depends_on: a, over: [], as: row, collect: {into: all}, body: {steps: {
  x: {kind: assign, value: ["{{ steps.a.output }}", "{{ row.id }}"]}, y: {kind: assign, depends_on: x, value: "{{ steps.x.output }}"}}}}
it: {kind: assign, depends_on: each, value: ["{{ vars.all }}", "{{ vars.y }}"]}`,
  ],
  [
    "a compensation and a condition read any step",
    `a: {kind: noop, depends_on: start, compensate: {kind: assign, value: ["{{ steps.a.output }}", "{{ steps.it.error }}"]}}
it: {kind: wait, depends_on: start, on: condition, condition: steps.a.output == null}`,
  ],
  [
    "a step reads its decision guard",
    'it: {kind: assign, depends_on: start, when: {noul: x}, value: "{{ /steps/it.when/output/holds }}"}',
  ],
  [
    "a variable's name comes from data",
    'it: {kind: assign, depends_on: start, writes: "{{ inputs.name }}", value: "{{ vars.any }}"}',
  ],
  ["a fail routes on", 'a: {kind: fail, depends_on: start, on_error: "goto:it"}\nit: {kind: noop}'],
])("no false alarm: %s", (_, steps) => {
  expect(warningsOf(ending(steps))).toEqual([]);
});

test.each([
  'it: {kind: assign, depends_on: start, value: "{{secret:KEY}}"}',
  'it: {kind: http, depends_on: start, url: "https://example.com/?key={{secret:KEY}}"}',
  'it: {kind: map, depends_on: start, over: [], expr: {key: "{{secret:KEY}}"}}',
  'it: {kind: noop, depends_on: start, cache: {key: "{{secret:KEY}}"}}',
])("a secret that nothing resolves is pointed out: %s", (steps) => {
  expect(warningsOf(ending(steps))).toEqual([expect.stringContaining("{{secret:KEY}} is not resolved here")]);
});

test("a start's inputs are held to its payload", () => {
  const hook = 'it: {kind: webhook, path: /a, inputs: {a: "{{ payload.json.id }}", b: "{{ inputs.x }}"}}';
  expect(warningsOf(ending(hook))).toEqual([
    expect.stringContaining('payload never has "json"'),
    expect.stringContaining('unknown name "inputs" (here: payload, env)'),
  ]);
});

test.each(["it: {kind: fail, depends_on: start}", "it: {kind: noop, depends_on: start, when: false}"])(
  "a finish after %s is unreachable",
  (steps) => expect(warningsOf(ending(steps))).toEqual([expect.stringContaining("this finish is unreachable")]),
);

test("the keys that are known of run and env are those that a run has", async () => {
  const { run, env } = await outputOf('{kind: template, value: {run: "{{ run }}", env: "{{ env }}"}}');
  expect([Object.keys(run), Object.keys(env)]).toEqual([RUN_KEYS, ENV_KEYS]);
});

test("a warning comes beside the errors, with its line and its step, and a step that did not load is not unknown", () => {
  const source = new Source(
    "a.yaml",
    `name: a
steps:
  start: {kind: manual}
  odd: {kind: slep, depends_on: start}
  par:
    kind: parallel
    depends_on: odd
    branches:
      fast:
        steps:
          get: {kind: assign, value: ["{{ steps.odd.output }}", "{{ steps.absent.output }}"]}
  done: {kind: finish, depends_on: par}`,
  );
  expect(source.diagnose(compileWorkflow(source.value).problems)).toMatchObject([
    { severity: "error", line: 4, step: "odd" },
    { severity: "warning", line: 11, column: 65, step: "par{fast}.get" },
  ]);
});
