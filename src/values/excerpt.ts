/** The beginning of a rendered value, for people to read. An ellipsis stands wherever something is left out. */
import type { Json } from "./json.ts";
import { formatSecretReference, SecretText } from "./secret-text.ts";
import { shorten } from "./text.ts";

const MAX_DEPTH = 16;
const MAX_KEY_LENGTH = 100;
/** What a number, a bracket or a comma is reckoned to take. */
const OVERHEAD = 8;

const textOf = ({ parts }: SecretText): string =>
  parts.map((part) => (typeof part === "string" ? part : formatSecretReference(part))).join("");

/** A copy of about `length` characters at most, in which a secret is its name. */
export function excerptOf(whole: unknown, length: number): Json {
  let left = length;

  function take(value: unknown, depth: number): Json {
    left -= OVERHEAD;
    if (value instanceof SecretText) return take(textOf(value), depth);
    if (typeof value === "string") {
      const text = shorten(value, Math.max(left, OVERHEAD));
      left -= text.length;
      return text;
    }
    if (typeof value !== "object" || value === null) return (value ?? null) as Json;
    if (depth === MAX_DEPTH) return "…";
    if (Array.isArray(value)) {
      const list: Json[] = [];
      while (left > 0 && list.length < value.length) list.push(take(value[list.length], depth + 1));
      return list.length < value.length ? [...list, `… ${value.length - list.length} more`] : list;
    }
    const all = Object.keys(value);
    const entries: [string, Json][] = [];
    for (const key of all) {
      if (left <= 0) return Object.fromEntries([...entries, ["…", `${all.length - entries.length} more`]]);
      const shown = shorten(key, MAX_KEY_LENGTH);
      left -= shown.length;
      entries.push([shown, take((value as Record<string, unknown>)[key], depth + 1)]);
    }
    return Object.fromEntries(entries);
  }

  return take(whole, 0);
}
