import type { ErrorObject, ValidateFunction } from "ajv";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import { ajvFor, type Dialect, matches } from "./ajv.ts";
import { isObject, type Json, type JsonObject } from "./json.ts";
import { lazily } from "./libraries.ts";
import { MAX_SUBSCHEMAS } from "./limits.ts";
import { spendOnPattern } from "./regex.ts";
import { subschemasOf } from "./schema-references.ts";
import { leastBytes } from "./size.ts";
import { messageOf, shorten } from "./text.ts";
import { loading, spendOnLoad } from "./work.ts";

const MAX_MISMATCHES_SHOWN = 10;
/** In a larger value, the check stops at the first mismatch. */
const MAX_SURVEYED_BYTES = 64 * 1024;

class InvalidSchemaError extends Error {
  /** Where the fault is, so that a placeholder which stands there can be left for the run to fill. */
  readonly path: string[];

  constructor(faults: ErrorObject[]) {
    super(describe(faults.slice(0, 1), "schema"));
    const tokens = faults[0]?.instancePath.split("/").slice(1) ?? [];
    this.path = tokens.map((token) => token.replaceAll("~1", "/").replaceAll("~0", "~"));
  }
}

export const DRAFT_07 = "http://json-schema.org/draft-07/schema#";

export const dialectOf = ($schema: Json | undefined): Dialect =>
  /draft-0[467]/.test(String($schema)) ? "draft-07" : "2020-12";

function compile(source: JsonObject | boolean, allErrors: boolean): ValidateFunction {
  if (typeof source === "boolean") return ajvFor("2020-12", allErrors).compile(source);
  // Without an id, ajv does not find the root for `$ref: "#"`.
  const { $schema, ...schema }: JsonObject = { $id: "schema", ...source };
  if (schema.$async) throw new Error("$async is not supported");
  const ajv = ajvFor(dialectOf($schema), allErrors);
  if (!allErrors && !ajv.validateSchema(schema)) throw new InvalidSchemaError(ajv.errors ?? []);
  try {
    return ajv.compile(schema);
  } catch (error) {
    throw error instanceof RangeError
      ? new Error("it refers to itself without end, or has too many parts side by side")
      : error;
  } finally {
    ajv.removeSchema(schema);
  }
}

const OPERATIONS_PER_SUBSCHEMA = 150;
/** A keyword, or a name that one lists. */
const OPERATIONS_PER_WORD = 60;
/** For a longer list, ajv writes a loop. */
const MAX_UNROLLED = 200;

const wordsIn = (value: Json): number => (Array.isArray(value) ? Math.min(value.length, MAX_UNROLLED) / 4 : 1);

/** Charged whether or not the schema is at hand, so that a definition which is refused once is always refused. */
function spendOnCompiling(source: Json, text: string): void {
  spendOnLoad(text.length / 4);
  const parts = subschemasOf(source);
  if (parts.length > MAX_SUBSCHEMAS) throw new Error(`it is over the limit of ${MAX_SUBSCHEMAS} subschemas`);
  const objects = parts.filter(isObject);
  const words = objects.flatMap(Object.values).reduce((sum: number, value) => sum + wordsIn(value), 0);
  spendOnLoad(parts.length * OPERATIONS_PER_SUBSCHEMA + words * OPERATIONS_PER_WORD, text);
  for (const { pattern, patternProperties } of objects)
    for (const written of [pattern, ...Object.keys(patternProperties ?? {})])
      if (typeof written === "string") spendOnPattern(written);
}

/** `decide` stops at the first mismatch. `survey` finds all, which can take far longer. */
type Validators = { decide: ValidateFunction; survey(): ValidateFunction };

const validators = new LRUCache<string, Validators>({
  max: 1000,
  memoMethod(text) {
    const source = JSON.parse(text);
    return { decide: compile(source, false), survey: lazily(() => compile(source, true)) };
  },
});

function describe(errors: ErrorObject[], subject: string): string {
  const shown = errors.slice(0, MAX_MISMATCHES_SHOWN).map(({ instancePath, message, params }) => {
    const detail = params.additionalProperty ?? params.allowedValues ?? params.allowedValue;
    const suffix = detail === undefined ? "" : `: ${shorten(JSON.stringify(detail), 200)}`;
    return `${subject}${shorten(instancePath.replaceAll("/", "."), 200)} ${message}${suffix}`;
  });
  const hidden = errors.length - shown.length;
  return shown.join("; ") + (hidden > 0 ? `; and ${hidden} more` : "");
}

/** A user's JSON Schema: draft 2020-12, or draft-07 if its `$schema` says so. */
export class JsonSchema {
  readonly #validators: Validators;

  constructor(readonly source: JsonObject | boolean) {
    const text = JSON.stringify(source);
    loading(() => spendOnCompiling(source, text));
    this.#validators = validators.memo(text);
  }

  /** Why the value does not match, calling it `subject`; undefined if it does. */
  mismatch(value: Json, subject: string): string | undefined {
    const { decide, survey } = this.#validators;
    let found: ErrorObject[] | null | undefined;
    try {
      if (matches(decide, value)) return undefined;
      found = decide.errors;
      if (leastBytes(value) <= MAX_SURVEYED_BYTES && !matches(survey(), value)) found = survey().errors;
    } catch (error) {
      if (!found) return `${subject} cannot be checked: ${messageOf(error)}`;
    }
    return describe(found ?? [], subject);
  }
}

export const jsonSchema = z
  .unknown()
  .meta({ type: ["object", "boolean"] })
  .transform((source, context) => {
    try {
      if (!isObject(source) && typeof source !== "boolean") throw new Error("it must be an object");
      return new JsonSchema(source);
    } catch (error) {
      const path = error instanceof InvalidSchemaError ? error.path : [];
      context.addIssue({
        code: "custom",
        path,
        message: `not a valid JSON Schema: ${messageOf(error)}`,
        input: source,
      });
      return z.NEVER;
    }
  });
