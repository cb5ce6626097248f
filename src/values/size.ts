import { checkDepth, type Json, TooDeepError } from "./json.ts";
import { inMib, MAX_GATHERED_BYTES, MAX_JSON_DEPTH } from "./limits.ts";

/** Smaller values are quicker to measure again than to remember. */
const MIN_REMEMBERED_BYTES = 256;
const known = new WeakMap<object, number>();

/** At most the length of the value's JSON. A part that occurs many times is walked once. */
export function leastBytes(value: Json, depth = 1): number {
  if (typeof value !== "object" || value === null) return typeof value === "string" ? value.length + 2 : 1;
  const remembered = known.get(value);
  if (remembered !== undefined) return remembered;
  if (depth > MAX_JSON_DEPTH) throw new TooDeepError();
  let bytes = 1;
  if (Array.isArray(value)) for (const element of value) bytes += leastBytes(element, depth + 1) + 1;
  else for (const key of Object.keys(value)) bytes += key.length + leastBytes(value[key] ?? null, depth + 1) + 4;
  if (bytes >= MIN_REMEMBERED_BYTES) known.set(value, bytes);
  return bytes;
}

/**
 * An expression can repeat a value by reference at almost no cost, as `list.map(x, list)` does. Writing such a
 * result out would take minutes and gigabytes, so it is measured first.
 */
export function bounded<Value extends Json>(value: Value, maxBytes = MAX_GATHERED_BYTES): Value {
  if (leastBytes(value) > maxBytes) throw new Error(`the value is over the limit of ${inMib(maxBytes)}`);
  return value;
}

/** For a value that goes into a message. */
export function checkFits(value: Json, maxBytes: number): void {
  checkDepth(bounded(value, maxBytes));
  if (Buffer.byteLength(JSON.stringify(value)) > maxBytes)
    throw new Error(`the value is over the limit of ${inMib(maxBytes)}`);
}

/** For a value that is about to be sent, and so is measured exactly. */
export function checkSize(what: string, value: Json, maxBytes: number): void {
  if (leastBytes(value) > maxBytes || Buffer.byteLength(JSON.stringify(value)) > maxBytes)
    throw new Error(`${what} is over the limit of ${inMib(maxBytes)}`);
}
