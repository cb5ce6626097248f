/** How each sender signs a request with HMAC-SHA256, and which part of it names the event. */
import { createHmac } from "node:crypto";
import type { Scheme, WebhookAuth } from "../../kinds/webhook-fields.ts";
import { MissingSecretError } from "../../outbound/secrets.ts";
import type { WebhookRequest } from "../../protocol/webhooks.ts";
import { type Json, valueAt } from "../../values/json.ts";

type Headers = WebhookRequest["headers"];

export interface Signing {
  /** The header that holds the signature. */
  header: string;
  /** The signatures that the request offers, and the time that it says it was signed at, in seconds. */
  read(headers: Headers): { offered: string[]; timestamp?: string };
  /** The right signature, in each spelling that the sender may use. */
  sign(secret: string, body: Buffer, timestamp: string | undefined, headers: Headers): string[];
  eventId?(request: WebhookRequest): Json | undefined;
}

const mac = (key: string | Buffer, head: string, body: Buffer): Buffer =>
  createHmac("sha256", key).update(head).update(body).digest();

/** What follows `prefix` in each of the parts that start with it. */
const after = (prefix: string, parts: (string | undefined)[]): string[] =>
  parts.flatMap((part) => (part?.startsWith(prefix) ? part.slice(prefix.length) : []));

const plain = (header: string, prefix: string): Signing => ({
  header,
  read: (headers) => ({ offered: after(prefix, [headers[header]]) }),
  sign(secret, body) {
    const digest = mac(secret, "", body);
    return [digest.toString("hex"), digest.toString("hex").toUpperCase(), digest.toString("base64")];
  },
});

/** Svix sends the same three headers under its own name. */
const standardHeader = (headers: Headers, name: string): string | undefined =>
  headers[`webhook-${name}`] ?? headers[`svix-${name}`];

const SCHEMES: Record<Scheme, Signing> = {
  github: { ...plain("x-hub-signature-256", "sha256="), eventId: ({ headers }) => headers["x-github-delivery"] },
  stripe: {
    header: "stripe-signature",
    read(headers) {
      const parts = headers["stripe-signature"]?.split(",").map((part) => part.trim()) ?? [];
      return { offered: after("v1=", parts), timestamp: after("t=", parts)[0] ?? "" };
    },
    sign: (secret, body, timestamp) => [mac(secret, `${timestamp}.`, body).toString("hex")],
    eventId: ({ body }) => valueAt(body, ["id"]),
  },
  slack: {
    header: "x-slack-signature",
    read: (headers) => ({
      offered: after("v0=", [headers["x-slack-signature"]]),
      timestamp: headers["x-slack-request-timestamp"] ?? "",
    }),
    sign: (secret, body, timestamp) => [mac(secret, `v0:${timestamp}:`, body).toString("hex")],
    eventId: ({ body }) => valueAt(body, ["event_id"]) ?? valueAt(body, ["trigger_id"]),
  },
  standard: {
    header: "webhook-signature",
    read: (headers) => ({
      offered: after("v1,", standardHeader(headers, "signature")?.split(" ") ?? []),
      timestamp: standardHeader(headers, "timestamp") ?? "",
    }),
    sign(secret, body, timestamp, headers) {
      const key = Buffer.from(secret.replace(/^whsec_/, ""), "base64");
      // Anyone can sign with an empty key.
      if (!key.length) throw new MissingSecretError("a Standard Webhooks secret is whsec_ and then a key in base64");
      return [mac(key, `${standardHeader(headers, "id")}.${timestamp}.`, body).toString("base64")];
    },
    eventId: ({ headers }) => standardHeader(headers, "id"),
  },
};

export const signingOf = (hmac: NonNullable<WebhookAuth["hmac"]>): Signing =>
  hmac.scheme ? SCHEMES[hmac.scheme] : plain((hmac.header ?? "X-Signature").toLowerCase(), hmac.prefix ?? "sha256=");
