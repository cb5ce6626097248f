/** A webhook start's `parallelism`: its live runs, and the pending ones that queue behind them in order. */

import { blank, letter } from "../../protocol/letters.ts";
import type { Room } from "../../protocol/webhooks.ts";
import { MAX_QUEUED_RUNS } from "../../values/limits.ts";
import { type Context, defineObject } from "../keeper.ts";

const HEAD = "head";

/** The queue's places go from `first` to before `next`. A cancelled run leaves its place empty. */
type Head = { limit: number; live: number; queued: number; first: number; next: number };
type Standing = "live" | number;

const standingKey = (run: string): string => `run/${run}`;
const placeKey = (place: number): string => `place/${place}`;

async function readHead(ctx: Context, limit?: number): Promise<Head> {
  const head = (await ctx.get<Head>(HEAD)) ?? { limit: 0, live: 0, queued: 0, first: 0, next: 0 };
  return { ...head, limit: limit ?? head.limit };
}

function seat(ctx: Context, head: Head, run: string): void {
  ctx.set(standingKey(run), "live" satisfies Standing);
  head.live++;
}

async function admitAndSave(ctx: Context, head: Head): Promise<void> {
  for (; head.queued && head.live < head.limit; head.first++) {
    const run = await ctx.get<string>(placeKey(head.first));
    if (!run) continue;
    ctx.clear(placeKey(head.first));
    head.queued--;
    seat(ctx, head, run);
    ctx.send(letter("Run", run, "event", { type: "admit" }));
  }
  if (head.live) ctx.set(HEAD, head);
  else ctx.clear(HEAD);
}

export const slots = defineObject("Slots", {
  async take(ctx, { run, limit, queues }): Promise<Room> {
    const head = await readHead(ctx, limit);
    const isFree = head.live < limit && !head.queued;
    if (isFree) seat(ctx, head, run);
    await admitAndSave(ctx, head);
    if (isFree) return { type: "taken" };
    if (!queues) return { type: "busy" };
    if (head.queued < MAX_QUEUED_RUNS) return { type: "queue" };
    return { type: "full", message: `this webhook's queue is full: ${MAX_QUEUED_RUNS} runs wait for a slot` };
  },
  async follow(ctx, { run, limit, pending }) {
    if (pending) {
      const head = await readHead(ctx, limit);
      ctx.set(standingKey(run), head.next satisfies Standing);
      ctx.set(placeKey(head.next++), run);
      head.queued++;
      await admitAndSave(ctx, head);
    }
    const release = blank("Slots", ctx.key, "release", { run });
    ctx.send(letter("Run", run, "event", { type: "subscribe", name: "slots", blank: release }));
    return null;
  },
  async release(ctx, { run }) {
    const standing = await ctx.get<Standing>(standingKey(run));
    if (standing === null) return null;
    const head = await readHead(ctx);
    ctx.clear(standingKey(run));
    if (standing !== "live") ctx.clear(placeKey(standing));
    head[standing === "live" ? "live" : "queued"]--;
    await admitAndSave(ctx, head);
    return null;
  },
});
