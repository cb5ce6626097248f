/**
 * Takes in one webhook delivery. Those of one event share a key, so they are taken one at a time, and the run or
 * the stream's event is the record of the first. What is turned away leaves nothing, and may come again.
 */
import { letter } from "../../protocol/letters.ts";
import { signalLetter } from "../../protocol/signals.ts";
import type { Intake, Taken } from "../../protocol/webhooks.ts";
import { type Context, defineObject } from "../keeper.ts";

async function carryOut(ctx: Context, { webhook, work, slots }: Intake): Promise<Taken> {
  if ("stream" in work) return ctx.call("Stream", work.stream, "append", work.event);
  const room = slots && (await ctx.call("Slots", webhook, "take", { run: ctx.key, ...slots }));
  if (room && room.type !== "taken" && room.type !== "queue") return room;
  const waitsFor = room?.type === "queue" ? `a slot of its webhook's parallelism of ${slots?.limit}` : undefined;
  // No slice calls an intake, so it may wait for the run, which then exists when the sender learns its id.
  const run = await ctx.call("Run", ctx.key, "start", { ...work.run, waitsFor });
  if (slots)
    ctx.send(letter("Slots", webhook, "follow", { run: ctx.key, limit: slots.limit, pending: room?.type === "queue" }));
  return { type: "started", run };
}

export const intake = defineObject(
  "Intake",
  {
    async take(ctx, intake): Promise<Taken> {
      const { webhook, work, repeatable, rate, signal } = intake;
      if (repeatable && "run" in work && (await ctx.call("Run", ctx.key, "summary", null)))
        return { type: "duplicate" };
      const { retryAfterMs = 0 } = rate ? await ctx.call("Limiter", `webhook/${webhook}`, "take", rate) : {};
      if (retryAfterMs) return { type: "limited", retryAfterMs };
      const taken = await carryOut(ctx, intake);
      const isMade = taken.type === "started" ? !("turnedAway" in taken.run) : taken.type === "appended";
      if (signal && isMade) ctx.send(signalLetter(signal));
      return taken;
    },
  },
  { small: true, exposed: true },
);
