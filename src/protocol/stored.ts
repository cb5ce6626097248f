import type { Json } from "../values/json.ts";
import { MIB } from "../values/limits.ts";

/** A value in a run's state: small ones in place, the others in a page that is named by its content. */
export type Stored = { value: Json } | { page: string; size: number };

/** A list that only grows. Adding to it costs the same however long it is. */
export interface Log {
  length: number;
  bytes: number;
  pages: [page: string, firstIndex: number][];
  tail: Json[];
  tailBytes: number;
}

export type PageReader = (page: string) => Promise<Json>;

/** Restate retries an oversized message for ever, so a page is kept in chunks. The last one is shorter. */
export const CHUNK_BYTES = 4 * MIB;
