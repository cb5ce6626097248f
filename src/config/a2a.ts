/** The `a2a:` key. */
import { z } from "zod";
import { listenAddress } from "./webhooks.ts";

export const a2a = z
  .strictObject({
    listen: listenAddress.optional(),
    tls: z.strictObject({ cert: z.string(), key: z.string() }).optional(),
    url: z.url({ protocol: /^https?$/, error: "it must be an http or https URL" }).optional(),
    introspection: z.strictObject({ enabled: z.boolean().default(true) }).prefault({}),
    push: z.strictObject({ allow_private: z.boolean().default(false) }).prefault({}),
  })
  .refine(
    ({ listen, tls }) => Boolean(listen?.secure) === Boolean(tls),
    "an https listen and tls: {cert, key} go together",
  )
  .prefault({});
