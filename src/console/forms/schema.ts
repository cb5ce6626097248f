/** Reads a JSON Schema for what a form needs. The server checks the value; nothing here does. */
import { isObject, type Json, type JsonObject, valueAt } from "../../values/json.ts";

const MAX_REFERENCES = 16;

export type Shape =
  | { type: "choice"; options: Json[] }
  | { type: "string" | "number" | "integer" | "boolean" | "json" }
  | { type: "object"; properties: [string, Json][]; required: string[] }
  | { type: "array"; items: Json };

const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);
export const textOf = (value: Json | undefined): string | undefined => (typeof value === "string" ? value : undefined);
export const numberOf = (value: Json | undefined): number | undefined =>
  typeof value === "number" ? value : undefined;

/** Follows references within `root`, and takes "this or null" for this. */
export function resolve(schema: Json | undefined, root: Json, left = MAX_REFERENCES): JsonObject {
  if (!isObject(schema) || !left) return {};
  const { $ref, anyOf, oneOf, allOf, ...own } = schema;
  if (typeof $ref === "string" && /^#(\/|$)/.test($ref)) {
    const keys = $ref.split("/").slice(1);
    const target = valueAt(
      root,
      keys.map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~")),
    );
    return { ...resolve(target, root, left - 1), ...own };
  }
  const [only, ...others] = listOf(anyOf ?? oneOf ?? allOf).filter((one) => valueAt(one, ["type"]) !== "null");
  return only !== undefined && !others.length && !own.properties
    ? { ...resolve(only, root, left - 1), ...own }
    : schema;
}

/** What has no control of its own is `json`, and is typed as that. */
export function shapeOf(schema: JsonObject): Shape {
  const constants = listOf(schema.oneOf ?? schema.anyOf).map((one) => valueAt(one, ["const"]));
  if (Array.isArray(schema.enum)) return { type: "choice", options: schema.enum };
  if (schema.const !== undefined) return { type: "choice", options: [schema.const] };
  if (constants.length && !constants.includes(undefined)) return { type: "choice", options: constants as Json[] };
  const [type, other] = [schema.type ?? (schema.properties ? "object" : [])].flat().filter((one) => one !== "null");
  if (other) return { type: "json" };
  if (type === "string" || type === "number" || type === "integer" || type === "boolean") return { type };
  if (type === "array" && isObject(schema.items) && !schema.prefixItems) return { type, items: schema.items };
  if (type !== "object") return { type: "json" };
  const required = listOf(schema.required).map(String);
  const described = isObject(schema.properties) ? schema.properties : {};
  const bare = required.filter((name) => !Object.hasOwn(described, name)).map((name): [string, Json] => [name, {}]);
  const properties = [...Object.entries(described), ...bare].filter(([, property]) => property !== false);
  return properties.length ? { type, properties, required } : { type: "json" };
}

/** The schema's defaults, and `false` for each box that must have an answer. */
export function initialValue(given: Json | undefined, root: Json, isRequired = true, depth = 0): Json | undefined {
  const schema = resolve(given, root);
  const shape = shapeOf(schema);
  if (schema.default !== undefined) return schema.default;
  if (!isRequired || depth > MAX_REFERENCES) return undefined;
  if (shape.type === "boolean") return false;
  if (shape.type === "array") return [];
  if (shape.type !== "object") return undefined;
  return Object.fromEntries(
    shape.properties.flatMap(([name, property]) => {
      const value = initialValue(property, root, shape.required.includes(name), depth + 1);
      return value === undefined ? [] : [[name, value]];
    }),
  );
}
