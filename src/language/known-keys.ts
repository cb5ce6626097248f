/** What is known, before any run, of the keys that a value can have. */
import { isObject, type Json, valueAt } from "../values/json.ts";
import { didYouMean, shorten } from "../values/text.ts";

/** With any of these, a schema's own `properties` may not be all that it admits. */
const WIDENING = ["patternProperties", "$ref", "allOf", "anyOf", "oneOf", "if", "dependentSchemas"];

export const withKeys = (keys: string[]): Json => ({
  properties: Object.fromEntries(keys.map((key) => [key, true])),
  additionalProperties: false,
});

/** Says which key a JSON Schema rules out, if following `keys` from `subject` comes to one. */
export function keyRuledOut(schema: Json | undefined, subject: string, keys: string[]): string | undefined {
  const [key, ...rest] = keys;
  if (key === undefined || !isObject(schema) || WIDENING.some((keyword) => keyword in schema)) return undefined;
  // JSONata follows a key into each element of a list.
  if (isObject(schema.items) && !("prefixItems" in schema))
    return /^\d+$/.test(key)
      ? keyRuledOut(schema.items, `${subject}.${key}`, rest)
      : keyRuledOut(schema.items, subject, keys);
  const inner = valueAt(schema, ["properties", key]);
  if (inner !== undefined) return keyRuledOut(inner, `${subject}.${key}`, rest);
  if (schema.additionalProperties !== false) return undefined;
  const known = Object.keys(isObject(schema.properties) ? schema.properties : {});
  const hint = didYouMean(key, known) || (known.length ? ` (it has ${shorten(known.join(", "), 200)})` : "");
  return `${subject} never has "${shorten(key, 70)}"${hint}`;
}
