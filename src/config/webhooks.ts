/** Where webhooks are received, and where outsiders are told to send them. */
import ipaddr from "ipaddr.js";
import { z } from "zod";
import type { Policy } from "../language/report.ts";
import type { PublicUrls } from "../protocol/webhooks.ts";
import type { Config } from "./schema.ts";

const ADDRESS = /^(?:(https?):\/\/)?(?:(\[[\da-f:.]+\]|[\w.-]*):)?(\d{1,5})\/?$/i;

/** A port, `host:port`, or a URL of the two. */
export const listenAddress = z.union([z.string(), z.int()]).transform((written, context) => {
  const [, scheme = "http", host, port] = ADDRESS.exec(String(written).trim()) ?? [];
  if (!(Number(port) <= 65_535)) context.addIssue("it must be a port, host:port or http://host:port");
  return { host: host?.replace(/[[\]]/g, "") || "127.0.0.1", port: Number(port), secure: /s/i.test(scheme) };
});

export const isLoopback = (host: string): boolean =>
  host.toLowerCase() === "localhost" || (ipaddr.isValid(host) && ipaddr.process(host).range() === "loopback");

export const webhookPolicyOf = (gateway: Config["gateway"], webhooks: Config["webhooks"]): Policy["webhooks"] => ({
  besideApi: !webhooks.listen,
  needsAuth: !webhooks.default_auth && !isLoopback((webhooks.listen ?? gateway).host),
});

/** What the configuration says goes before where this process listens. */
export function publicUrlsOf(config: Config, listeners: Partial<PublicUrls>): PublicUrls | undefined {
  const gateway = config.gateway.url ?? listeners.gateway;
  const webhooks = config.webhooks.url ?? (config.webhooks.listen ? listeners.webhooks : gateway);
  if (gateway === undefined || webhooks === undefined) return undefined;
  return { gateway: gateway.replace(/\/$/, ""), webhooks: webhooks.replace(/\/$/, "") };
}
