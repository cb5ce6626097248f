import { describe, expect, test } from "vitest";
import { range } from "../support/expressions.ts";
import { around, errorsOf, failureOf, flow, outputOf, play } from "../support/virtual.ts";

const gives = (rows: [step: string, output: unknown][]) =>
  test.each(rows)("%s", async (step, output) => expect(await outputOf(`{${step}}`)).toEqual(output));
const fails = (rows: [step: string, cause: string][]) =>
  test.each(rows)("%s fails", async (step, cause) => expect(await failureOf(`{${step}}`)).toContain(cause));

describe("map, filter and reduce", () => {
  gives([
    ["kind: map, over: [1, 2], expr: item * 10 + index", [10, 21]],
    ["kind: map, over: [1], as: n, expr: 'CEL: n + item'", [2]],
    ["kind: map, over: [1], expr: '#{{ item }}'", ["#1"]],
    ["kind: map, over: [1], as: n, expr: {id: '{{ n }}', next: '${ n + 1 }'}", [{ id: 1, next: 2 }]],
    ["kind: map, over: {a: 1}, expr: item", [{ key: "a", value: 1 }]],
    ["kind: map, over: null, expr: item", []],
    ["kind: map, over: [null, false], expr: '{{ item }}'", [null, false]],
    ["kind: filter, over: [1, 2, 3], expr: item != 2", [1, 3]],
    ["kind: filter, over: [{on: true}, {on: false}], expr: '{{ item.on }}'", [{ on: true }]],
    ["kind: filter, over: [a, b], expr: '${ index = 1 }'", ["b"]],
    ["kind: reduce, over: [1, 2.5], initial: 0, expr: acc + item", 3.5],
    ["kind: reduce, over: [a, b], initial: '', as: s, acc: all, expr: s + all", "ba"],
    ["kind: reduce, over: [1, 2], initial: [], expr: '[item] + acc'", [2, 1]],
    ["kind: reduce, over: [], expr: acc + item", null],
  ]);
  fails([
    [`kind: reduce, over: [${range(60)}], initial: ab, expr: acc + acc`, "limit of"],
    [`kind: reduce, over: [${range(60)}], initial: 1, expr: '[acc, acc]'`, "limit of"],
    [`kind: reduce, over: [${range(60)}], initial: 1, expr: ['{{ acc }}', '{{ acc }}']`, "limit of"],
    ["kind: filter, over: [1], expr: item", "true or false"],
    ["kind: map, over: [{a: 1}, {}], expr: item.a", "element 1"],
    ["kind: map, over: '{{ run.id }}', expr: item", "must be a list"],
  ]);
});

describe("sort and dedupe", () => {
  gives([
    ["kind: sort, over: [{}, [1], b, 10, true, null, 9, a, false]", [null, false, true, 9, 10, "a", "b", [1], {}]],
    ["kind: sort, over: [[2], [1, 5], [1]]", [[1], [1, 5], [2]]],
    ["kind: sort, over: [{a: {b: 2}}, {}, {a: {b: 1}}], by: a.b", [{}, { a: { b: 1 } }, { a: { b: 2 } }]],
    ["kind: dedupe, over: [1, '1', 1, null, null, {a: 1, b: 2}, {b: 2, a: 1}]", [1, "1", null, { a: 1, b: 2 }]],
    ["kind: dedupe, over: [{k: 1, n: a}, {k: 1, n: b}], by: k", [{ k: 1, n: "a" }]],
  ]);

  test.each([
    ["asc", "acbd"],
    ["desc", "bdac"],
  ])("equal elements keep their order in %s", async (order, names) => {
    const over = [..."abcd"].map((name, index) => [index % 2, name]);
    const sorted = (await outputOf({ kind: "sort", over, by: "0", order })) as [number, string][];
    expect(sorted.map(([, name]) => name).join("")).toBe(names);
  });

  test("100,000 objects are deduplicated", async () => {
    const rows = range(100_000).map((n) => ({ n: n % 50_000 }));
    expect(await outputOf({ kind: "dedupe", over: "{{ inputs.rows }}" }, { rows })).toHaveLength(50_000);
  });
});

describe("chunk", () => {
  gives([
    ["kind: chunk, value: [1, 2, 3], size: 2", [[1, 2], [3]]],
    ["kind: chunk, value: [], size: 2", []],
    ["kind: chunk, value: '', size: 2", []],
    ["kind: chunk, value: 😀é😀, size: 2", ["😀é", "😀"]],
    ["kind: chunk, value: abcde, size: 3, overlap: 2", ["abc", "bcd", "cde"]],
    ['kind: chunk, value: "a\\r\\nb\\n\\nc\\n", by: lines, size: 2', ["a\nb", "\nc"]],
    ["kind: chunk, value: ' a  b c ', by: words, size: 2", ["a b", "c"]],
    ["kind: chunk, value: a b c d, by: tokens, size: 4", ["a b c", "d"]],
  ]);
  fails([["kind: chunk, value: abc, size: 2, overlap: 'CEL: 2'", "overlap must be less than size"]]);
});

