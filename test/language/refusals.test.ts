import { describe, expect, test } from "vitest";
import { compileWorkflow } from "../../src/language/workflow.ts";
import type { Json } from "../../src/values/json.ts";
import { range } from "../support/expressions.ts";
import { around, errorsOf, flow } from "../support/virtual.ts";

const only = (part: string) => [expect.stringContaining(part)];
const BODY = "{steps: {x: {kind: noop}}}";
const GET = "kind: http, url: 'https://api.test'";

describe("one mistake gives one message", () => {
  test.each([
    ["kind: noop, prompt: x", 'unknown field "prompt" for kind "noop" (allowed: '],
    ["kind: noop, constructor: x", 'unknown field "constructor"'],
    ["description: x", 'requires field "kind"'],
    ["kind: assign", 'kind "assign" requires field "value"'],
    ["kind: map, over: []", 'kind "map" requires field "expr"'],
    ["kind: validate, value: 1", 'kind "validate" requires field "schema"'],
    ["kind: sleep", 'kind "sleep" requires field "duration"'],
    ["kind: sleep, duration: -1", "duration"],
    ["kind: sleep, duration: 1.5h", "is not a duration"],
    ["kind: sleep, duration: 9999w", "limit of 100 years"],
    ["kind: noop, timeout: 0", "longer than 0"],
    ["kind: noop, depends_on: 5", "depends_on must be"],
    ["kind: noop, on_error: ignore", 'must be fail, continue or "goto:<step>"'],
    ["kind: noop, on_error: 'goto:dome'", 'on_error goto names unknown step "dome"; did you mean "done"?'],
    ["kind: noop, on_error: 'goto:start'", "cannot name the start node"],
    ["kind: noop, on_replay: skipp", 'did you mean "skip"?'],
    ["kind: noop, retry: 3", "retry must be a map"],
    ["kind: noop, retry: {max: 1, factor: 2}", "different forms"],
    ["kind: noop, retry: {max: 1, backof: 1s}", 'did you mean "backoff"?'],
    ["kind: noop, when: 'a =='", "CEL syntax error"],
    ["kind: noop, when: '{{ inputs.on }}'", "without {{ }}"],
    ["kind: noop, when: '${ item.on }'", 'unknown name "item"'],
    ["kind: human, question: Go, schema: {type: object, required: decision}", "schema.required must be array"],
    ["kind: noop, output_schema: {type: strng}", "not a valid JSON Schema"],
    ["kind: noop, output_schema: {pattern: '(?=a)'}", "RE2"],
    ["kind: noop, output_schema: {$ref: '#/nowhere'}", "not a valid JSON Schema"],
    ["kind: assign, value: 'echo ${HOME}'", "write $${HOME}"],
    ["kind: assign, value: '${ inptus.a }'", 'did you mean "inputs"?'],
    ["kind: assign, value: 1, mode: apend", 'did you mean "append"?'],
    ["kind: map, over: [], as: steps, expr: '1'", "would hide"],
    ["kind: map, over: 5, expr: item", "must be a list"],
    ["kind: chunk, value: a, size: 2, overlap: 2", "less than size"],
    ["kind: switch, on: a, cases: {a: [done]}", 'switch case "a" must name ONE step as a string (got a list)'],
    ["kind: switch, on: a, cases: [done]", "cases must be a map"],
    ["kind: switch, on: a, cases: done", "cases must be a map"],
    ["kind: switch, on: a, cases: {a: done}, default: x", 'default names unknown step "x"'],
    ["kind: branch, cases: []", "at least 1"],
    ["kind: branch, cases: [{when: true}]", 'requires field "cases.0.goto"'],
    ["kind: human, question: q, on_timeout: x", 'on_timeout names unknown step "x"'],
    ["kind: human, question: q, to: user", "names role user, who could never see the task"],
    ["kind: approval, question: q, to: {role: agent}", '"agent"'],
    ["kind: approval, question: q, to: {}", "needs a role, ids or labels"],
    ["kind: approval, question: q, required: 0", "at least 1"],
    ["kind: subgraph", 'requires field "body"'],
    ["kind: subgraph, body: {x: {kind: noop}}", "must be {steps"],
    ["kind: subgraph, body: {steps: {x: {kind: finish}}}", "cannot hold a finish"],
    ["kind: subgraph, body: {steps: {x: {kind: manual}}}", "cannot hold a start"],
    ["kind: subgraph, body: {steps: {x: {kind: noop, depends_on: start}}}", 'unknown step "start"'],
    ["kind: parallel, branches: {}", "one at least"],
    [`kind: parallel, branches: {_errors: ${BODY}}`, "_errors"],
    [`kind: parallel, branches: {a/b: ${BODY}}`, 'branch "a/b"'],
    [`kind: race, min_success: 2, branches: {a: ${BODY}}`, "there are 1 branches"],
    [`kind: iterate, max_iterations: 10001, body: ${BODY}`, "at most 10000"],
    [`kind: batch, over: [], rate: fast, body: ${BODY}`, "is not a rate"],
    [
      `kind: foreach, over: [], batch: {parallel: 16}, body: ${BODY}`,
      "parallel 16 exceeds limits.workflow.fan_out (8)",
    ],
    [`kind: foreach, over: '{{ inputs.a }}', batch: {sise: '{{ inputs.b }}'}, body: ${BODY}`, 'did you mean "size"?'],
    ["kind: http, url: api.test", "not an http or https URL"],
    [`${GET}, json: {}, form: {}`, "exclude each other"],
    [`${GET}, json: {}, body: a`, "exclude each other"],
    [`${GET}, expect: [2000]`, "at most 599"],
    [`${GET}, allow_private: yes`, "true or false"],
    ["kind: loop", 'use kind "iterate"'],
    ["kind: schedule", 'use kind "schedule.wait"'],
    ["kind: webhook", 'use kind "webhook.wait"'],
    ["kind: manual", "a start node cannot have depends_on"],
  ])("for a step with %s", (step, message) =>
    expect(errorsOf(around(`{${step}}`), { fanOut: 8 })).toEqual(only(message)),
  );

  test.each([
    ["a: {kind: noop}", "a non-start step must depend on something (unreachable root)"],
    ["a: {kind: noop, depends_on: [start, a]}", "cycle among steps [a]"],
    [
      "a: {kind: noop, depends_on: [start, b]}, b: {kind: noop, depends_on: a}, c: {kind: noop, depends_on: b}",
      "cycle among steps [a, b]",
    ],
    ["a: {kind: noop, on_error: 'goto:a'}", "not reachable from any start node"],
    ["a.b: {kind: noop, depends_on: start}", 'step id "a.b"'],
    [`${"a".repeat(65)}: {kind: noop, depends_on: start}`, "at most 64"],
    ["a: null", "must be a map with a kind"],
    ["a: {kind: once, when: {noul: x}}", "a start node cannot carry a decision guard"],
    ["a: {kind: swich, depends_on: start, cases: {x: b}}, b: {kind: noop}", 'did you mean "switch"?'],
    ["a: {kind: branch, depends_on: start, cases: [{when: '1 +', goto: b}]}, b: {kind: noop}", "CEL syntax error"],
  ])("for a graph with %s", (steps, message) => {
    expect(errorsOf(flow(`{done: {kind: finish, depends_on: start}, ${steps}}`))).toEqual(only(message));
  });

  test.each([
    ["name: my flow", "must start with a letter"],
    ["version: 2", "version must be 3"],
    ["armd: false", 'did you mean "armed"?'],
    ["inputs: {type: object}", 'unknown field "type"'],
    ["state: {a: {reducer: sum}}", "reducer must be"],
    ["limits: {deadline: soon}", "is not a duration"],
    ["access: {roles: admin}", "roles must be"],
    ["key: '${ steps.a }'", 'unknown name "steps"'],
  ])("for a workflow with %s", (top, message) => expect(errorsOf(around("kind: noop", top))).toEqual(only(message)));

  test("for a misspelt finish", () => {
    expect(errorsOf(flow("done: {kind: finnish, depends_on: start}"))).toEqual(only('did you mean "finish"?'));
  });
});

