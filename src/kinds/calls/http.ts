import { z } from "zod";
import type { HttpCall, HttpReply } from "../../protocol/calls.ts";
import { asText, type Json, type JsonObject, tryParseJson } from "../../values/json.ts";
import { inMib, MAX_VALUE_BYTES } from "../../values/limits.ts";
import { type SecretParts, SecretText } from "../../values/secret-text.ts";
import { json, notBuilt, oneOrMany, text } from "../../values/shapes.ts";
import { shorten, withoutBom } from "../../values/text.ts";
import { atMostOneOf } from "../fields.ts";
import { type Action, defineKind, done, fail } from "../kind.ts";

const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"] as const;

export const method = z
  .preprocess((value) => (typeof value === "string" ? value.toUpperCase() : value), z.enum(METHODS))
  .meta({ enum: [...METHODS, ...METHODS.map((name) => name.toLowerCase())] });
export const headerName = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, { error: "it is not a valid header name" });
const secretText = json.transform(
  (value): SecretParts => (value instanceof SecretText ? value.parts : [asText(value)]),
);
const ONE_LINE = { error: "a header's value cannot hold a line break" };
const isOneLine = (part: SecretParts[number]): boolean => typeof part !== "string" || !/[\r\n\0]/.test(part);
const headerValue = secretText.refine((parts) => parts.every(isOneLine), ONE_LINE);
const parameters = z.record(z.string(), json);

export const url = z.string().transform((written, context) => {
  const parsed = URL.parse(written);
  if (parsed?.protocol !== "http:" && parsed?.protocol !== "https:") {
    context.addIssue(`"${shorten(written, 100)}" is not an http or https URL`);
  } else if (parsed.username || parsed.password) {
    context.addIssue("it cannot hold credentials; put them in an Authorization header, as a secret");
  }
  return written;
});

const fields = {
  url,
  method: method.default("GET"),
  headers: z.record(headerName, headerValue).default({}),
  query: parameters.default({}),
  body: text.optional(),
  json: json.optional(),
  form: parameters.optional(),
  expect: oneOrMany(z.int().min(100).max(599)).optional(),
  allow_private: z.boolean().default(false),
  sign: z
    .strictObject({
      secret: secretText,
      header: headerName.default("X-Signature"),
      prefix: z.string().refine(isOneLine, ONE_LINE).default("sha256="),
    })
    .optional(),
  idempotency: z
    .union([
      z.boolean(),
      z.strictObject({
        header: headerName.optional(),
        query: z.string().optional(),
        value: text.refine(isOneLine, ONE_LINE).optional(),
      }),
    ])
    .optional(),
};
type Fields = z.output<z.ZodObject<typeof fields>>;

/** A list repeats its name, and null leaves it out. */
function encode(values: JsonObject): string {
  const pairs = Object.entries(values).flatMap(([name, value]) =>
    (Array.isArray(value) ? value : [value])
      .filter((one) => one !== null)
      .map((one): [string, string] => [name, asText(one)]),
  );
  return new URLSearchParams(pairs).toString();
}

function contentOf({ json, form, body }: Fields): { body?: string; type?: string } {
  if (json !== undefined) return { body: JSON.stringify(json), type: "application/json" };
  if (form !== undefined) return { body: encode(form), type: "application/x-www-form-urlencoded" };
  return { body };
}

function requestOf(fields: Fields, idempotencyKey: string): HttpCall {
  const { method, sign, allow_private: allowPrivate, idempotency = method !== "GET" && method !== "HEAD" } = fields;
  const headers = Object.entries(fields.headers);
  const addHeader = (name: string, value: string): void => {
    if (!headers.some(([given]) => given.toLowerCase() === name.toLowerCase())) headers.push([name, [value]]);
  };
  const query = { ...fields.query };
  if (idempotency) {
    const { header, query: parameter, value = idempotencyKey } = idempotency === true ? {} : idempotency;
    if (parameter !== undefined) query[parameter] = value;
    if (header !== undefined || parameter === undefined) addHeader(header ?? "Idempotency-Key", value);
  }
  const { body, type } = contentOf(fields);
  if (type) addHeader("Content-Type", type);
  const target = new URL(fields.url);
  const added = encode(query);
  if (added) target.search += (target.search ? "&" : "") + added;
  return { type: "http", method, url: target.href, headers, body, sign, allowPrivate };
}

function retryAfterMs({ "retry-after": after, date }: HttpReply["headers"], sentAt: number): number | undefined {
  if (after === undefined) return undefined;
  const ms = /^\d+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - (Date.parse(date ?? "") || sentAt);
  return ms > 0 ? ms : undefined;
}

type Memo = { expect?: number[]; sentAt: number };

export const http = defineKind({
  name: "http",
  group: "call",
  summary: "Makes an HTTP request",
  defaultTimeoutMs: 30_000,
  remote: true,
  fields,
  literals: notBuilt("connector"),
  placementAt([field, inner]) {
    if (field === "url") return "url";
    return field === "headers" || (field === "sign" && inner === "secret") ? "secrets" : "text";
  },
  check: (written) => atMostOneOf(written, "json", "form", "body"),
  begin(fields, { idempotencyKey, now }): Action<Memo> {
    const call = requestOf(fields, idempotencyKey);
    if (Buffer.byteLength(call.body ?? "") > MAX_VALUE_BYTES) {
      return fail(`the request's body is over the limit of ${inMib(MAX_VALUE_BYTES)}`);
    }
    return { type: "call", call, memo: { expect: fields.expect, sentAt: now } };
  },
  onReply(reply: Json, { expect, sentAt }: Memo) {
    const { status, headers, body } = reply as HttpReply;
    const ok = expect ? expect.includes(status) : status >= 200 && status < 400;
    const output = { status, ok, headers, body, json: tryParseJson(withoutBom(body)) ?? null };
    if (ok) return done(output);
    const expected = expect ? ` (expected ${expect.join(" or ")})` : "";
    const excerpt = body.trim() && `: ${shorten(body.trim(), 200)}`;
    return {
      ...fail(`HTTP status ${status}${expected}${excerpt}`),
      output,
      retryAfterMs: retryAfterMs(headers, sentAt),
    };
  },
});
