import { z } from "zod";
import { MAX_DURATION_MS } from "./limits.ts";
import { shorten } from "./text.ts";

const UNIT_MS = { w: 604_800_000, d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const;
const shown = (value: unknown): string => shorten(JSON.stringify(value ?? null), 60);

function parseDurationMs(text: string): number | undefined {
  const [, count, unit = "s"] = /^(\d+) ?(ms|s|m|h|d|w)?$/.exec(text.trim()) ?? [];
  return count === undefined ? undefined : Number(count) * UNIT_MS[unit as keyof typeof UNIT_MS];
}

const notADuration = (value: unknown): string =>
  `${shown(value)} is not a duration: write one whole number and one unit, such as 500ms, 30s, 90m, 2h, 1d or 1w`;

const UNFIT = { error: ({ input }: { input: unknown }) => notADuration(input) };

/** A duration as people write it; gives milliseconds. */
export const duration = z
  .union([z.string(), z.number().nonnegative(UNFIT), z.strictObject({ ms: z.int(UNFIT).nonnegative(UNFIT) })], {
    error: ({ input }) => (input === undefined ? undefined : notADuration(input)),
  })
  .transform((value, context) => {
    const ms = typeof value === "string" ? parseDurationMs(value) : typeof value === "number" ? value * 1000 : value.ms;
    if (ms === undefined) context.addIssue(notADuration(value));
    else if (ms > MAX_DURATION_MS) context.addIssue(`${shown(value)} is longer than the limit of 100 years`);
    return Math.round(ms ?? 0);
  });

export const positiveDuration = duration.refine((ms) => ms > 0, {
  error: "must be longer than 0",
  when: ({ issues }) => issues.length === 0,
});

export type Rate = { burst: number; perMs: number };

/** `"<burst>/<per>"`, such as `20/1s` or `10/m`. */
export const rate = z.string().transform((text, context): Rate => {
  const [, burst, count, unit = ""] = /^(\d+) ?\/ ?(\d*) ?([a-z]*)$/.exec(text.trim()) ?? [];
  const perMs = count || unit ? parseDurationMs((count || "1") + (unit === "sec" ? "s" : unit)) : undefined;
  if (Number.isSafeInteger(Number(burst)) && Number(burst) > 0 && perMs && perMs <= MAX_DURATION_MS)
    return { burst: Number(burst), perMs };
  context.addIssue(`${shown(text)} is not a rate: write "<burst>/<per>", such as "20/1s" or "1/1d"`);
  return z.NEVER;
});

/** In the largest unit that divides it. */
export function formatDuration(ms: number): string {
  const [unit, size] = Object.entries(UNIT_MS).find(([, size]) => ms >= size && ms % size === 0) ?? ["ms", 1];
  return `${ms / size}${unit}`;
}
