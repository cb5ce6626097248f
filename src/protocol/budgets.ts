/** Budgets for model calls. The deployment's ledger is a keeper's and a run's is in its state; the rules are the same. */
import { z } from "zod";
import { oneLine, oneOrMany, refused } from "../values/shapes.ts";

const LENGTH_MS = { second: 1000, minute: 60_000, hour: 3_600_000, day: 86_400_000, week: 604_800_000 };
/** The first Monday of the epoch. */
const WEEKS_START = 4 * LENGTH_MS.day;

const window = z
  .strictObject({
    per: z.enum(["second", "minute", "hour", "day", "week"]),
    tokens: z.int().min(1).optional(),
    requests: z.int().min(1).optional(),
    reset: z
      .string()
      .regex(/^([01]\d|2[0-3]):[0-5]\dZ?$/, { error: 'it must be a time of day in UTC, such as "06:00Z"' })
      .optional(),
  })
  .refine(({ tokens, requests }) => tokens || requests, "it needs tokens or requests")
  .refine(({ per, reset }) => !reset || per === "day" || per === "week", {
    path: ["reset"],
    error: "only a day or a week has one",
  });

export const budget = z
  .strictObject({
    windows: oneOrMany(window).default([]),
    on_exhausted: z.enum(["wait", "slow", "degrade", "refuse", "fail"]).default("wait"),
    degrade: z.strictObject({ model: oneLine }).optional(),
    slow: z.strictObject({ factor: z.number().gt(0).max(1) }).optional(),
    lifetime_tokens: z.int().min(0).optional(),
    lifetime_exhausted: refused("is not supported: a call past lifetime_tokens always fails its step"),
  })
  .refine(({ on_exhausted, degrade }) => on_exhausted !== "degrade" || degrade, {
    path: ["on_exhausted"],
    error: "degrade needs degrade: {model}",
  });

export type Budget = z.output<typeof budget>;
type Window = Budget["windows"][number];
type Use = { tokens: number; requests: number };

/** The use of each window's current period. */
export type Ledger = { lifetime: number; periods: Record<string, Use & { startsAt: number }> };

export type Allowance =
  | { type: "go"; model?: string }
  | { type: "wait"; until: number }
  | { type: "stop"; error: string; final: boolean; until?: number };

export type Admitted = Allowance & { at: number };

/** A call has ended. `reserved` tokens were counted for it `at` its admission. */
export type Spending = { tokens: number; reserved: number; at: number };

export const emptyLedger = (): Ledger => ({ lifetime: 0, periods: {} });

/** Windows that begin and end together share one. */
function periodOf({ periods }: Ledger, { per, reset = "00:00" }: Window, now: number): Use & { startsAt: number } {
  const time = reset.slice(0, 5);
  const origin = (per === "week" ? WEEKS_START : 0) + Date.parse(`1970-01-01T${time}Z`);
  const startsAt = now - ((now - origin) % LENGTH_MS[per]);
  const key = `${per} ${time}`;
  // A replica whose clock is behind must not bring an earlier period back.
  if (!periods[key] || periods[key].startsAt < startsAt) periods[key] = { startsAt, tokens: 0, requests: 0 };
  return periods[key];
}

const periodsOf = (ledger: Ledger, { windows }: Budget, now: number) =>
  new Set(windows.map((window) => periodOf(ledger, window, now)));

/** The share of the window that is used, by whichever of its limits is nearer. */
const shareOf = (used: Use, { tokens, requests }: Window): number =>
  Math.max(tokens ? used.tokens / tokens : 0, requests ? used.requests / requests : 0);

function allowanceOf(terms: Budget, ledger: Ledger, now: number, setting: string): Allowance {
  const { windows, on_exhausted, degrade, slow, lifetime_tokens } = terms;
  if (lifetime_tokens && ledger.lifetime >= lifetime_tokens)
    return { type: "stop", error: `budget exhausted: ${setting} allows ${lifetime_tokens} tokens in all`, final: true };
  const opening = windows.map((window) => {
    const period = periodOf(ledger, window, now);
    const share = shareOf(period, window);
    const elapsed = on_exhausted === "slow" ? Math.min(1, share / (slow?.factor ?? 0.5)) : Number(share >= 1);
    return { window, period, until: period.startsAt + Math.ceil(elapsed * LENGTH_MS[window.per]), isHeld: elapsed > 0 };
  });
  const [last] = opening.filter(({ until, isHeld }) => isHeld && until > now).sort((a, b) => b.until - a.until);
  if (!last) return { type: "go" };
  const { window, period, until } = last;
  if (on_exhausted === "wait" || on_exhausted === "slow") return { type: "wait", until };
  if (on_exhausted === "degrade") return { type: "go", model: degrade?.model };
  const unit = window.requests && period.requests >= window.requests ? "requests" : "tokens";
  const allowed = `${window[unit]} ${unit} per ${window.per}`;
  const error = `budget exhausted: ${setting} allows ${allowed}, and resets at ${new Date(until).toISOString()}`;
  return { type: "stop", error, final: on_exhausted === "refuse", until };
}

/** A call that may go is counted at once, by its prompt, so a crowd that comes together cannot all get through. */
export function admitCall(terms: Budget, ledger: Ledger, reserved: number, now: number, setting: string): Allowance {
  const allowance = allowanceOf(terms, ledger, now, setting);
  if (allowance.type !== "go") return allowance;
  ledger.lifetime += reserved;
  for (const period of periodsOf(ledger, terms, now)) {
    period.tokens += reserved;
    period.requests++;
  }
  return allowance;
}

export function chargeCall(terms: Budget, ledger: Ledger, { tokens, reserved, at }: Spending, now: number): void {
  ledger.lifetime += tokens - reserved;
  for (const period of periodsOf(ledger, terms, now))
    period.tokens = Math.max(0, period.tokens + tokens - (period.startsAt <= at ? reserved : 0));
}

export const BUDGET_KEY = "main";

export interface BudgetServices {
  /** Keyed by `BUDGET_KEY`. The terms are the catalog's, as they are now. */
  Budget: { admit(call: { reserved: number }): Admitted; charge(spending: Spending): null };
}
