/** The intake of a `stream` start. It holds a batch that is not full, or the one event that waits for its token. */
import type { Consuming } from "../../kinds/streams/starts.ts";
import type { StreamEvent } from "../../protocol/streams.ts";
import type { Rate } from "../../values/duration.ts";
import { fingerprint } from "../../values/json.ts";
import { MAX_BATCH_BYTES } from "../../values/limits.ts";
import type { Context } from "../keeper.ts";
import type { Intake, Outlet } from "./intake.ts";

const HELD = "held";

interface Held {
  /** Oldest first, and never more than a batch. Each event has a key of its own. */
  events: [seq: number, bytes: number][];
  /** When the oldest was appended. */
  since: number;
  token?: { rate: Rate; dueAt: number };
}

const eventKey = (seq: number): string => `event/${seq}`;

export async function consuming(ctx: Context, { batch, rate }: Consuming, outlet: Outlet): Promise<Intake> {
  const held = (await ctx.get<Held>(HELD)) ?? { events: [], since: 0 };
  /** An event that is fired at once is never stored. */
  const fresh = new Map<number, StreamEvent>();
  const windowEnd = (): number | undefined => batch?.window && held.since + batch.window;

  async function release(count: number): Promise<StreamEvent[]> {
    const seqs = held.events.splice(0, count).map(([seq]) => seq);
    const storedKeys = seqs.filter((seq) => !fresh.has(seq)).map(eventKey);
    const stored = (await ctx.getAll(storedKeys)) as StreamEvent[];
    for (const key of storedKeys) ctx.clear(key);
    const events = [...stored, ...seqs.flatMap((seq) => fresh.get(seq) ?? [])];
    for (const seq of seqs) fresh.delete(seq);
    return events;
  }

  async function fireBatch(size: number, full: boolean): Promise<void> {
    const events = await release(size);
    await outlet.fire({ events, count: events.length, full });
  }

  async function hasToken(): Promise<boolean> {
    if (!rate) return true;
    if (!held.token || fingerprint(held.token.rate) !== fingerprint(rate)) {
      held.token = { rate, dueAt: (await ctx.call("Limiter", `stream/${ctx.key}`, "reserve", rate)).dueAt };
      // The limiter's clock has moved on since this handler read its own.
      outlet.now = Math.max(outlet.now, await ctx.once(({ now }) => now));
    }
    return held.token.dueAt <= outlet.now;
  }

  /** More than one is ready only after the definition has changed. */
  async function fireReady(): Promise<void> {
    const heldBytes = (): number => held.events.reduce((sum, [, bytes]) => sum + bytes, 0);
    while (batch && (held.events.length >= batch.size || heldBytes() >= MAX_BATCH_BYTES))
      await fireBatch(batch.size, true);
    while (!batch && held.events.length && (await hasToken())) {
      delete held.token;
      for (const event of await release(1)) await outlet.fire(event, event.id);
    }
  }

  await fireReady();
  return {
    room: () => (rate ? Number(!held.events.length) : Number.POSITIVE_INFINITY),
    async add(event) {
      if (!held.events.length) held.since = event.ts;
      held.events.push([event.seq, Buffer.byteLength(JSON.stringify(event))]);
      fresh.set(event.seq, event);
      await fireReady();
    },
    async close(caughtUp) {
      // A backlog fills batches, however long ago its events came.
      if (batch && caughtUp && held.events.length && (windowEnd() ?? Number.POSITIVE_INFINITY) <= outlet.now)
        await fireBatch(batch.size, false);
      for (const [seq, event] of fresh) ctx.set(eventKey(seq), event);
      if (!held.events.length) return void ctx.clear(HELD);
      ctx.set(HELD, held);
      return batch ? windowEnd() : held.token?.dueAt;
    },
  };
}
