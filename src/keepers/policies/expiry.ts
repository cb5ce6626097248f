/** A key that deletes itself. It has one timer, however often it is kept for longer. */
import { letter } from "../../protocol/letters.ts";
import type { Context } from "../keeper.ts";

const EXPIRY = "expiry";

type Expiry = { at: number; timer: string };

export const expiryOf = (ctx: Context): Promise<Expiry | null> => ctx.get<Expiry>(EXPIRY);

export async function forget(ctx: Context): Promise<void> {
  const expiry = await expiryOf(ctx);
  if (expiry) ctx.cancel(expiry.timer);
  ctx.clearAll();
}

export async function keepUntil(ctx: Context, service: "Breaker" | "Cache", at: number): Promise<void> {
  const earlier = await expiryOf(ctx);
  if (earlier) ctx.cancel(earlier.timer);
  ctx.set(EXPIRY, { at, timer: await ctx.send(letter(service, ctx.key, "expire", { at }), at).id() });
}

export async function expire(ctx: Context, { at }: { at: number }): Promise<null> {
  if ((await expiryOf(ctx))?.at === at) ctx.clearAll();
  return null;
}
