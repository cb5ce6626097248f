import { afterAll, expect, test } from "vitest";
import { cleanUp } from "../support/command.ts";
import { chained, faultsOf, filesOf, loading } from "./trying.ts";

afterAll(cleanUp);

const GET = '{kind: http, url: "https://example.com/"}';
const workflow = chained(`gate: {kind: approval, question: q}
pay: ${GET}
both: {kind: parallel, branches: {a: {steps: {get: ${GET}}}, b: {steps: {get: ${GET}}}}}`);

test.each([
  ["mock: {pya: {}}", 'workflow "sample" has no step "pya"; did you mean "pay"?'],
  ["mock: {get: {}}", '"get" may be "both{a}.get" or "both{b}.get"'],
  ["mock: {other/pay: {}}", 'the configuration has no workflow "other"'],
  ["mock: {gate: {}}", 'the mock of "gate": an entry of events answers this step'],
  ["mock: {both: {}}", "mock the steps inside it"],
  ["mock: {pay: {status: 200}}", 'unknown field "status"'],
  ["mock: {pay: {output: {id: 1}}}", 'unknown field "id" for the output of kind "http"'],
  ["mock: {pay: {output: {}, error: no}}", "output and error exclude each other"],
  ["mock: {pay: []}", "one entry at least"],
  ["events: [{approve: pay}]", 'approve is for an approval, and step "pay" is of kind http'],
  ["events: [{approve: gaet}]", 'has no step "gaet"; did you mean "gate"?'],
  ["events: [{aprove: gate}]", 'did you mean "approve"?'],
  ["events: [{after: 1d}]", "an event needs one of"],
  ["events: [{answer: gate}]", 'requires field "value"'],
  ["expect: {steps: {pya: done}}", 'has no step "pya"'],
  ["expect: {status: complete}", 'did you mean "completed"?'],
  ["start: hook", 'has no start "hook"'],
])("a bad file is refused with its cause: %s", (written, cause) => {
  expect(loading(filesOf(workflow, written))).toEqual({ suite: undefined, errors: [expect.stringContaining(cause)] });
});

const tests = [{ name: "it" }];

test.each([
  [{ workflow: "absent.yaml", tests }, "there is no such file"],
  [{ workflow: "sample", tests }, "there is no stepwell.yaml"],
  [{ workflow: "flow.yaml", tests: [] }, "at least 1"],
  [workflow, "this is not a test file"],
  ["", "must be a map"],
])("so is one that leads to no workflow: %j", (file, cause) => {
  expect(loading({ "flow.yaml": workflow, "a.test.yaml": file }).errors).toEqual([expect.stringContaining(cause)]);
});

test("the workflow has the vars of the configuration that loads it, found by file, by name or as named", () => {
  const greeting = chained('say: {kind: assign, value: "{{ config.word | none }}"}');
  const config = (word) => ({ workflows: [{ file: "flow.yaml" }], vars: { word } });
  const wordOf = (file, more) =>
    loading({ "flow.yaml": greeting, "a.test.yaml": { ...file, tests }, ...more }).suite.tested.definition.document
      .steps.say.value;
  expect(wordOf({ workflow: "flow.yaml" }, { "stepwell.yaml": config("near") })).toBe("near");
  expect(wordOf({ workflow: "sample" }, { "stepwell.yaml": config("near") })).toBe("near");
  expect(wordOf({ workflow: "flow.yaml", config: "eu.yaml" }, { "eu.yaml": config("eu") })).toBe("eu");
  expect(wordOf({ workflow: "flow.yaml" }, { "stepwell.yaml": { vars: { word: "other" } } })).toBe("none");
});

const valued = chained("it: {kind: assign, value: {id: 7, tags: [a, b], note: null}}");

test.each([
  ["output: {id: 7, note: null}", []],
  ["output: {id: '7'}", ['output.id expected: "7" actual: 7']],
  ["output: {tag: [a]}", ['output.tag expected: ["a"] actual: no such key; did you mean "tags"?']],
  ["output: {tags: [a]}", ['output.tags expected: a list of 1: ["a"] actual: a list of 2: ["a","b"]']],
  ["output: null", [expect.stringContaining("output expected: null")]],
  ["status: failed", ['status expected: "failed" actual: "completed"']],
  ["error: boom", ['error expected: an error with "boom" actual: no error']],
  ["elapsed: 1d", ["elapsed expected: 1d actual: 0s"]],
  ["steps: {it: pruned}", ['steps.it.status expected: "pruned" actual: "done"']],
  ["steps: {it: {times: 0}}", ["steps.it.times expected: 0 actual: 1"]],
  ["steps: {it: {fields: {value: {id: 8}}}}", ["steps.it.fields.value.id expected: 8 actual: 7"]],
  ["memory: {a: 1}", ["memory.a expected: 1 actual: null"]],
  ["rejected: id", ['rejected expected: an error with "id" actual: no error']],
])("each expectation is held against the run: %s", async (expectation, faults) => {
  expect(await faultsOf(valued, `expect: {${expectation}}`)).toEqual(faults);
});

test("a run that fails does not pass a test that expects nothing", async () => {
  expect(await faultsOf(chained("it: {kind: fail}"), "{}")).toEqual(['status expected: "completed" actual: "failed"']);
});

test("what is expected of a body's step holds for each instance, and for none that never ran", async () => {
  const over = (list) =>
    chained(`each: {kind: foreach, over: ${list}, body: {steps: {say: {kind: assign, value: "{{ item }}"}}}}`);
  const written = "expect: {steps: {say: {output: a}}}";
  expect(await faultsOf(over("[a, b]"), written)).toEqual([
    'steps.say.output, at each[1].say expected: "a" actual: "b"',
  ]);
  expect(await faultsOf(over("[]"), written)).toEqual([expect.stringContaining("it was never reached")]);
});
