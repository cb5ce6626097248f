/**
 * Which memory keys exist, for `memory.list`. Keys are spread over shards by their hash, so that no one shard is on
 * every run's path. A shard keeps its keys sorted, in pages, so a listing reads only the pages that it shows.
 */
import { letter } from "../../protocol/letters.ts";
import { sha256 } from "../../values/text.ts";
import { type Context, defineObject, defineStateless } from "../keeper.ts";

/** Part of the saved format: with another number, keys would be looked for in the wrong shard. */
const SHARDS = [..."01234567"];
const MAX_PAGE_KEYS = 256;
/** The least key that each page may hold, sorted. It also names the page. The first is "", and is left out. */
const BOUNDS = "bounds";

type Page = [key: string, expiresAt: number | null][];

export const shardOf = (key: string): string => String(Number.parseInt(sha256(key).charAt(0), 16) % SHARDS.length);

const pageKey = (bound: string): string => `page/${bound}`;
const readPage = async (ctx: Context, bound: string): Promise<Page> => (await ctx.get<Page>(pageKey(bound))) ?? [];

async function locate(ctx: Context, key: string): Promise<{ bounds: string[]; at: number; bound: string }> {
  const bounds = (await ctx.get<string[]>(BOUNDS)) ?? [];
  const at = bounds.findLastIndex((bound) => bound <= key);
  return { bounds, at, bound: bounds[at] ?? "" };
}

export const memoryIndex = defineObject("MemoryIndex", {
  async put(ctx, { key, expiresAt = null }) {
    const { bounds, at, bound } = await locate(ctx, key);
    const page = (await readPage(ctx, bound)).filter(([other]) => other !== key);
    page.splice(page.findLastIndex(([other]) => other < key) + 1, 0, [key, expiresAt]);
    const upper = page.length > MAX_PAGE_KEYS ? page.splice(MAX_PAGE_KEYS / 2) : [];
    if (upper[0]) {
      ctx.set(pageKey(upper[0][0]), upper);
      ctx.set(BOUNDS, bounds.toSpliced(at + 1, 0, upper[0][0]));
    }
    ctx.set(pageKey(bound), page);
    return null;
  },

  async remove(ctx, { key }) {
    const { bounds, bound } = await locate(ctx, key);
    const page = (await readPage(ctx, bound)).filter(([other]) => other !== key);
    const others = bounds.filter((other) => other !== bound);
    if (page.length) ctx.set(pageKey(bound), page);
    else {
      ctx.clear(pageKey(bound));
      if (others.length) ctx.set(BOUNDS, others);
      else ctx.clear(BOUNDS);
    }
    return null;
  },

  async scan(ctx, { prefix, limit }) {
    const { bounds, at, bound } = await locate(ctx, prefix);
    const now = await ctx.once(({ now }) => now);
    const keys: string[] = [];
    for (const next of [bound, ...bounds.slice(at + 1).filter((later) => later.startsWith(prefix))]) {
      for (const [key, expiresAt] of await readPage(ctx, next))
        if (key.startsWith(prefix) && (expiresAt === null || expiresAt > now)) keys.push(key);
      if (keys.length >= limit) break;
    }
    return keys.slice(0, limit);
  },
});

export const memoryListing = defineStateless("MemoryListing", {
  async list(ctx, { prefix, limit }) {
    const scans = SHARDS.map((shard) => letter("MemoryIndex", shard, "scan", { prefix, limit: limit + 1 }));
    const keys = (await ctx.callAll<string[]>(scans)).flat().sort();
    return { keys: keys.slice(0, limit), truncated: keys.length > limit };
  },
});
