import type { Json } from "../values/json.ts";

export type BreakerTerms = { failures: number; cooldownMs: number };

/** `until` is when the next probe may pass. */
export type Passage = { type: "closed" } | { type: "probe" } | { type: "open"; until: number };

/** It deletes all that its key holds, unless the key has been kept for longer since. */
type Expiring = { expire(expiry: { at: number }): null };

export interface PolicyServices {
  /** Keyed by workflow and step. `by` names an attempt. */
  Breaker: Expiring & {
    /** A probe that has not reported within `leaseMs` counts as lost. */
    admit(request: { by: string; leaseMs: number }): Passage;
    report(outcome: BreakerTerms & { by: string; ok: boolean }): null;
    /** The attempt has ended without an outcome. */
    withdraw(request: { by: string }): null;
  };
  /** Keyed by entry. */
  Cache: Expiring & {
    get(none: null): { entry: Json };
    put(request: { entry: Json; ttlMs: number }): null;
  };
}
