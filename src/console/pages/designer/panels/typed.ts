/** One box takes any value: what is typed is text, unless it is a number, a truth value, or a list or map in brackets. */
import { isScalar, visit } from "yaml";
import { isObject, type Json, type JsonObject, tryParseJson } from "../../../../values/json.ts";
import { parseYaml, yamlToJson } from "../../../../values/yaml.ts";

const MAX_ONE_LINE = 36;

export const alternativesOf = (schema: Json | undefined): JsonObject[] =>
  !isObject(schema) ? [] : Array.isArray(schema.anyOf) ? schema.anyOf.flatMap(alternativesOf) : [schema];

/** It begins as a list or a map does, and not as a placeholder. */
export const isBracketed = (text: string): boolean => /^\s*(\[|\{(?!\{))/.test(text);

function readFlow(text: string): Json | undefined {
  const document = parseYaml(text);
  let isSound = !document.errors.length;
  visit(document, {
    Pair(_, { key }) {
      isSound &&= isScalar(key);
    },
  });
  return isSound ? yamlToJson(document) : undefined;
}

export function readTyped(text: string, schema: JsonObject): Json | undefined {
  if (!text) return undefined;
  if (schema.type === "string") return text;
  try {
    const value = isBracketed(text) ? readFlow(text) : tryParseJson(text);
    // `1.10` and `1e5` may be meant as they stand, where text will do.
    const isRespelled = typeof value === "number" && schema.type === undefined && String(value) !== text.trim();
    return value === undefined || isRespelled ? text : value;
  } catch {
    return text;
  }
}

export function writeTyped(value: Json | undefined, schema: JsonObject): string {
  if (value === undefined) return "";
  if (typeof value === "string" && (schema.type === "string" || readTyped(value, schema) === value)) return value;
  const line = JSON.stringify(value);
  return line.length > MAX_ONE_LINE ? JSON.stringify(value, null, 2) : line;
}