test("a workflow needs a name, steps and a start", () => {
  expect(errorsOf({})).toEqual([...only('requires field "name"'), ...only('requires field "steps"')]);
  expect(errorsOf({ name: "a", steps: { done: { kind: "finish" } } })).toContainEqual(
    only("start node is required")[0],
  );
});

describe("the limits of a document", () => {
  test("512 top-level steps load, and 513 do not", () => {
    const wide = (count: number) =>
      flow(Object.fromEntries(range(count - 1).map((n) => [`s${n}`, { kind: "finish", depends_on: "start" }])));
    expect([errorsOf(wide(512)), errorsOf(wide(513))]).toEqual([[], only("limit of 512")]);
  });

  test("bodies nest 4 deep, and not 5", () => {
    const nested = (depth: number): object =>
      depth ? { kind: "subgraph", body: { steps: { x: nested(depth - 1) } } } : { kind: "noop" };
    expect([errorsOf(around(nested(4))), errorsOf(around(nested(5)))]).toEqual([[], only("limit of 4")]);
  });
});

describe("credentials", () => {
  const warningsOf = (document: Json) =>
    compileWorkflow(document).problems.map(({ severity, message }) => `${severity} ${message}`);

  test.each([
    ["headers: {Authorization: Bearer abc}", /^warning .*literal credential/],
    ["sign: {secret: abc}", /^warning .*literal credential/],
    ["query: {key: '{{secret:KEY}}'}", /^warning .*is not resolved here/],
  ])("%s is a warning", (field, message) =>
    expect(warningsOf(around(`{${GET}, ${field}}`))).toEqual([expect.stringMatching(message)]),
  );

  test.each([
    ["headers: {A: '{{secret:LISTED}}'}", []],
    ["headers: {A: '{{secret:OTHER}}'}", only("agent.document_secrets")],
    ["sign: {secret: '{{secret-file:key}}'}", only("may not name")],
    ["allow_private: true", only("private_network")],
    ["allow_private: '{{ inputs.a }}'", only("private_network")],
  ])("a definition created at runtime with %s is held to its policy, in a body too", (field, errors) => {
    const document = around(`{kind: subgraph, body: {steps: {x: {${GET}, ${field}}}}}`);
    expect(errorsOf(document, { runtime: { secrets: ["LISTED"], privateNetwork: false } })).toEqual(errors);
  });
});
