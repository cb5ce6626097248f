/**
 * What makes two documents the same version. The order of the language's own keys is left out. That of steps, cases,
 * branches and values stays in: a run's state, its ties and the bytes that it sends depend on it.
 */
import { kindsByName } from "../kinds/registry.ts";
import { isObject, type Json, type JsonObject, mapValues } from "../values/json.ts";
import { sha256 } from "../values/text.ts";

/** The maps, in a workflow or a step, whose keys are all the language's. */
const OPTIONS = new Set([
  ...["access", "concurrency", "limits", "unload"],
  ...["backoff", "batch", "breaker", "cache", "collect", "idempotency", "retry", "sign", "to"],
]);

const sorted = (object: JsonObject): JsonObject =>
  Object.fromEntries(Object.entries(object).sort(([a], [b]) => (a < b ? -1 : 1)));

/** Placeholders are filled in the order in which they stand, and may draw random numbers. */
const isFixed = (value: Json): boolean => !/\{\{|\$\{|CEL:/.test(JSON.stringify(value));

function ordered(owner: Json): Json {
  if (!isObject(owner)) return owner;
  return mapValues(sorted(owner), (value, key) => {
    if (!isObject(value)) return value;
    if (key === "steps" || key === "branches") return mapValues(value, ordered);
    if (key === "body" && kindsByName.get(String(owner.kind))?.contains) return ordered(value);
    return OPTIONS.has(key) && isFixed(value) ? sorted(value) : value;
  });
}

/** Of a workflow, or of one step. */
export const hashOf = (written: JsonObject): string => sha256(JSON.stringify(ordered(written)));
