/** Limits the wrong tokens that one address may try. Each gateway counts for itself. */
import ipaddr from "ipaddr.js";
import { LRUCache } from "lru-cache";
import { Throttled } from "../refusal.ts";

export const MAX_FAILURES = 20;
export const WINDOW_MS = 60_000;
const MAX_ADDRESSES = 10_000;

/** Some proxies add the client's port. Whoever has one IPv6 address has its whole /64. */
function networkOf(address: string): string {
  const host = address.replace(/^\[(.*)\](?::\d+)?$|^([\d.]+):\d+$/, "$1$2");
  if (!ipaddr.isValid(host)) return "unknown";
  const parsed = ipaddr.process(host);
  return parsed
    .toByteArray()
    .slice(0, parsed.kind() === "ipv6" ? 8 : 4)
    .join(".");
}

export class Failures {
  readonly #windows = new LRUCache<string, { endsAt: number; tried: Set<string> }>({ max: MAX_ADDRESSES });

  /** Throws while the address has no tries left. */
  check(address: string, now = Date.now()): void {
    const window = this.#windows.size ? this.#windows.get(networkOf(address)) : undefined;
    if (!window || window.endsAt <= now || window.tried.size < MAX_FAILURES) return;
    const seconds = Math.ceil((window.endsAt - now) / 1000);
    throw new Throttled(`too many wrong tokens came from this address; try again in ${seconds} s`, seconds);
  }

  /** A client that repeats one stale token is not guessing, so each counts once. */
  count(address: string, tokenHash: string, now = Date.now()): void {
    const network = networkOf(address);
    const window = this.#windows.get(network);
    if (window && window.endsAt > now) window.tried.add(tokenHash);
    else this.#windows.set(network, { endsAt: now + WINDOW_MS, tried: new Set([tokenHash]) });
  }
}
