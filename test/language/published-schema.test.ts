import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { workflowJsonSchema } from "../../src/language/published-schema.ts";
import { CASES } from "../contract/cases.ts";
import { around, errorsOf } from "../support/virtual.ts";

const validate = new Ajv2020({ strictTypes: false }).compile(workflowJsonSchema());
const faultsOf = (document: unknown) => (validate(document) ? [] : validate.errors);
const BODY = "{steps: {x: {kind: noop}}}";
const GET = "kind: http, url: 'https://api.test'";

test.each(CASES)("the schema accepts $name", ({ workflow }) => expect(faultsOf(workflow)).toEqual([]));

test.each([
  `${GET}, method: post, expect: 200, timeout: {ms: 5}, headers: {A: 1}, idempotency: {query: k}, otel: {}`,
  `${GET}, method: '{{ inputs.m }}', expect: ['CEL: 200'], headers: '\${ input.h }', allow_private: '{{ inputs.p }}'`,
  `${GET}, retry: {max: '{{ config.tries }}'}`,
  `kind: foreach, over: '{{ inputs.a }}', batch: {size: '{{ inputs.n }}'}, collect: {mode: union}, body: ${BODY}`,
  "kind: approval, question: q, to: {ids: ada}, required: '{{ inputs.n }}'",
  "kind: human, question: q, schema: '{{ inputs.schema }}'",
  "kind: sleep, duration: {ms: '{{ inputs.n }}'}",
  "kind: end, when: true",
  "kind: http, connector: crm, cache: {ttl: 1h}, rate: 1/s",
])("the schema and the loader both accept %s", (step) => {
  const document = around(`{${step}}`);
  expect([errorsOf(document), faultsOf(document)]).toEqual([[], []]);
});

test.each([
  ["kind: htp", ""],
  ["kind: http", ""],
  ["kind: assign", ""],
  ["kind: http, connector: crm, allow_private: true", ""],
  ["kind: map, over: []", ""],
  ["kind: validate, value: 1", ""],
  ["kind: subgraph", ""],
  [`${GET}, heders: {}`, ""],
  [`${GET}, method: FETCH`, ""],
  [`${GET}, allow_private: yes`, ""],
  [`${GET}, retry: {maks: 1}`, ""],
  [`${GET}, budget: {}`, ""],
  ["kind: sort, over: [], order: up", ""],
  ["kind: subgraph, body: {steps: {x: {kind: noop, dependson: y}}}", ""],
  ["kind: race, branches: {a: {x: {kind: noop}}}", ""],
  ["kind: noop", "descripton: x"],
  ["kind: noop", "name: my flow"],
])("the schema and the loader both reject %s %s", (step, top) => {
  const document = around(`{${step}}`, `{${top}}`);
  expect(errorsOf(document)).not.toEqual([]);
  expect(validate(document)).toBe(false);
});
