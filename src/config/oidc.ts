/** The company's OpenID Connect provider. */
import { z } from "zod";
import { secretText } from "../expressions/fields.ts";
import { claimMapping } from "../protocol/claims.ts";
import { positiveDuration } from "../values/duration.ts";
import { oneOrMany } from "../values/shapes.ts";
import { isLoopback } from "./webhooks.ts";

const MAX_SESSION_MS = 7 * 24 * 3_600_000;

const issuer = z
  .url({ protocol: /^https?$/, error: "it must be an https URL", abort: true })
  .refine((written) => {
    const { protocol, hostname } = new URL(written);
    return protocol === "https:" || isLoopback(hostname.replace(/[[\]]/g, ""));
  }, "it must be an https URL; plain http is only for loopback")
  .refine((written) => !written.includes("/.well-known/"), "it must be the issuer itself, without /.well-known/…");

export const oidc = claimMapping
  .extend({
    issuer,
    name: z.string().min(1).max(60).optional(),
    client_id: z.string().min(1).optional(),
    client_secret: secretText.optional(),
    client_auth: z.enum(["post", "basic"]).default("post"),
    scopes: oneOrMany(z.string()).default(["email", "profile"]),
    session_ttl: positiveDuration
      .refine((ms) => ms >= 1000 && ms <= MAX_SESSION_MS, "it must be from 1s to 7d")
      .prefault("8h"),
    audience: oneOrMany(z.string().min(1)).default([]),
  })
  .refine(({ client_id, client_secret }) => !client_id === !client_secret, "client_id and client_secret go together")
  .refine(
    ({ client_id, audience }) => client_id || audience.length,
    "it needs client_id, for the console, or audience, for the API",
  );
