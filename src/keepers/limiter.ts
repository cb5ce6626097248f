/**
 * Token buckets. A bucket is the time at which it will be full again: each token puts that off by its share of
 * the period, and is due one period before the time that it leaves.
 */
import { letter } from "../protocol/letters.ts";
import type { Reservation, Span } from "../protocol/limiters.ts";
import type { Rate } from "../values/duration.ts";
import { type Context, defineObject } from "./keeper.ts";

/** Past this many, the furthest gaps stay unused. */
const MAX_GAPS = 100;

/** `gaps` are refunded tokens that others were reserved behind, soonest first. */
type Bucket = { fullAt: number; gaps: Span[] };

const nameOf = ({ burst, perMs }: Rate): string => `${burst}/${perMs}`;

function draw({ fullAt, gaps }: Bucket, { burst, perMs }: Rate, now: number): Reservation & { rest: Bucket } {
  const shareMs = perMs / burst;
  // A gap whose time has passed would let a token through on top of those that are due now.
  const [gap, ...later] = gaps
    .map(([from, to]): Span => [Math.max(from, now + perMs - shareMs), to])
    .filter(([from, to]) => from + shareMs <= to);
  const from = gap?.[0] ?? Math.max(fullAt, now);
  const to = from + shareMs;
  const rest: Bucket = gap ? { fullAt, gaps: [[to, gap[1]], ...later] } : { fullAt: to, gaps: [] };
  const waitMs = Math.max(0, Math.round(to - perMs - now));
  return { dueAt: now + waitMs, waitMs, span: [from, to], rest };
}

function refill({ fullAt, gaps }: Bucket, span: Span): Bucket {
  const joined: Span[] = [];
  for (const [from, to] of [...gaps, span].sort(([a], [b]) => a - b)) {
    const last = joined.at(-1);
    if (last?.[1] === from) last[1] = to;
    else joined.push([from, to]);
  }
  const tail = joined.at(-1)?.[1] === fullAt ? joined.pop() : undefined;
  return { fullAt: tail?.[0] ?? fullAt, gaps: joined.slice(0, MAX_GAPS) };
}

/** A refund can bring `fullAt` forward by any amount, so a sweep looks again each period. */
function sweepLater(ctx: Context, rate: Rate, now: number): void {
  ctx.send(letter("Limiter", ctx.key, "sweep", rate), now + Math.max(rate.perMs, 60_000));
}

async function offer(ctx: Context, rate: Rate) {
  const bucket = await ctx.get<Bucket>(nameOf(rate));
  const now = await ctx.once(({ now }) => now);
  const { rest, ...reservation } = draw(bucket ?? { fullAt: now, gaps: [] }, rate, now);
  const accept = (): void => {
    ctx.set(nameOf(rate), rest);
    if (!bucket) sweepLater(ctx, rate, now);
  };
  return { reservation, accept };
}

export const limiter = defineObject(
  "Limiter",
  {
    async reserve(ctx, rate) {
      const { reservation, accept } = await offer(ctx, rate);
      accept();
      return reservation;
    },
    async take(ctx, rate) {
      const { reservation, accept } = await offer(ctx, rate);
      if (!reservation.waitMs) accept();
      return { retryAfterMs: reservation.waitMs };
    },
    async refund(ctx, { rate, span }) {
      const bucket = await ctx.get<Bucket>(nameOf(rate));
      if (bucket) ctx.set(nameOf(rate), refill(bucket, span));
      return null;
    },
    async sweep(ctx, rate) {
      const bucket = await ctx.get<Bucket>(nameOf(rate));
      const now = await ctx.once(({ now }) => now);
      if (bucket && bucket.fullAt > now) sweepLater(ctx, rate, now);
      else ctx.clear(nameOf(rate));
      return null;
    },
  },
  { small: true, exposed: true },
);
