/** Where webhooks are received, and where outsiders are told to send them. */
import type { PublicUrls } from "../protocol/webhooks.ts";
import type { Config } from "./schema.ts";

/** What the configuration says goes before where this process listens. */
export function publicUrlsOf({ gateway }: Config, listeners: Partial<PublicUrls>): PublicUrls | undefined {
  const url = (gateway.url ?? listeners.gateway)?.replace(/\/+$/, "");
  return url === undefined ? undefined : { gateway: url, webhooks: url };
}
