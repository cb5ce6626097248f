/** ajv, set up for users' schemas, with a bound on the work of one check. */
import type { Ajv, CodeKeywordDefinition, ValidateFunction } from "ajv";
import { fingerprint, type Json } from "./json.ts";
import { ajv07, ajv2020, ajvFormats } from "./libraries.ts";
import { LinearRegExp } from "./regex.ts";

/** Enough to follow a reference or match a short pattern for each part of a large value. */
const MAX_OPERATIONS = 5_000_000;
/** ajv copies the mismatches that it holds at each reference that fails. */
const MAX_HELD_MISMATCHES = 20_000;

// A check is synchronous, so one at a time is counted.
let operationsLeft = Number.POSITIVE_INFINITY;

function spend(operations: number, mismatches = 0): void {
  operationsLeft -= operations;
  if (operationsLeft < 0) throw new Error(`the check passed the limit of ${MAX_OPERATIONS} operations`);
  if (mismatches > MAX_HELD_MISMATCHES)
    throw new Error(`the check passed the limit of ${MAX_HELD_MISMATCHES} alternatives that do not match`);
}

/** Only through references can a small schema take exponential time on a small value. */
function countReferences(ajv: Ajv): void {
  const { _, Name } = ajv07();
  for (const keyword of ["$ref", "$dynamicRef", "$recursiveRef"]) {
    const definition = ajv.getKeyword(keyword) as CodeKeywordDefinition | false;
    if (!definition) continue;
    const { code } = definition;
    definition.code = (context, type) => {
      context.gen.code(_`${context.gen.scopeValue("func", { ref: spend })}(1, ${new Name("errors")})`);
      code(context, type);
    };
  }
}

export type Dialect = "draft-07" | "2020-12";
const instances = new Map<string, Ajv>();

export function ajvFor(dialect: Dialect, allErrors: boolean): Ajv {
  const key = `${dialect} ${allErrors}`;
  let ajv = instances.get(key);
  if (ajv) return ajv;
  const regExp = Object.assign((pattern: string) => new LinearRegExp(pattern, spend), { code: "LinearRegExp" });
  const Class = dialect === "draft-07" ? ajv07().Ajv : ajv2020().Ajv2020;
  ajv = new Class({
    strict: false,
    allErrors,
    ownProperties: true,
    addUsedSchema: false,
    validateSchema: false,
    logger: false,
    code: { regExp },
  });
  ajvFormats().default(ajv);
  // ajv's own `uniqueItems` compares every pair.
  ajv.removeKeyword("uniqueItems").addKeyword({
    keyword: "uniqueItems",
    type: "array",
    errors: false,
    error: { message: "must not have duplicate items" },
    validate: (unique: boolean, items: Json[]) => !unique || new Set(items.map(fingerprint)).size === items.length,
  });
  countReferences(ajv);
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
