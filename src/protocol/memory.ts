import { z } from "zod";
import type { Json } from "../values/json.ts";
import { oneLine } from "../values/shapes.ts";

export const MAX_KEY_LENGTH = 512;

export const keyText = oneLine.max(MAX_KEY_LENGTH);

/** A number is taken as its digits. Null is refused, or all the runs that lack a value would share one key. */
export const memoryKey = z.union([z.string(), z.number()]).transform(String).pipe(keyText);

/** When a key was last written, by which run, and how long after that it expires. */
export type MemoryMeta = { ts: number; ttl_ms: number | null; by: string };

export type Recalled = { found: true; key: string; value: Json; meta: MemoryMeta } | { found: false; key: string };
export type Taken = { found: boolean; value?: Json; remaining: number };
export type MemoryRefusal = { refusal: string };

/** How the engine reads a key for an expression. A driver journals the answer. */
export type MemoryReader = (key: string) => Promise<Recalled>;

type Search = { prefix: string; limit: number };

export interface MemoryServices {
  /** Keyed by the memory key. But for a refusal, each answer is the output of the step that asked. */
  Memory: {
    get(none: null): Recalled;
    set(write: { value: Json; ttlMs?: number; by: string }): { ok: true; key: string; meta: MemoryMeta };
    push(write: { value: Json; by: string }): { ok: true; key: string; length: number } | MemoryRefusal;
    take(write: { from: "front" | "back"; by: string }): Taken | MemoryRefusal;
    delete(none: null): { ok: true; key: string };
    expire(timer: { at: number }): null;
  };
  /** Keyed by shard. It hears of a key only when that is made or deleted, or its expiry moves. */
  MemoryIndex: {
    put(entry: { key: string; expiresAt?: number }): null;
    remove(entry: { key: string }): null;
    /** The first keys with this prefix, sorted. */
    scan(search: Search): string[];
  };
  MemoryListing: { list(search: Search): { keys: string[]; truncated: boolean } };
}
