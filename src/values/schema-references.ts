import { isObject, type Json, mapValues } from "./json.ts";

const HOLDS_DATA = ["const", "enum", "default", "examples"];
const HOLDS_NAMES = ["properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"];

/** The schema with its references to its own parts mended, for a place at `pointer` in another. */
export function movedTo(pointer: string, schema: Json): Json {
  const move = (part: Json): Json => movedTo(pointer, part);
  if (Array.isArray(schema)) return schema.map(move);
  // Under an `$id`, references start from there.
  if (!isObject(schema) || (typeof schema.$id === "string" && !schema.$id.startsWith("#"))) return schema;
  return mapValues(schema, (value, keyword) => {
    if (keyword === "$ref" && typeof value === "string") return value.replace(/^#(?=\/|$)/, pointer);
    if (HOLDS_NAMES.includes(keyword) && isObject(value)) return mapValues(value, move);
    return HOLDS_DATA.includes(keyword) ? value : move(value);
  });
}

/** The schema and all within it. The value of an unknown keyword counts, since a reference may lead there. */
export function subschemasOf(schema: Json, found: Json[] = []): Json[] {
  if (Array.isArray(schema)) for (const part of schema) subschemasOf(part, found);
  if (!isObject(schema)) return found;
  found.push(schema);
  for (const [keyword, value] of Object.entries(schema)) {
    if (HOLDS_DATA.includes(keyword)) continue;
    if (!HOLDS_NAMES.includes(keyword) || !isObject(value)) subschemasOf(value, found);
    else for (const part of Object.values(value)) isObject(part) ? subschemasOf(part, found) : found.push(part);
  }
  return found;
}
