/** The steps and starts that listen to one resource or subscription, a key each. */
import { filled, letter, type Waiter } from "../../protocol/letters.ts";
import type { Listener, News } from "../../protocol/watches.ts";
import type { Json } from "../../values/json.ts";
import type { Context } from "../keeper.ts";

const PREFIX = "listener/";
const COUNT = "listeners";

export function tell(ctx: Context, { blank }: Listener, news: News): void {
  ctx.send(filled(blank, news as Json));
}

/** One that is known stays as it is. */
export async function addListener(ctx: Context, listener: Listener): Promise<void> {
  if (await ctx.get(PREFIX + listener.name)) return;
  ctx.set(PREFIX + listener.name, listener);
  ctx.set(COUNT, ((await ctx.get<number>(COUNT)) ?? 0) + 1);
}

/** True if it was the last. */
export async function removeListener(ctx: Context, name: string, expired?: Waiter): Promise<boolean> {
  if (expired) ctx.send(letter("Run", expired.run, "event", { type: "expired", ticket: expired.ticket }));
  if (!(await ctx.get(PREFIX + name))) return false;
  const left = ((await ctx.get<number>(COUNT)) ?? 1) - 1;
  ctx.clear(PREFIX + name);
  ctx.set(COUNT, left);
  return !left;
}

/** With `at`, only those who were listening then. */
export async function tellAll(ctx: Context, news: News, at?: number): Promise<void> {
  const names = (await ctx.names()).filter((name) => name.startsWith(PREFIX)).sort();
  for (const listener of (await ctx.getAll<Listener>(names)) as Listener[])
    if (at === undefined || (listener.since <= at && at <= (listener.deadlineAt ?? at))) tell(ctx, listener, news);
}
