import { letter } from "../../protocol/letters.ts";
import type { Listener, Signal } from "../../protocol/signals.ts";
import { MIB } from "../../values/limits.ts";
import type { SharedContext } from "../keeper.ts";

const BATCH = { calls: 200, bytes: 4 * MIB };

/** Offers the signal to each wait's promise, and gives the waits that had no verdict yet. */
export async function wake(ctx: SharedContext, armed: Listener[], value: Signal): Promise<Listener[]> {
  if (!armed.length) return [];
  // After an outage, a late signal can be here before the run's own alarm.
  const now = await ctx.once(({ now }) => now);
  const listeners = armed.filter(({ deadlineAt = now }) => now <= deadlineAt);
  const size = Math.min(BATCH.calls, Math.ceil(BATCH.bytes / JSON.stringify(value).length));
  const won: boolean[] = [];
  for (let start = 0; start < listeners.length; start += size) {
    const decisions = listeners
      .slice(start, start + size)
      .map(({ id, waiter }) => letter("Wait", id, "decide", { waiter, verdict: { type: "heard", value } }));
    won.push(...(await ctx.callAll<boolean>(decisions)));
  }
  return listeners.filter((_, index) => won[index]);
}
