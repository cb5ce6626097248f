/**
 * The intake of a `correlate` start. Its open sets are a linked list, oldest first, so that opening, completing
 * and expiring one cost the same however many there are. Windows go by the events' times, not by when they are read.
 */
import type { Correlating } from "../../kinds/streams/starts.ts";
import { correlation as correlationField, patternsFor, type StreamEvent } from "../../protocol/streams.ts";
import type { Context } from "../keeper.ts";
import type { Intake, Outlet } from "./intake.ts";

const LIST = "sets";
const MAX_EXPIRED_AT_ONCE = 100;

type List = { count: number; oldest?: string; newest?: string };
/** `filled` has the entries of `on` that an event has come for. */
type OpenSet = { correlation: string; openedAt: number; filled: string[]; older?: string; newer?: string };

const setKey = (correlation: string): string => `set/${correlation}`;
const eventKey = (correlation: string, pattern: string): string => `event/${JSON.stringify([correlation, pattern])}`;

export async function correlating(ctx: Context, terms: Correlating, outlet: Outlet): Promise<Intake> {
  const { on, window: windowMs, by, on_incomplete, max_pending } = terms;
  const list = (await ctx.get<List>(LIST)) ?? { count: 0 };

  const read = async (correlation: string | undefined): Promise<OpenSet | null> =>
    correlation === undefined ? null : ctx.get<OpenSet>(setKey(correlation));

  async function relink(correlation: string, links: Pick<OpenSet, "older" | "newer">): Promise<void> {
    ctx.set(setKey(correlation), { ...(await read(correlation)), ...links });
  }

  async function open(correlation: string, openedAt: number): Promise<OpenSet> {
    const older = list.newest;
    if (older !== undefined) await relink(older, { newer: correlation });
    Object.assign(list, { count: list.count + 1, oldest: list.oldest ?? correlation, newest: correlation });
    return { correlation, openedAt, filled: [], older };
  }

  async function conclude({ correlation, filled, older, newer }: OpenSet): Promise<void> {
    const missing = on.filter((pattern) => !filled.includes(pattern));
    const arrived = on.filter((pattern) => filled.includes(pattern));
    if (!missing.length || on_incomplete === "fire_partial") {
      const events = await ctx.getAll<StreamEvent>(arrived.map((pattern) => eventKey(correlation, pattern)));
      await outlet.fire({ events, correlation, complete: !missing.length, missing });
    }
    for (const pattern of filled) ctx.clear(eventKey(correlation, pattern));
    ctx.clear(setKey(correlation));
    list.count--;
    if (older === undefined) list.oldest = newer;
    else await relink(older, { newer });
    if (newer === undefined) list.newest = older;
    else await relink(newer, { older });
  }

  /** Gives the time at which the oldest set that is left expires. */
  async function expire(until: number, most: number): Promise<number | undefined> {
    for (let count = 0; ; count++) {
      const oldest = await read(list.oldest);
      if (!oldest) return undefined;
      if (oldest.openedAt + windowMs > until || count === most) return oldest.openedAt + windowMs;
      await conclude(oldest);
    }
  }

  async function add(event: StreamEvent): Promise<void> {
    const { data: correlation } = correlationField.safeParse(by ? by(event) : event.correlation);
    if (!correlation) return outlet.warn(`passed over event ${event.seq}, which has nothing to correlate it by`);
    await expire(event.ts - 1, MAX_EXPIRED_AT_ONCE);
    let set = await read(correlation);
    if (set && set.openedAt + windowMs < event.ts) {
      await conclude(set);
      set = null;
    }
    if (!set && list.count >= max_pending)
      return outlet.warn(`passed over event ${event.seq}: it has its max_pending of ${max_pending} open sets`);
    const pattern = patternsFor(event.subject).find((one) => on.includes(one) && !set?.filled.includes(one));
    if (pattern === undefined) return;
    set ??= await open(correlation, event.ts);
    const { filled } = set;
    filled.push(pattern);
    ctx.set(eventKey(correlation, pattern), event);
    if (on.every((one) => filled.includes(one))) await conclude(set);
    else ctx.set(setKey(correlation), set);
  }

  return {
    room: () => Number.POSITIVE_INFINITY,
    add,
    async close(caughtUp) {
      // What the stream still has may complete a set in time.
      const dueAt = await expire(outlet.now, caughtUp ? MAX_EXPIRED_AT_ONCE : 0);
      if (list.count) ctx.set(LIST, list);
      else ctx.clear(LIST);
      return dueAt;
    },
  };
}
