/** The keys of a run's state. Only `run` is read by every slice; the others are written once and read on demand. */

import * as restate from "@restatedev/restate-sdk";
import type { RunState } from "../src/engine/state.ts";
import { checkFormat } from "../src/protocol/format.ts";
import type { Letter } from "../src/protocol/letters.ts";
import { HISTORY_PAGE_ENTRIES, type HistoryEntry } from "../src/protocol/runs.ts";
import { type InputOf, OPEN_GATE_PREFIX } from "../src/protocol/services.ts";
import { CHUNK_BYTES } from "../src/protocol/stored.ts";

export type Watcher = InputOf<"Run", "watch">;

export interface Saved {
  format: number;
  run: RunState;
  /** The invocation of each call that is with `Effect`, by ticket. */
  effects: Record<string, string>;
  alarm?: { at: number; invocation: string };
  /** A `continue` is on its way. */
  continuing: boolean;
  watchers: Watcher[];
  observer?: Letter;
  historyPages: number;
  /** The pools that other runs were asking too when this one took its slots. */
  busyPools?: string[];
  /** The process that a run which is not durable belongs to. */
  process?: string | null;
}

export const RUN_KEY = "run";
export const CLOSED_GATE_PREFIX = "closed/";
export const chunkKey = (page: string, index: number): string => `page/${page}/${index}`;
export const historyKey = (page: number): string => `history/${page}`;
export const openGateKey = (id: string): string => OPEN_GATE_PREFIX + id;
export const closedGateKey = (id: string): string => CLOSED_GATE_PREFIX + id;

export function checked(saved: Saved | null): Saved | null {
  if (saved) checkFormat(saved);
  return saved;
}

export const readSaved = async (ctx: restate.ObjectSharedContext): Promise<Saved | null> =>
  checked(await ctx.get<Saved>(RUN_KEY));

export const writeText = (ctx: restate.ObjectContext, key: string, text: string): void =>
  ctx.set(key, Buffer.from(text), restate.serde.binary);

export function writePage(ctx: restate.ObjectContext, page: string, text: string): void {
  const bytes = Buffer.from(text);
  for (let start = 0; start < bytes.length; start += CHUNK_BYTES) {
    ctx.set(chunkKey(page, start / CHUNK_BYTES), bytes.subarray(start, start + CHUNK_BYTES), restate.serde.binary);
  }
}

export function writeHistory(ctx: restate.ObjectContext, saved: Saved, history: HistoryEntry[]): void {
  let entries: string[] = [];
  let length = 0;
  for (const [index, entry] of history.entries()) {
    const text = JSON.stringify(entry);
    entries.push(text);
    length += text.length;
    if (entries.length < HISTORY_PAGE_ENTRIES && length < CHUNK_BYTES && index < history.length - 1) continue;
    writeText(ctx, historyKey(saved.historyPages++), `[${entries}]`);
    entries = [];
    length = 0;
  }
}

export const expiryOf = ({ finishedAt, settings: { retentionMs } }: RunState): number | undefined =>
  finishedAt === null || retentionMs === undefined ? undefined : Math.ceil(finishedAt + retentionMs);

export const isAwaited = ({ pages }: Pick<Watcher, "pages">, { run, historyPages }: Saved): boolean =>
  run.finishedAt !== null || (pages !== null && historyPages > pages);