describe("template, parse and validate", () => {
  gives([
    ["kind: template, text: 'in {{ run.workflow }}'", "in sample"],
    ["kind: template, value: {n: 'CEL: 1'}", { n: 1 }],
    [`kind: parse, format: json, text: '[1, 12345678901234567890, 1.50]'`, [1, "12345678901234567890", 1.5]],
    ['kind: parse, format: yaml, text: "a: no\\nb: 12345678901234567890"', { a: "no", b: "12345678901234567890" }],
    ['kind: parse, format: lines, text: "a\\r\\n\\r\\nb\\n"', ["a", "b"]],
    ['kind: parse, text: "\\uFEFF[1]"', [1]],
    ["kind: parse, text: 'null'", null],
    ["kind: parse, text: 'a: 1'", { a: 1 }],
    ['kind: parse, text: "one\\ntwo"', ["one", "two"]],
    ["kind: parse, text: '*urgent'", ["*urgent"]],
    ['kind: parse, text: "*urgent\\nlater"', ["*urgent", "later"]],
    ["kind: validate, value: {a: 1}, schema: {required: [a]}", { a: 1 }],
    ["kind: validate, value: 'CEL: \"{{ x }}\"', schema: {const: '{{ x }}'}", "{{ x }}"],
  ]);
  fails([
    ["kind: parse, format: json, text: '{oops'", "cannot be read as json"],
    ["kind: parse, format: yaml, text: 'a: [1'", "cannot be read as yaml"],
    ["kind: validate, value: {a: x}, schema: {properties: {a: {type: integer}}}", "value.a must be integer"],
    ["kind: validate, value: nope, schema: {format: email}", "email"],
    ["kind: validate, value: [{a: 1}, {a: 1}], schema: {uniqueItems: true}", "duplicate"],
    [`kind: validate, value: ${"a".repeat(60)}b, schema: {pattern: '^(a+)+$'}`, "must match pattern"],
  ]);

  test.each(["json", "yaml"])("a __proto__ key in %s is an ordinary key", async (format) => {
    const text = '{"__proto__":{"admin":true},"a":{"__proto__":1}}';
    expect(JSON.stringify(await outputOf({ kind: "parse", format, text: "{{ inputs.text }}" }, { text }))).toBe(text);
  });

  test("a template needs exactly one of text and value", () => {
    expect(errorsOf(around("kind: template"))).toEqual([expect.stringContaining('"text" or "value"')]);
    expect(errorsOf(around("{kind: template, text: a, value: b}"))).toEqual([expect.stringContaining("exclude")]);
  });
});

describe("a variable", () => {
  const written = (writes: object[], state: object = {}) => {
    const steps = writes.map((write, n) => [
      `w${n}`,
      { kind: n % 2 ? "transform" : "assign", writes: "v", depends_on: n ? `w${n - 1}` : "start", ...write },
    ]);
    const done = { kind: "finish", depends_on: `w${writes.length - 1}`, output: "{{ vars.v }}" };
    return flow({ ...Object.fromEntries(steps), done }, { state });
  };

  test.each([
    ["overwrite", [1, 2], 2],
    ["append", [1, [2, 3], [[4]], 1], [1, 2, 3, [4], 1]],
    ["union", [[1, 1], { a: 1 }, [{ a: 1 }, 2]], [1, { a: 1 }, 2]],
    ["merge", [{ a: { x: 1 }, b: 1 }, { a: { y: 2 } }], { a: { y: 2 }, b: 1 }],
  ])("combines writes by %s, as a mode or as its reducer", async (mode, values, result) => {
    expect((await play(written(values.map((value) => ({ value, mode }))))).output).toEqual(result);
    const reduced = written(
      values.map((value) => ({ value })),
      { v: { reducer: mode } },
    );
    expect((await play(reduced)).output).toEqual(result);
  });

  test("leaves the output of an earlier write as it was", async () => {
    const { steps, output } = await play(
      written([{ value: [1] }, { value: "{{ vars.v }}", mode: "append" }, { value: 2, mode: "append" }]),
    );
    expect([steps.w0?.output, steps.w1?.output, output]).toEqual([[1], [1], [1, 1, 2]]);
  });

  test("refuses a write that its schema does not allow", async () => {
    const state = { v: { reducer: "append", schema: { type: "array", items: { type: "integer" } } } };
    const { error, steps } = await play(written([{ value: 1 }, { value: [2] }, { value: "x" }], state));
    expect(error).toContain("state.v.schema");
    expect([steps.w1?.status, steps.w2?.status]).toEqual(["done", "failed"]);
  });

  test("refuses a mode that contradicts its reducer, at load", () => {
    const document = written([{ value: 1, mode: "overwrite" }], { v: { reducer: "append" } });
    expect(errorsOf(document)).toEqual([expect.stringContaining("contradicts the reducer")]);
  });

  test("cannot merge what is not an object", async () => {
    expect((await play(written([{ value: 1, mode: "merge" }]))).error).toContain("merge needs an object");
  });
});
