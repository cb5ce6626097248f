/** One key of the memory that all workflows share. Restate's queue for the key makes each operation atomic. */
import { letter } from "../../protocol/letters.ts";
import type { MemoryMeta, MemoryRefusal, MemoryServices } from "../../protocol/memory.ts";
import type { OutputOf } from "../../protocol/services.ts";
import { type Json, typeName } from "../../values/json.ts";
import { inMib, MAX_MEMORY_BYTES } from "../../values/limits.ts";
import { type Context, defineObject } from "../keeper.ts";
import { shardOf } from "./memory-index.ts";
import { bytesInList, clearList, emptyList, extendList, type PagedList, readList, takeFromList } from "./pages.ts";

const ENTRY = "entry";

type Entry = {
  meta: Omit<MemoryMeta, "ttl_ms">;
  expiry?: { at: number; timer: string };
} & ({ list: PagedList } | { value: Json });

type Reply<Handler extends keyof MemoryServices["Memory"]> = Promise<OutputOf<"Memory", Handler>>;

const metaOf = ({ meta: { ts, by }, expiry }: Entry): MemoryMeta => ({
  ts,
  ttl_ms: expiry ? expiry.at - ts : null,
  by,
});

async function erase(ctx: Context): Promise<void> {
  ctx.clearAll();
  await ctx.call("MemoryIndex", shardOf(ctx.key), "remove", { key: ctx.key });
}

/** The timer may be late, so each reader looks at the clock. */
async function open(ctx: Context): Promise<{ entry: Entry | null; now: number }> {
  const entry = await ctx.get<Entry>(ENTRY);
  const now = await ctx.once(({ now }) => now);
  if (!entry?.expiry || entry.expiry.at > now) return { entry, now };
  await erase(ctx);
  return { entry: null, now };
}

const index = (ctx: Context, expiresAt?: number): Promise<null> =>
  ctx.call("MemoryIndex", shardOf(ctx.key), "put", { key: ctx.key, expiresAt });

const notAList = (key: string, value: Json): MemoryRefusal => ({
  refusal: `memory key "${key}" holds ${typeName(value)}, not a list`,
});

export const memory = defineObject(
  "Memory",
  {
    async get(ctx): Reply<"get"> {
      const { entry } = await open(ctx);
      if (!entry) return { found: false, key: ctx.key };
      const value = "list" in entry ? await readList(ctx, entry.list) : entry.value;
      return { found: true, key: ctx.key, value, meta: metaOf(entry) };
    },

    async set(ctx, { value, ttlMs, by }): Reply<"set"> {
      const { entry: old, now } = await open(ctx);
      if (old?.expiry) ctx.cancel(old.expiry.timer);
      if (old && "list" in old) clearList(ctx, old.list);
      const list = emptyList();
      if (Array.isArray(value)) await extendList(ctx, list, value);
      const entry: Entry = { meta: { ts: now, by }, ...(Array.isArray(value) ? { list } : { value }) };
      if (ttlMs !== undefined) {
        const at = now + ttlMs;
        entry.expiry = { at, timer: await ctx.send(letter("Memory", ctx.key, "expire", { at }), at).id() };
      }
      ctx.set(ENTRY, entry);
      if (!old || old.expiry || entry.expiry) await index(ctx, entry.expiry?.at);
      return { ok: true, key: ctx.key, meta: metaOf(entry) };
    },

    async push(ctx, { value, by }): Reply<"push"> {
      const { entry, now } = await open(ctx);
      if (entry && "value" in entry) return notAList(ctx.key, entry.value);
      const list = entry?.list ?? emptyList();
      if (list.bytes + bytesInList(value) > MAX_MEMORY_BYTES) {
        const limit = `the limit of ${inMib(MAX_MEMORY_BYTES)}`;
        return { refusal: `memory key "${ctx.key}" is full: its ${list.length} values and this one are over ${limit}` };
      }
      await extendList(ctx, list, [value]);
      ctx.set(ENTRY, { ...entry, list, meta: { ts: now, by } });
      if (!entry) await index(ctx);
      return { ok: true, key: ctx.key, length: list.length };
    },

    async take(ctx, { from, by }): Reply<"take"> {
      const { entry, now } = await open(ctx);
      if (entry && "value" in entry) return notAList(ctx.key, entry.value);
      if (!entry?.list.length) return { found: false, remaining: 0 };
      const value = await takeFromList(ctx, entry.list, from);
      ctx.set(ENTRY, { ...entry, meta: { ts: now, by } });
      return { found: true, value, remaining: entry.list.length };
    },

    async delete(ctx): Reply<"delete"> {
      const entry = await ctx.get<Entry>(ENTRY);
      if (entry?.expiry) ctx.cancel(entry.expiry.timer);
      if (entry) await erase(ctx);
      return { ok: true, key: ctx.key };
    },

    async expire(ctx, { at }) {
      if ((await ctx.get<Entry>(ENTRY))?.expiry?.at === at) await erase(ctx);
      return null;
    },
  },
  // A run that is not durable reads it from outside the journal.
  { exposed: true, reads: ["get"] },
);
