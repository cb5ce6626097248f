import { z } from "zod";
import { duration } from "../values/duration.ts";
import { MAX_DURATION_MS, MAX_RETRIES } from "../values/limits.ts";

const MAX_DOUBLINGS = 10;

export interface RetryPolicy {
  maxAttempts: number;
  initialMs: number;
  factor: number;
  maxDelayMs: number;
  jitter: number;
  maxDurationMs?: number;
  /** The step's `timeout` bounds all attempts together. */
  sharesTimeout: boolean;
}

const counted = { max: z.int().min(0).optional(), backoff: duration.optional() };
const timed = {
  initial_delay: duration.optional(),
  factor: z.number().min(1).optional(),
  max_delay: duration.optional(),
  max_attempts: z.int().min(1).optional(),
  max_duration: duration.optional(),
};

export const retry = z.strictObject({ ...counted, ...timed }).transform((written, context): RetryPolicy => {
  const [count, time] = [counted, timed].map((form) => Object.keys(form).find((key) => key in written));
  if (count && time) context.addIssue(`${count} and ${time} belong to different forms; use one of them`);
  if (count) {
    const { max = 0, backoff = 0 } = written;
    const maxAttempts = 1 + Math.min(max, MAX_RETRIES);
    return {
      maxAttempts,
      initialMs: backoff,
      factor: 2,
      maxDelayMs: backoff * 2 ** MAX_DOUBLINGS,
      jitter: 0.2,
      sharesTimeout: false,
    };
  }
  return {
    maxAttempts: written.max_attempts ?? 10,
    initialMs: written.initial_delay ?? 1000,
    factor: written.factor ?? 2,
    maxDelayMs: written.max_delay ?? 300_000,
    jitter: 0,
    maxDurationMs: written.max_duration,
    sharesTimeout: true,
  };
});

/** The wait after attempt number `attempt` has failed. `random` is in [0, 1). */
export function retryDelayMs(
  { initialMs, factor, maxDelayMs, jitter }: RetryPolicy,
  attempt: number,
  random: number,
): number {
  const delayMs = initialMs && Math.min(initialMs * factor ** (attempt - 1), maxDelayMs);
  return Math.min(Math.round(delayMs * (1 + jitter * (2 * random - 1))), MAX_DURATION_MS);
}
