/** The one timer of a trigger. A tick that was cancelled too late names another time, and so is ignored. */
import { letter } from "../../protocol/letters.ts";
import type { Context } from "../keeper.ts";

export type Timer = { at: number; id: string };

/** Makes `at` the time of the only timer, or leaves none. */
export async function moveTimer(
  ctx: Context,
  service: "Schedule" | "Loop" | "StreamReader" | "Subscriber",
  timer: Timer | undefined,
  at: number | undefined,
  now: number,
): Promise<Timer | undefined> {
  if (timer?.at === at) return timer;
  if (timer) ctx.cancel(timer.id);
  if (at === undefined) return undefined;
  return { at, id: await ctx.sendExactly(letter(service, ctx.key, "tick", { at }), at, now).id() };
}
