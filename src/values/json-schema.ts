import type { Ajv, ErrorObject, Options, ValidateFunction } from "ajv";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import { fingerprint, isObject, type Json, type JsonObject } from "./json.ts";
import { ajv07, ajv2020, ajvFormats } from "./libraries.ts";
import { LinearRegExp } from "./regex.ts";
import { messageOf, shorten } from "./text.ts";

const MAX_MISMATCHES_SHOWN = 10;

const options: Options = {
  strict: false,
  allErrors: true,
  ownProperties: true,
  addUsedSchema: false,
  logger: false,
  code: { regExp: Object.assign((pattern: string) => new LinearRegExp(pattern), { code: "LinearRegExp" }) },
};

const dialects = new Map<typeof Ajv, Ajv>();
const validators = new LRUCache<string, ValidateFunction>({ max: 1000 });

function dialect(Class: typeof Ajv): Ajv {
  let ajv = dialects.get(Class);
  if (!ajv) {
    ajv = ajvFormats().default(new Class(options));
    // ajv's own `uniqueItems` compares every pair.
    ajv.removeKeyword("uniqueItems").addKeyword({
      keyword: "uniqueItems",
      type: "array",
      errors: false,
      error: { message: "must not have duplicate items" },
      validate: (unique: boolean, items: Json[]) => !unique || new Set(items.map(fingerprint)).size === items.length,
    });
    dialects.set(Class, ajv);
  }
  return ajv;
}

class InvalidSchemaError extends Error {
  /** Where the fault is, so that a placeholder which stands there can be left for the run to fill. */
  readonly path: string[];

  constructor(faults: ErrorObject[]) {
    super(describe(faults.slice(0, 1), "schema"));
    const tokens = faults[0]?.instancePath.split("/").slice(1) ?? [];
    this.path = tokens.map((token) => token.replaceAll("~1", "/").replaceAll("~0", "~"));
  }
}

function compile(source: JsonObject | boolean): ValidateFunction {
  if (typeof source === "boolean") return dialect(ajv2020().Ajv2020).compile(source);
  const { $schema, ...schema } = source;
  if (schema.$async) throw new Error("$async is not supported");
  const ajv = dialect(/draft-0[467]/.test(String($schema)) ? ajv07().Ajv : ajv2020().Ajv2020);
  if (!ajv.validateSchema(schema)) throw new InvalidSchemaError(ajv.errors ?? []);
  try {
    return ajv.compile(schema);
  } finally {
    ajv.removeSchema(schema);
  }
}

function describe(errors: ErrorObject[], subject: string): string {
  const shown = errors.slice(0, MAX_MISMATCHES_SHOWN).map(({ instancePath, message, params }) => {
    const detail = params.additionalProperty ?? params.allowedValues ?? params.allowedValue;
    const suffix = detail === undefined ? "" : `: ${shorten(JSON.stringify(detail), 200)}`;
    return `${subject}${instancePath.replaceAll("/", ".")} ${message}${suffix}`;
  });
  const hidden = errors.length - shown.length;
  return shown.join("; ") + (hidden > 0 ? `; and ${hidden} more` : "");
}

/** A user's JSON Schema: draft 2020-12, or draft-07 if its `$schema` says so. */
export class JsonSchema {
  readonly #validate: ValidateFunction;

  constructor(readonly source: JsonObject | boolean) {
    const key = JSON.stringify(source);
    this.#validate = validators.get(key) ?? compile(source);
    validators.set(key, this.#validate);
  }

  /** Why the value does not match, calling it `subject`; undefined if it does. */
  mismatch(value: Json, subject: string): string | undefined {
    return this.#validate(value) ? undefined : describe(this.#validate.errors ?? [], subject);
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
