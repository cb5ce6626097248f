import { type Document, type LineCounter, parseDocument } from "yaml";
import { fromBigInt, isObject, type Json, mapValues, TooDeepError } from "./json.ts";
import { inMib, MAX_JSON_DEPTH, MAX_VALUE_BYTES } from "./limits.ts";

/** YAML 1.2, which JSON is part of, with merge keys. Duplicate keys are left to the caller. */
export const parseYaml = (text: string, lineCounter?: LineCounter): Document.Parsed =>
  // YAML counts a bare CR as a line break, and the library does not.
  parseDocument(text.replace(/\r(?!\n)/g, "\n"), {
    merge: true,
    intAsBigInt: true,
    prettyErrors: false,
    uniqueKeys: false,
    logLevel: "error",
    lineCounter,
  });

/** Expands the aliases, up to a size that stops a few lines from growing without bound. */
export function yamlToJson(document: Document.Parsed, maxBytes = MAX_VALUE_BYTES): Json {
  let bytes = 0;
  const enclosing = new Set<unknown>();

  function expand(value: unknown): Json {
    bytes += typeof value === "string" ? value.length + 1 : 2;
    if (bytes > maxBytes)
      throw new Error(`with its aliases expanded, the YAML is over the limit of ${inMib(maxBytes)}`);
    if (typeof value === "bigint") return fromBigInt(value);
    if (typeof value === "number" && !Number.isFinite(value)) throw new Error(`${value} is not a JSON number`);
    if (value instanceof Date) return value.toISOString();
    if (value instanceof Uint8Array) return Buffer.from(value).toString("base64");
    if (!Array.isArray(value) && !isObject(value)) return (value ?? null) as Json;
    if (enclosing.has(value)) throw new Error("an alias refers to a value that contains it");
    if (enclosing.size >= MAX_JSON_DEPTH) throw new TooDeepError();
    enclosing.add(value);
    const expanded = Array.isArray(value) ? value.map(expand) : mapValues(value, expand);
    enclosing.delete(value);
    return expanded;
  }

  return expand(document.toJS({ maxAliasCount: 10_000 }));
}
