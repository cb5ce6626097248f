/** When to ask a server again after a failure, and when to tell those who listen. */
import { type CallResult, PATIENCE_MS } from "../../protocol/calls.ts";
import type { Context } from "../keeper.ts";

const FIRST_PAUSE_MS = 500;
const MAX_PAUSE_MS = 15_000;

export type Outage = { since: number; error: string };

interface Setback {
  outage: Outage;
  retryAt: number;
  /** Who hears of it: those whose watch is not in place yet, or all. */
  fails?: "new" | "all";
}

/** `what` is for the log, which has each new cause once. */
export function setbackOf(
  ctx: Context,
  what: string,
  { error, final, unsent }: Extract<CallResult, { type: "error" }>,
  before: Outage | undefined,
  now: number,
): Setback {
  if (error !== before?.error) ctx.log(final ? "error" : "warn", `cannot watch ${what}: ${error}`);
  const outage = { since: before?.since ?? now, error };
  const lastedMs = now - outage.since;
  const retryAt = now + Math.min(Math.max(FIRST_PAUSE_MS, lastedMs / 2), MAX_PAUSE_MS);
  if (unsent && lastedMs < PATIENCE_MS) return { outage, retryAt };
  return { outage, retryAt, fails: final ? "all" : "new" };
}
