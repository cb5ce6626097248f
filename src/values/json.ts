import { parse } from "lossless-json";
import { MAX_JSON_DEPTH } from "./limits.ts";

export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };
export type Path = readonly (string | number)[];

const TOO_DEEP = `JSON is nested deeper than the limit of ${MAX_JSON_DEPTH} levels`;

export class TooDeepError extends Error {
  constructor() {
    super(TOO_DEEP);
  }
}

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Only a number that starts like this needs the lossless parser, which is far slower on long strings. */
const MAY_OVERFLOW = /(?:^|[[:,\s])-?(?:\d{16}|\d{1,15}(?:\.\d+)?[eE]\+?\d{3})/;

/** Reads JSON from outside. A whole number past 2^53 becomes the string of its digits. */
export function parseJson(text: string): Json {
  try {
    const value: Json = MAY_OVERFLOW.test(text)
      ? parse(text, null, { parseNumber, onDuplicateKey: ({ newValue }) => newValue })
      : JSON.parse(text);
    checkDepth(value);
    return value;
  } catch (error) {
    throw error instanceof RangeError ? new TooDeepError() : error;
  }
}

/** As `parseJson`, but text that is not JSON gives undefined. */
export function tryParseJson(text: string): Json | undefined {
  try {
    return parseJson(text);
  } catch (error) {
    if (error instanceof TooDeepError) throw error;
    return undefined;
  }
}

function parseNumber(digits: string): number | string {
  const value = Number(digits);
  const exact = /^-?\d+$/.test(digits) ? Number.isSafeInteger(value) : Number.isFinite(value);
  return exact ? value : digits;
}

export const fromBigInt = (value: bigint): number | string => parseNumber(String(value));

export function checkDepth(value: Json, depth = 1): void {
  if (typeof value !== "object" || value === null) return;
  if (depth > MAX_JSON_DEPTH) throw new TooDeepError();
  for (const child of Array.isArray(value) ? value : Object.values(value)) checkDepth(child, depth + 1);
}

/** Follows own properties and list positions only, so `constructor` and `length` are missing keys. */
export function valueAt(root: Json | undefined, path: Path): Json | undefined {
  let value = root;
  for (const key of path) {
    if (typeof value !== "object" || value === null || !Object.hasOwn(value, key)) return undefined;
    if (key === "length" && Array.isArray(value)) return undefined;
    value = (value as JsonObject)[key];
  }
  return value;
}

export const mapValues = <From, To>(
  object: Record<string, From>,
  change: (value: From, key: string) => To,
): Record<string, To> => Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));

/** A string as it is, anything else as JSON. */
export const asText = (value: Json): string => (typeof value === "string" ? value : JSON.stringify(value));

/** Text that is the same for equal values, whatever the order of their keys. */
export function fingerprint(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(fingerprint)}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => `${JSON.stringify(key)}:${fingerprint(value[key] ?? null)}`)}}`;
}

export function typeName(value: unknown): string {
  if (value === null || value === undefined) return "null";
  if (Array.isArray(value)) return "a list";
  return typeof value === "object" ? "an object" : `a ${typeof value}`;
}
