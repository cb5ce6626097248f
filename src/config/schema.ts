/** The configuration file. Every key is optional. */

import { z } from "zod";
import { secretText } from "../expressions/fields.ts";
import { webhookAuth } from "../kinds/webhook-fields.ts";
import { principalId, role } from "../protocol/principals.ts";
import type { Retention } from "../protocol/streams.ts";
import { positiveDuration } from "../values/duration.ts";
import { MAX_CALL_MS, MAX_DEPLOYMENT_RUNS, MAX_VALUE_BYTES } from "../values/limits.ts";
import { mailbox } from "../values/mailbox.ts";
import { json, labels, name, oneOrMany } from "../values/shapes.ts";
import { a2a } from "./a2a.ts";
import { connector } from "./connectors.ts";
import { intelligence } from "./intelligence.ts";
import { mcpKeys } from "./mcp.ts";
import { oidc } from "./oidc.ts";
import { skills } from "./skills.ts";
import { subagents } from "./subagents.ts";
import { listenAddress } from "./webhooks.ts";

export const httpUrl = z.url({ protocol: /^https?$/, error: "it must be an http or https URL" });
export const port = z.int().min(0).max(65_535);

const identityKey = secretText.refine(
  ([first]) => typeof first !== "string" || /^(publickeyv1_|-----BEGIN PUBLIC KEY)/.test(first),
  "it must begin with publickeyv1_, be a public key in PEM, or name a secret",
);

export const fileEntry = z.strictObject({ name: name.optional(), file: z.string(), armed: z.boolean().optional() });

export const urlEntry = fileEntry
  .omit({ file: true })
  .extend({
    url: httpUrl,
    headers: z.record(z.string(), secretText).default({}),
    timeout: positiveDuration.refine((ms) => ms <= MAX_CALL_MS, "it must be at most 1d").prefault("30s"),
    allow_private: z.boolean().default(false),
  })
  // Whoever can alter the document can use every secret of the deployment.
  .refine(({ url, allow_private }) => allow_private || !/^http:/i.test(url), {
    path: ["url"],
    error: "it must be an https URL; plain http needs allow_private: true",
  })
  .refine(({ url }) => !url.includes("{{") && !URL.parse(url)?.username, {
    path: ["url"],
    error: "it must hold no user, password or secret; put the credential in headers",
  });

export const uriEntry = fileEntry.omit({ file: true }).extend({ uri: z.string().min(1), server: name.optional() });

export const dirEntry = z.strictObject({
  dir: z.union([
    z.string(),
    z.strictObject({ path: z.string(), glob: z.string().optional(), order: z.enum(["name", "date"]).optional() }),
  ]),
});

export const principal = z.strictObject({
  id: principalId,
  role,
  token: secretText,
  labels: labels.default({}),
  grants: oneOrMany(z.string()).default([]),
});

const proxy = z
  .union([z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()], {
    error: "it must be an IP address, or a range such as 10.0.0.0/8",
  })
  .refine((range) => !range.endsWith("/0"), "it must not be every address");

const streamRetention = z.strictObject({
  max_events: z.int().min(1).default(10_000),
  max_age: positiveDuration.prefault("7d"),
});

/** A name with nothing under it declares a stream too. */
const stream = z
  .strictObject({ retention: streamRetention.optional() })
  .nullable()
  .transform((written): Retention => {
    const { max_events, max_age } = written?.retention ?? streamRetention.parse({});
    return { maxEvents: max_events, maxAgeMs: max_age };
  });

export const configSchema = z.strictObject({
  workflows: oneOrMany(z.record(z.string(), json)).default([]),
  principals: z.array(principal).default([]),
  oidc: oidc.optional(),
  gateway: z
    .strictObject({
      host: z.string().default("127.0.0.1"),
      port: port.default(7410),
      url: httpUrl.optional(),
      trusted_proxies: oneOrMany(proxy).default([]),
    })
    .prefault({}),
  restate: z
    .strictObject({
      url: httpUrl.optional(),
      admin_url: httpUrl.optional(),
      token: secretText.optional(),
      prefix: z
        .string()
        .regex(/^[A-Za-z]\w{0,39}$/, { error: "it must be a letter, then at most 39 letters, digits or _" })
        .default("Stepwell"),
      identity_keys: z.union([z.array(identityKey), identityKey.transform((key) => [key])]).default([]),
      service_host: z.string().default("127.0.0.1"),
      service_port: port.optional(),
      service_url: httpUrl.optional(),
    })
    .prefault({}),
  revision: z.int().min(0).default(0),
  limits: z
    .strictObject({
      inline_max_bytes: z.int().min(64).max(MAX_VALUE_BYTES).default(65_536),
      run: z
        .strictObject({
          steps: z.int().min(1).default(1_000_000),
          tokens: z.int().min(1).optional(),
          deadline: positiveDuration.optional(),
        })
        .prefault({}),
      workflow: z.strictObject({ fan_out: z.int().min(1).max(1024).default(8) }).prefault({}),
      max_runs: z.int().min(1).max(MAX_DEPLOYMENT_RUNS).optional(),
      step_timeout: positiveDuration.refine((ms) => ms <= MAX_CALL_MS, "it must be at most 1d").optional(),
      max_message_depth: z.int().min(1).optional(),
    })
    .prefault({}),
  retention: z
    .strictObject({ runs: positiveDuration.prefault("30d"), audit: positiveDuration.prefault("365d") })
    .prefault({}),
  streams: z.record(name, stream).default({}),
  vars: z.record(z.string(), json).default({}),
  agent: z
    .strictObject({
      name: z.string().default("stepwell"),
      document_capabilities: oneOrMany(z.enum(["interface", "private_network"])).default([]),
      document_secrets: oneOrMany(z.string()).default([]),
      instruction: z.string().optional(),
    })
    .prefault({}),
  email: z.strictObject({ url: secretText, from: mailbox }).optional(),
  webhooks: z
    .strictObject({
      listen: listenAddress.optional(),
      tls: z.strictObject({ cert: z.string(), key: z.string() }).optional(),
      url: httpUrl.optional(),
      default_auth: webhookAuth.optional(),
    })
    .refine(
      ({ listen, tls }) => Boolean(listen?.secure) === Boolean(tls),
      "an https listen and tls: {cert, key} go together",
    )
    .prefault({}),
  ...mcpKeys,
  intelligence,
  skills,
  connectors: z.record(name, connector).default({}),
  a2a,
  store: z
    .strictObject({
      durability: z.strictObject({ work: z.enum(["durable", "ephemeral"]).default("durable") }).prefault({}),
    })
    .prefault({}),
  subagents,
});

export type Config = z.output<typeof configSchema>;
