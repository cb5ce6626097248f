/** The live runs of one definition, kept only if its `unload` can cancel them. */
import type { CatalogEntry } from "../protocol/catalog.ts";
import { type Letter, letter } from "../protocol/letters.ts";
import { formatDuration } from "../values/duration.ts";
import { type Context, defineObject } from "./keeper.ts";

/** Set while the definition is in the catalog. So a retired one that has no runs has no state. */
const LOADED = "loaded";
const COUNT = "count";
const DEADLINE = "deadline";
const RUN_PREFIX = "run/";
const CANCELS_AT_ONCE = 1000;

type Deadline = { at: number; timer: string };

async function clearDeadline(ctx: Context): Promise<void> {
  const deadline = await ctx.get<Deadline>(DEADLINE);
  if (!deadline) return;
  ctx.cancel(deadline.timer);
  ctx.clear(DEADLINE);
}

/** Gives the runs their time, unless they have been given it. */
async function setDeadline(ctx: Context): Promise<void> {
  if (await ctx.get(DEADLINE)) return;
  const { cancelAfterMs = 0 } = await ctx.definition(ctx.key);
  const now = await ctx.once(({ now }) => now);
  const at = now + cancelAfterMs;
  ctx.set(DEADLINE, { at, timer: await ctx.sendExactly(letter("Roster", ctx.key, "expire", { at }), at, now).id() });
}

async function count(ctx: Context, change: number): Promise<number> {
  const total = ((await ctx.get<number>(COUNT)) ?? 0) + change;
  if (total) ctx.set(COUNT, total);
  else ctx.clear(COUNT);
  return total;
}

/** Calls the rosters of the definitions that `entries` has and `others` lacks. */
export async function tellRosters(
  ctx: Context,
  handler: "load" | "unload",
  entries: CatalogEntry[],
  others: CatalogEntry[],
): Promise<void> {
  const shared = new Set(others.map(({ hash }) => hash));
  const letters: Letter[] = [];
  for (const { hash } of entries) {
    if (!shared.has(hash) && (await ctx.definition(hash)).cancelAfterMs !== undefined)
      letters.push(letter("Roster", hash, handler, null));
  }
  await ctx.callAll(letters);
}

export const roster = defineObject("Roster", {
  async load(ctx) {
    ctx.set(LOADED, true);
    await clearDeadline(ctx);
    return null;
  },

  async unload(ctx) {
    ctx.clear(LOADED);
    if (await ctx.get(COUNT)) await setDeadline(ctx);
    return null;
  },

  async join(ctx, { run }) {
    ctx.set(RUN_PREFIX + run, true);
    await count(ctx, 1);
    // It began just as its definition was retired.
    if (!(await ctx.get(LOADED))) await setDeadline(ctx);
    return null;
  },

  async leave(ctx, { run }) {
    if (!(await ctx.get(RUN_PREFIX + run))) return null;
    ctx.clear(RUN_PREFIX + run);
    if (!(await count(ctx, -1))) await clearDeadline(ctx);
    return null;
  },

  async expire(ctx, { at }) {
    if ((await ctx.get<Deadline>(DEADLINE))?.at !== at) return null;
    const { name, cancelAfterMs } = await ctx.definition(ctx.key);
    const rule = cancelAfterMs
      ? `unload.timeout of ${formatDuration(cancelAfterMs)} passed`
      : "unload.policy is cancel";
    const reason = `workflow "${name}" was changed or removed, and its ${rule}`;
    const names = (await ctx.names()).filter((name) => name.startsWith(RUN_PREFIX)).slice(0, CANCELS_AT_ONCE);
    for (const name of names) {
      ctx.send(letter("Run", name.slice(RUN_PREFIX.length), "event", { type: "cancel", by: null, reason }));
      ctx.clear(name);
    }
    if (await count(ctx, -names.length)) ctx.send(letter("Roster", ctx.key, "expire", { at }));
    else ctx.clear(DEADLINE);
    return null;
  },
});
