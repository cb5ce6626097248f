import { z } from "zod";
import type { Placement } from "../../expressions/template.ts";
import type { HttpCall, HttpReply } from "../../protocol/calls.ts";
import { asText, type Json, type JsonObject, type Path, tryParseJson } from "../../values/json.ts";
import { inMib, MAX_VALUE_BYTES } from "../../values/limits.ts";
import { retryAfterMs } from "../../values/retry-after.ts";
import { type SecretParts, SecretText } from "../../values/secret-text.ts";
import { type Finding, json, name, oneOrMany, refused, text } from "../../values/shapes.ts";
import { didYouMean, shorten, withoutBom } from "../../values/text.ts";
import { climbs, isAbsolute } from "../../values/within.ts";
import { atMostOneOf } from "../fields.ts";
import {
  type Action,
  defineKind,
  done,
  type Failure,
  fail,
  type Limits,
  type StepContext,
  type Success,
} from "../kind.ts";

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
type Fields = Omit<z.output<z.ZodObject<typeof fields>>, "allow_private"> & {
  allow_private?: boolean;
  connector?: string;
};

const connectorFields = {
  ...fields,
  url: text
    .refine((written) => !climbs(written.split(/[?#]/, 1)[0] ?? ""), {
      error: "it cannot leave the connector's base_url",
    })
    .default(""),
  // It would take the connector's credentials to another site on the same server.
  headers: fields.headers.refine((headers) => !Object.keys(headers).some((name) => /^host$/i.test(name)), {
    error: "a step with a connector cannot set Host",
  }),
  allow_private: refused("belongs to the connector, in the configuration"),
};

export function checkConnector({ connector }: JsonObject, { connectors }: Limits): Finding[] {
  if (typeof connector !== "string" || !connectors || connectors.includes(connector)) return [];
  const message = `the configuration has no connector "${connector}"${didYouMean(connector, connectors)}`;
  return [{ path: ["connector"], message }];
}

function checkTarget({ connector, url }: JsonObject, { actions }: Limits): Finding[] {
  const findings: Finding[] = [];
  if (actions?.get(String(connector))?.mcp)
    findings.push({ path: ["connector"], message: `connector "${connector}" is an MCP server; use kind capability` });
  if (typeof url === "string" && isAbsolute(url))
    findings.push({ path: ["url"], message: "with a connector, url is relative to its base_url" });
  return findings;
}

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

function withQuery(url: string, added: string): string {
  if (!added) return url;
  return url
    .trim()
    .replace(/^[^#]*/, (head) => `${head}${/\?./.test(head) ? "&" : head.endsWith("?") ? "" : "?"}${added}`);
}

function requestOf(fields: Fields, idempotencyKey: string): HttpCall {
  const { connector } = fields;
  const {
    method,
    sign,
    allow_private: allowPrivate = false,
    idempotency = method !== "GET" && method !== "HEAD",
  } = fields;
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
  const url = withQuery(fields.url, encode(query));
  const target = connector === undefined ? { url: new URL(url).href } : { url, connector };
  return { type: "http", method, ...target, headers, body, sign, allowPrivate };
}

type Memo = { expect?: number[]; sentAt: number };

export function concludeRequest(reply: Json, { expect, sentAt }: Memo): Success | Failure {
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
}

const request = {
  name: "http",
  group: "call",
  summary: "Makes an HTTP request",
  output: ["status", "ok", "headers", "body", "json"],
  defaultTimeoutMs: 30_000,
  remote: true,
  begin(fields: Fields, { idempotencyKey, now }: StepContext): Action<Memo> {
    const call = requestOf(fields, idempotencyKey);
    if (Buffer.byteLength(call.body ?? "") > MAX_VALUE_BYTES) {
      return fail(`the request's body is over the limit of ${inMib(MAX_VALUE_BYTES)}`);
    }
    return { type: "call", call, memo: { expect: fields.expect, sentAt: now } };
  },
  onReply: concludeRequest,
} as const;

const placing =
  (url: Placement) =>
  ([field, inner]: Path): Placement => {
    if (field === "url") return url;
    return field === "headers" || (field === "sign" && inner === "secret") ? "secrets" : "text";
  };

const checkContent = (written: JsonObject): Finding[] => atMostOneOf(written, "json", "form", "body");

const throughConnector = defineKind({
  ...request,
  fields: connectorFields,
  literals: { connector: name },
  placementAt: placing("path"),
  check: (written, limits) => [
    ...checkContent(written),
    ...checkConnector(written, limits),
    ...checkTarget(written, limits),
  ],
});

export const http = defineKind({
  ...request,
  fields,
  literals: { connector: name.optional() },
  variant: { field: "connector", kind: throughConnector },
  placementAt: placing("url"),
  check: checkContent,
});
