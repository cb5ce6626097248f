/** The `a2a:` key. */
import { z } from "zod";
import { name, oneOrMany, refused } from "../values/shapes.ts";
import { namedOnce, secretHeaders, secretUrl, serverAuth } from "./fields.ts";
import { listenAddress } from "./webhooks.ts";

const certificate = refused("is not supported: Stepwell presents no client certificate; give the peer a token in auth");

const peer = z.strictObject({
  name,
  endpoint: secretUrl,
  auth: serverAuth.optional(),
  headers: secretHeaders.optional(),
  client_cert: certificate,
  client_key: certificate,
});

const peers = oneOrMany(peer).superRefine(namedOnce("a2a peer"));

export const a2a = z
  .strictObject({
    listen: listenAddress.optional(),
    tls: z.strictObject({ cert: z.string(), key: z.string() }).optional(),
    url: z.url({ protocol: /^https?$/, error: "it must be an http or https URL" }).optional(),
    peers: peers.default([]),
    introspection: z.strictObject({ enabled: z.boolean().default(true) }).prefault({}),
    push: z.strictObject({ allow_private: z.boolean().default(false) }).prefault({}),
  })
  .refine(
    ({ listen, tls }) => Boolean(listen?.secure) === Boolean(tls),
    "an https listen and tls: {cert, key} go together",
  )
  .prefault({});
