/** A stream's events, a key each, and the retention that drops them. Only the oldest is ever dropped. */
import { letter } from "../../protocol/letters.ts";
import type { NewEvent, Retention, StreamEvent } from "../../protocol/streams.ts";
import type { Json } from "../../values/json.ts";
import type { Context } from "../keeper.ts";

const HEAD = "head";
const MAX_DROPS = 500;
/** Or a busy stream would sweep once for each event. */
const SWEEP_GRAIN_MS = 1000;

export interface Reader {
  key: string;
  workflow: string;
  patterns: string[];
  /** The `seq` of the first event that it has not read. */
  offset: number;
  /** One that is `asleep` has read everything. One that is `disarmed` holds nothing back. */
  state: "reading" | "asleep" | "disarmed";
}

export interface Head {
  declared: boolean;
  retention: Retention;
  /** The events that are kept have a `seq` from `first`, and below `next`. */
  first: number;
  next: number;
  lastTs: number;
  readers: Reader[];
  /** The id of the letter that will sweep. */
  sweep?: string;
}

/** All of an event but its data, so that passing over it costs little. */
export type Stub = Omit<NewEvent, "data"> & { seq: number; ts: number; bytes: number };

export const readHead = (ctx: Context): Promise<Head | null> => ctx.get<Head>(HEAD);
export const writeHead = (ctx: Context, head: Head): void => ctx.set(HEAD, head);

export const readStubs = (ctx: Context, from: number, count: number): Promise<Stub[]> =>
  ctx.getAll(Array.from({ length: count }, (_, index) => `stub/${from + index}`)) as Promise<Stub[]>;

export const findById = (ctx: Context, id: string): Promise<Pick<Stub, "seq" | "ts"> | null> => ctx.get(`id/${id}`);

export function eventOf(stream: string, { id, seq, subject, correlation, ts }: Stub, data: Json): StreamEvent {
  return { id, seq, stream, subject, data, correlation, ts };
}

export async function readEvents(ctx: Context, stubs: Stub[]): Promise<StreamEvent[]> {
  const data = await ctx.getAll<Json>(stubs.map(({ seq }) => `data/${seq}`));
  return stubs.map((stub, index) => eventOf(ctx.key, stub, data[index] ?? null));
}

export function writeEvent(ctx: Context, stub: Stub, data: Json): void {
  const { id, seq, ts } = stub;
  ctx.set(`stub/${seq}`, stub);
  ctx.set(`data/${seq}`, data);
  ctx.set(`id/${id}`, { seq, ts });
}

/** An armed reader that has yet to read the oldest event. */
export const holderOf = ({ readers, first }: Head): Reader | undefined =>
  readers.find(({ state, offset }) => state !== "disarmed" && offset <= first);

export function dropOldest(ctx: Context, head: Head, { id, seq }: Stub): void {
  for (const name of [`stub/${seq}`, `data/${seq}`, `id/${id}`]) ctx.clear(name);
  head.first++;
}

const mayDrop = (head: Head): boolean => head.first < head.next && !holderOf(head);

/** Drops what retention no longer covers, and sets the next sweep. Behind a reader, that reader's progress sets it. */
export async function sweep(ctx: Context, head: Head): Promise<void> {
  const { maxEvents, maxAgeMs } = head.retention;
  const now = await ctx.once(({ now }) => now);
  const until = head.first + MAX_DROPS;
  let dueAt = now;
  // Reading ahead doubles, so one event that is not due costs one read.
  for (let count = 1; dueAt === now && mayDrop(head) && head.first < until; count *= 2) {
    for (const stub of await readStubs(ctx, head.first, Math.min(count, head.next - head.first))) {
      if (head.next - head.first <= maxEvents && stub.ts + maxAgeMs > now)
        dueAt = Math.max(stub.ts + maxAgeMs, now + SWEEP_GRAIN_MS);
      if (dueAt > now || !mayDrop(head)) break;
      dropOldest(ctx, head, stub);
    }
  }
  if (head.sweep) ctx.cancel(head.sweep);
  const sweeping = letter("Stream", ctx.key, "sweep", null);
  head.sweep = mayDrop(head) ? await ctx.send(sweeping, dueAt > now ? dueAt : undefined).id() : undefined;
}

/** Saves the head, with a sweep on its way if there is anything that one could drop. */
export async function settle(ctx: Context, head: Head): Promise<void> {
  if (!head.sweep && mayDrop(head)) await sweep(ctx, head);
  writeHead(ctx, head);
}
