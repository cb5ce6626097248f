import { expect, test } from "vitest";
import type { Json } from "../../src/values/json.ts";
import { JsonSchema } from "../../src/values/json-schema.ts";
import { range } from "../support/expressions.ts";
import { flow, play } from "../support/virtual.ts";

const recursive = (node: Json, more = {}) => ({ ...more, $defs: { node }, $ref: "#/$defs/node" });
const NODE = { $ref: "#/$defs/node" };
const chain = (length: number): Json => (length ? { type: "b", next: chain(length - 1) } : { type: "b" });

test("a small value is told all its mismatches, and a large one its first", () => {
  const lists = new JsonSchema(recursive({ type: "array", items: NODE }));
  expect(lists.mismatch([1, [], 2], "v")).toBe("v.0 must be array; v.2 must be array");
  expect(lists.mismatch(range(200_000), "v")).toBe("v.0 must be array");
});

test("a deep value passes a recursive union, whose wrong arms end at their tag", () => {
  const anyOf = ["a", "b"].map((tag) => ({ properties: { type: { const: tag }, next: NODE } }));
  expect(new JsonSchema(recursive({ anyOf })).mismatch(chain(100), "v")).toBeUndefined();
});

test.each([{}, { $schema: "http://json-schema.org/draft-07/schema#" }])(
  "a check that would take exponential time stops at its limit, under %j",
  (dialect) => {
    const twice = { allOf: [{ properties: { next: NODE } }, { properties: { next: NODE } }] };
    expect(new JsonSchema(recursive(twice, dialect)).mismatch(chain(100), "v")).toMatch(/cannot be checked.*limit of/);
  },
);

test("an outputs.schema that refers to itself without end fails the run", async () => {
  const outputs = { schema: recursive({ allOf: [NODE] }) };
  const { status, error } = await play(flow("done: {kind: finish, depends_on: start}", { outputs }));
  expect([status, error]).toEqual(["failed", expect.stringContaining("refers to itself")]);
});
