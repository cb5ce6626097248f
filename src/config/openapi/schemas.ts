import { isObject, type Json, type JsonObject, mapValues } from "../../values/json.ts";

/** A schema that needs no document around it: the parts that the document shares go under `$defs`. */
export function standalone(schema: JsonObject, shared: Map<unknown, string>): JsonObject {
  const names = new Map<Json, string>();
  const taken = new Set<string>();
  const nameOf = (part: Json, pointer: string): string => {
    const last = pointer.replace(/.*\//, "").replace(/[^\w.-]/g, "_");
    const name = names.get(part) ?? (taken.has(last) ? `${last}_${taken.size}` : last);
    names.set(part, name);
    taken.add(name);
    return name;
  };
  const copy = (part: Json, isNamed = false): Json => {
    if (Array.isArray(part)) return part.map((entry) => copy(entry));
    if (!isObject(part)) return part;
    const pointer = !isNamed && shared.get(part);
    return pointer ? { $ref: `#/$defs/${nameOf(part, pointer)}` } : mapValues(part, (entry) => copy(entry));
  };
  const copied = copy(schema) as JsonObject;
  const definitions: [string, Json][] = [];
  // Copying one adds those that it refers to, and the loop goes on to them.
  for (const [part, name] of names) definitions.push([name, copy(part, true)]);
  return definitions.length ? { ...copied, $defs: Object.fromEntries(definitions) } : copied;
}
