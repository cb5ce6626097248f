/** The HTTP request for an operation of an OpenAPI document. */
import { type ActionCall, bodyKeysOf, type Operation, type Parameter } from "../protocol/actions.ts";
import type { HttpCall } from "../protocol/calls.ts";
import { asText, isObject, type Json } from "../values/json.ts";
import { inMib, MAX_VALUE_BYTES } from "../values/limits.ts";
import { FinalError } from "./failures.ts";

type Pair = [name: string, value: string];

const SEPARATORS: Record<string, string> = { spaceDelimited: " ", pipeDelimited: "|" };

/** Nested values as `a[b][0]=c`. */
function bracketed(name: string, value: Json): Pair[] {
  if (typeof value !== "object") return [[name, asText(value)]];
  return Object.entries(value ?? {}).flatMap(([key, entry]) => bracketed(`${name}[${key}]`, entry));
}

function joined({ style, explode }: Parameter, value: Json, encode = (text: string) => text): string {
  if (style === "json") return encode(JSON.stringify(value));
  const pieces = isObject(value)
    ? Object.entries(value).map((entry) => entry.map((piece) => encode(asText(piece))).join(explode ? "=" : ","))
    : [value].flat().map((piece) => encode(asText(piece)));
  return pieces.join(SEPARATORS[style] ?? ",");
}

function pairsOf(parameter: Parameter, value: Json): Pair[] {
  const { name, style, explode } = parameter;
  if (style === "deepObject") return bracketed(name, value);
  if (!explode || typeof value !== "object") return [[name, joined(parameter, value)]];
  return Object.entries(value ?? {}).map(([key, entry]) => [Array.isArray(value) ? name : key, asText(entry)]);
}

function encodeBody(mediaType: string, value: Json): string {
  if (/json/.test(mediaType)) return JSON.stringify(value);
  if (!/x-www-form-urlencoded/.test(mediaType) || !isObject(value)) return asText(value);
  const pairs = Object.entries(value).flatMap(([name, entry]): Pair[] =>
    Array.isArray(entry) && entry.every((one) => typeof one !== "object")
      ? entry.map((one) => [name, asText(one)])
      : bracketed(name, entry),
  );
  return new URLSearchParams(pairs).toString();
}

function bodyOf(operation: Operation, { args }: ActionCall): string | undefined {
  const { keys, isWhole } = bodyKeysOf(operation, args);
  const { body } = operation;
  if (!body || (!body.required && !keys.length)) return undefined;
  // A name that is a parameter and a field too, as an id often is, goes to both.
  const fields = Object.entries(args).filter(([key]) => keys.includes(key) || body.fields.includes(key));
  const text = encodeBody(body.mediaType, isWhole ? (args.body ?? null) : Object.fromEntries(fields));
  if (Buffer.byteLength(text) <= MAX_VALUE_BYTES) return text;
  throw new FinalError(`the request's body is over the limit of ${inMib(MAX_VALUE_BYTES)}`);
}

const encoded = (text: string): string => encodeURIComponent(Buffer.from(text).toString());

/** The arguments must have passed `faultsInArgs`. */
export function requestFor(operation: Operation, call: ActionCall): HttpCall {
  const { method, parameters, body: terms } = operation;
  const given = (place: Parameter["in"]): [Parameter, Json][] =>
    parameters.flatMap((parameter) => {
      const value = Object.hasOwn(call.args, parameter.name) ? (call.args[parameter.name] ?? null) : null;
      return parameter.in === place && value !== null ? [[parameter, value]] : [];
    });
  let { path } = operation;
  for (const [parameter, value] of given("path")) {
    const segment = joined(parameter, value, encoded);
    // It would name another operation's path.
    if (/^\.{0,2}$/.test(segment)) throw new FinalError(`the argument "${parameter.name}" cannot be "${segment}"`);
    path = path.replaceAll(`{${parameter.name}}`, () => segment);
  }
  const assigned = (place: Parameter["in"]): string[] =>
    given(place).flatMap((entry) => pairsOf(...entry).map((pair) => pair.map(encoded).join("=")));
  const [query, cookie, body] = [assigned("query").join("&"), assigned("cookie").join("; "), bodyOf(operation, call)];
  const headers = Object.entries({
    Accept: "application/json, */*;q=0.5",
    "Content-Type": body === undefined ? undefined : terms?.mediaType,
    "Idempotency-Key": method === "GET" || method === "HEAD" ? undefined : call.key,
    Cookie: cookie || undefined,
    ...Object.fromEntries(given("header").map(([parameter, value]) => [parameter.name, joined(parameter, value)])),
  }).flatMap(([name, value]): HttpCall["headers"] => {
    if (/[\r\n\0]/.test(value ?? "")) throw new FinalError(`the header ${name} cannot hold a line break`);
    return value === undefined ? [] : [[name, [value]]];
  });
  const url = path + (query && `${path.includes("?") ? "&" : "?"}${query}`);
  return { type: "http", method, url, connector: call.connector, headers, body, allowPrivate: false };
}
