import type { Rate } from "../values/duration.ts";

/** The stretch of a bucket's time that one token takes up. */
export type Span = [from: number, to: number];

/** `waitMs` is by the keeper's clock, and 0 if the token was there. */
export type Reservation = { dueAt: number; waitMs: number; span: Span };

export interface LimiterServices {
  /** Keyed by whatever shares a bucket. A bucket starts full, and each rate has one of its own. */
  Limiter: {
    /** Takes a token, be it one that is still to come. */
    reserve(rate: Rate): Reservation;
    /** Takes a token only if one is there. `retryAfterMs` is 0 if it did. */
    take(rate: Rate): { retryAfterMs: number };
    /** Gives back a reserved token that will not be used. */
    refund(token: { rate: Rate; span: Span }): null;
    /** Forgets a bucket once it is full again. */
    sweep(rate: Rate): null;
  };
}
