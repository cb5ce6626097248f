/** The zod building blocks that documents, kinds and routes share, and plain words for zod's findings. */
import { z } from "zod";
import { asText, isObject, type Json, type Path, typeName, valueAt } from "./json.ts";
import { didYouMean, shorten } from "./text.ts";

export const json = z.unknown().refine((value) => value !== undefined) as z.ZodType<Json>;

/** Any value, taken as text. */
export const text = json.transform(asText);

/** Text that is safe as a key and in a header. */
export const oneLine = z
  .string()
  .min(1)
  .regex(/^[^\p{Cc}\p{Cs}]*$/u, { error: "it cannot hold a line break or another control character" });

export const NAME_PATTERN = /^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$/;
export const NAME_RULE = "must start with a letter or _ and hold at most 64 letters, digits, _ and -";
export const name = z.string().regex(NAME_PATTERN, { error: ({ input }) => `${quote(input)} ${NAME_RULE}` });

/** A list, or one value where a list is expected. */
export const oneOrMany = <Item extends z.ZodType>(item: Item) =>
  z.union([z.array(item), item]).transform((value) => (Array.isArray(value) ? value : [value]) as z.output<Item>[]);

export const labels = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String));

const refusals = new WeakSet<z.core.$ZodType>();

/** A key that is refused with a reason, and never listed as allowed. */
export function refused(reason: string): z.ZodOptional<z.ZodNever> {
  const refusal = z.never({ error: reason }).optional();
  refusals.add(refusal);
  return refusal;
}

export const isAccepted = (schema: z.core.$ZodType): boolean => !refusals.has(schema);

export interface Finding {
  path: Path;
  message: string;
  /** The fault is the key itself, not its value. */
  atKey?: boolean;
}

const quote = (value: unknown): string => shorten(JSON.stringify(value) ?? "null", 60);
const ALLOWED_SEPARATOR = "\0";

// Only an error map sees the object schema, so it passes the allowed keys on in the message.
const listAllowedKeys: z.core.$ZodErrorMap = (issue) => {
  if (!(issue.inst instanceof z.ZodObject)) return undefined;
  const fields = Object.entries<z.ZodType>(issue.inst.shape).filter(([, schema]) => isAccepted(schema));
  const keys = fields.map(([key]) => key);
  if (issue.code === "unrecognized_keys") return keys.join(ALLOWED_SEPARATOR);
  return issue.code === "invalid_type" ? ["Invalid input", ...keys].join(ALLOWED_SEPARATOR) : undefined;
};

export type Checked<Value> = { value: Value; findings?: never } | { value?: never; findings: Finding[] };

/** Parses a value, which stands `at` a path of `root`. `owner` is what has the fields, such as `kind "http"`. */
export function check<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
  owner: string,
  at: Path = [],
  root: unknown = input,
): Checked<z.output<Schema>> {
  const result = schema.safeParse(input, { error: listAllowedKeys });
  if (result.success) return { value: result.data };
  return { findings: result.error.issues.flatMap((issue) => explain(issue, at, root as Json, owner)) };
}

export function unknownField(path: Path, owner: string, allowed: string[]): Finding {
  const key = String(path.at(-1));
  const message = `unknown field "${key}" for ${owner} (allowed: ${allowed.join(", ")})${didYouMean(key, allowed)}`;
  return { path, message, atKey: true };
}

const TYPE_NAMES: Record<string, string> = {
  array: "a list",
  object: "a map",
  record: "a map",
  int: "a whole number",
  boolean: "true or false",
};

function explain(issue: z.core.$ZodIssue, parent: Path, root: Json, owner: string): Finding[] {
  const path = [...parent, ...(issue.path as Path)];
  const given = valueAt(root, path);
  const subject = path.length ? path.join(".") : owner;
  const say = (message: string): Finding[] => [{ path, message }];

  if (issue.code === "unrecognized_keys") {
    const allowed = issue.message.split(ALLOWED_SEPARATOR);
    return issue.keys.map((key) => unknownField([...path, key], path.length ? `"${subject}"` : owner, allowed));
  }
  if (given === undefined && path.length && isObject(valueAt(root, path.slice(0, -1)))) {
    return say(`${owner} requires field "${subject}"`);
  }
  switch (issue.code) {
    case "invalid_union": {
      // The one form that the value resembles explains the fault best.
      const alike = issue.errors.filter((faults) => !faults.some(isWrongForm));
      if (alike.length === 1) return alike.flat().flatMap((inner) => explain(inner, path, root, owner));
      const forms = [...new Set(issue.errors.flat().flatMap(formsOf))];
      if (issue.message !== "Invalid input" || !forms.length) return say(`${subject}: ${issue.message}`);
      return say(`${subject} must be ${forms.join(" or ")}, not ${quote(given)}`);
    }
    case "invalid_type": {
      if (issue.expected === "never") return [{ path, message: `${subject} ${issue.message}`, atKey: true }];
      if (!issue.message.startsWith("Invalid input")) return say(`${subject} ${issue.message}`);
      const keys = path.length ? issue.message.split(ALLOWED_SEPARATOR).slice(1) : [];
      const hint = keys.length ? ` (its fields: ${keys.join(", ")})` : "";
      return say(`${subject} must be ${formsOf(issue)}, not ${given === null ? "empty" : typeName(given)}${hint}`);
    }
    case "invalid_value": {
      const hint = didYouMean(String(given), issue.values.map(String));
      return say(`${subject} must be ${formsOf(issue).join(" or ")}, not ${quote(given)}${hint}`);
    }
    case "too_small":
    case "too_big": {
      const bound = issue.code === "too_small" ? `at least ${issue.minimum}` : `at most ${issue.maximum}`;
      if (issue.origin === "string") return say(`${subject} must have ${bound} characters`);
      return say(`${subject} must ${issue.origin === "array" ? `have ${bound} entries` : `be ${bound}`}`);
    }
    case "invalid_key":
      return [{ path, message: `${subject}: ${issue.issues[0]?.message}`, atKey: true }];
    default:
      return say(`${subject}: ${issue.message}`);
  }
}

function isWrongForm(issue: z.core.$ZodIssue): boolean {
  if (issue.path.length) return false;
  if (issue.code === "invalid_union") return issue.errors.every((faults) => faults.some(isWrongForm));
  return issue.code === "invalid_type" || issue.code === "invalid_value";
}

function formsOf(issue: z.core.$ZodIssue): string[] {
  if (issue.path.length && issue.code === "invalid_union") return [];
  if (issue.code === "invalid_union") return issue.errors.flat().flatMap(formsOf);
  if (issue.code === "invalid_value") return issue.values.map(quote);
  return issue.code === "invalid_type" ? [TYPE_NAMES[issue.expected] ?? `a ${issue.expected}`] : [];
}
