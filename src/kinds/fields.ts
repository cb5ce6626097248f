/** Fields that several kinds share. */
import { z } from "zod";
import { parsePath } from "../expressions/path.ts";
import { isObject, type Json, type JsonObject, typeName, valueAt } from "../values/json.ts";
import { type Finding, json, name } from "../values/shapes.ts";
import { messageOf } from "../values/text.ts";
import { type Route, WRITE_MODES, type Write } from "./kind.ts";

/** A list as it is, an object as its `{key, value}` entries, null as nothing. */
export const over = json.transform((value, context): Json[] => {
  if (Array.isArray(value)) return value;
  if (value === null) return [];
  if (isObject(value)) return Object.entries(value).map(([key, entry]) => ({ key, value: entry }));
  context.addIssue(`it must be a list, an object or null, not ${typeName(value)}`);
  return z.NEVER;
});

/** A dotted key into an element; gives the function that reads it. */
export const elementKey = z.string().transform((path, context) => {
  try {
    const keys = parsePath(path);
    return (element: Json): Json => valueAt(element, keys) ?? null;
  } catch (error) {
    context.addIssue(messageOf(error));
    return z.NEVER;
  }
});

const RESERVED = ["inputs", "input", "run", "steps", "vars", "env", "memory", "source", "index"];

export const alias = name.refine((word) => !RESERVED.includes(word), {
  error: ({ input }) => `"${input}" would hide a name that expressions need`,
});

export const variableName = z.string().min(1).max(200);
export const writeMode = z.enum(WRITE_MODES);

export const collect = z.strictObject({ into: variableName.optional(), mode: writeMode.optional() });
export type Collect = z.output<typeof collect>;
export const COLLECT_PATHS = { name: ["collect", "into"], mode: ["collect", "mode"] };

export const collected = (collect: Collect | undefined, id: string, value: Json): Write | undefined =>
  collect && { name: collect.into ?? id, mode: collect.mode, value };

export const stepId = z.string({
  error: ({ input }) => `must name ONE step as a string (got ${typeName(input)})`,
});

/** The edge that a field such as `on_timeout` names, if it is written. */
export const routeAt = (field: string, target: unknown): Route[] =>
  typeof target === "string" ? [{ target, path: [field] }] : [];

/** The output of an asynchronous `workflow` or `subagent` step stands for the run that it names. */
export const runId = z
  .union([z.string(), z.object({ run: z.string() }), z.object({ handle: z.string() })])
  .transform((given) => (typeof given === "string" ? given : "run" in given ? given.run : given.handle));

export function atMostOneOf(written: JsonObject, ...keys: string[]): Finding[] {
  const [first, second] = keys.filter((key) => key in written);
  return second ? [{ path: [second], message: `${first} and ${second} exclude each other`, atKey: true }] : [];
}
