/** ajv, set up for users' schemas, with a bound on the work of one check. */
import type { Ajv, CodeKeywordDefinition, ValidateFunction } from "ajv";
import { fingerprint, isObject, type Json } from "./json.ts";
import { ajv07, ajv2020, ajvFormats } from "./libraries.ts";
import { LinearRegExp } from "./regex.ts";
import { leastBytes } from "./size.ts";
import { spendOnLoad } from "./work.ts";

/** Enough to follow a reference or match a short pattern for each part of a large value. */
const MAX_OPERATIONS = 5_000_000;
const MAX_HELD_MISMATCHES = 500_000;
/** ajv copies the mismatches that it holds at each reference that fails. */
const MAX_MISMATCHES_AT_REFERENCE = 20_000;

// A check is synchronous, so one at a time is counted.
let operationsLeft = Number.POSITIVE_INFINITY;
let operationsSpent = 0;

/** Notes under `name` the operations of the checks that `work` makes, even if it throws. */
export function measured<Name extends string, Value>(
  costs: Record<Name, number>,
  name: Name,
  work: () => Value,
): Value {
  const before = operationsSpent;
  try {
    return work();
  } finally {
    costs[name] = operationsSpent - before;
  }
}

function spend(operations: number): void {
  operationsLeft -= operations;
  operationsSpent += operations;
  if (operationsLeft < 0) throw new Error(`the check passed the limit of ${MAX_OPERATIONS} operations`);
}

const lengthOf = (data: Json): number => (data as string | Json[]).length;

/** V8 keeps a large object as a hash table, whose keys it must sort to list them. */
function keysCost(data: Json): number {
  const count = isObject(data) ? Object.keys(data).length : 0;
  return count * (count < 128 ? 1 / 4 : 2);
}

/** The keywords that go through the data, and the operations of that. */
const WALKS = new Map(
  Object.entries({
    "minLength maxLength": (data: Json) => lengthOf(data) / 64,
    format: (data: Json) => (typeof data === "string" ? 1 + data.length / 16 : 0),
    "items additionalItems unevaluatedItems contains": (data: Json) => lengthOf(data) / 16,
    "minProperties maxProperties additionalProperties unevaluatedProperties propertyNames": keysCost,
  }).flatMap(([keywords, walk]) => keywords.split(" ").map((keyword) => [keyword, walk])),
);

/** The operations of one use of a keyword whose value is `schema`. */
function costOf(keyword: string, schema: Json): (data: Json) => number {
  const parts = typeof schema === "object" && schema !== null ? Object.keys(schema).length : 0;
  if (keyword === "patternProperties") return (data) => parts * keysCost(data);
  if (keyword === "enum" || keyword === "const") {
    const deep = [schema].flat().filter((choice) => typeof choice === "object").length;
    const own = leastBytes(schema) / (deep ? 16 : 256);
    return deep ? (data) => own + deep * keysCost(data) : () => own + parts / 32;
  }
  const own = keyword.startsWith("$") ? 1 : (1 + parts) * (keyword.endsWith("Of") ? 1.5 : 1 / 8);
  const walk = WALKS.get(keyword);
  return walk ? (data) => own + walk(data) : () => own;
}

/** The work of a check is the product of the schema's size and the value's, and through references it is exponential. */
function countKeywords(ajv: Ajv): void {
  const { _, Name } = ajv07();
  for (const keyword of Object.keys(ajv.RULES.all)) {
    const definition = ajv.getKeyword(keyword) as CodeKeywordDefinition | boolean;
    if (typeof definition !== "object" || !definition.code) continue;
    const { code } = definition;
    const maxHeld = /^\$.*ref$/i.test(keyword) ? MAX_MISMATCHES_AT_REFERENCE : MAX_HELD_MISMATCHES;
    const toll = (cost: (data: Json) => number, data: Json, mismatches: number): void => {
      spend(cost(data));
      if (mismatches > maxHeld)
        throw new Error(`the check passed the limit of ${maxHeld} alternatives that do not match`);
    };
    definition.code = (context, type) => {
      const { gen, data, schema } = context;
      const cost = costOf(keyword, schema);
      const ref = (value: Json, mismatches: number): void => toll(cost, value, mismatches);
      gen.code(_`${gen.scopeValue("func", { ref })}(${data}, ${new Name("errors")})`);
      code(context, type);
    };
  }
}

function areUnique(items: Json[]): boolean {
  if (items.length < 2) return true;
  spend(items.length * 2 + leastBytes(items) / 8);
  return new Set(items.map(fingerprint)).size === items.length;
}

export type Dialect = "draft-07" | "2020-12";
const instances = new Map<string, Ajv>();

export function ajvFor(dialect: Dialect, allErrors: boolean): Ajv {
  const key = `${dialect} ${allErrors}`;
  let ajv = instances.get(key);
  if (ajv) return ajv;
  const regExp = Object.assign((pattern: string) => new LinearRegExp(pattern, spend, spendOnLoad), {
    code: "LinearRegExp",
  });
  const Class = dialect === "draft-07" ? ajv07().Ajv : ajv2020().Ajv2020;
  ajv = new Class({
    strict: false,
    allErrors,
    ownProperties: true,
    addUsedSchema: false,
    validateSchema: false,
    logger: false,
    // Both would make the time to compile grow faster than the schema.
    inlineRefs: false,
    code: { regExp, optimize: false },
  });
  ajvFormats().default(ajv);
  // The library's pattern for it takes quadratic time.
  ajv.addFormat("url", (text) => /^(https?|ftp):\/\/\S+$/i.test(text) && URL.canParse(text));
  // ajv's own `uniqueItems` compares every pair.
  ajv.removeKeyword("uniqueItems").addKeyword({
    keyword: "uniqueItems",
    type: "array",
    errors: false,
    error: { message: "must not have duplicate items" },
    validate: (unique: boolean, items: Json[]) => !unique || areUnique(items),
  });
  countKeywords(ajv);
  instances.set(key, ajv);
  return ajv;
}

/** Throws if the check passes a limit. */
export function matches(validate: ValidateFunction, value: Json): boolean {
  operationsLeft = MAX_OPERATIONS;
  try {
    return validate(value);
  } catch (error) {
    throw error instanceof RangeError
      ? new Error("the schema refers to itself without end, or a text is too long for its format")
      : error;
  } finally {
    operationsLeft = Number.POSITIVE_INFINITY;
  }
}
