/** The steps that wait on a stream, filed by their subject's pattern. An event reads only the files that it matches. */
import { LRUCache } from "lru-cache";
import { CelExpression } from "../../expressions/cel.ts";
import { Meter } from "../../expressions/expression.ts";
import { lazyObject } from "../../expressions/lazy.ts";
import { filled, replyTo, type Waiter } from "../../protocol/letters.ts";
import { patternsFor, type StreamEvent, type StreamWait } from "../../protocol/streams.ts";
import type { Context } from "../keeper.ts";

/** A read for each wait would cost an event more than all else that it does. */
const PAGE_LENGTH = 64;

type Place = { pattern: string; page: number };

/** The stream has this key while a step waits for the pattern. */
export const fileKey = (pattern: string): string => `waits/${pattern}`;
const pageKey = ({ pattern, page }: Place): string => `page/${page}/${pattern}`;
const placeKey = ({ run, ticket }: Waiter): string => `waiter/${run}/${ticket}`;

export async function addWait(ctx: Context, wait: StreamWait): Promise<void> {
  const { pattern } = wait;
  const pages = (await ctx.get<number[]>(fileKey(pattern))) ?? [];
  const place = { pattern, page: pages.at(-1) ?? 0 };
  let waits = (await ctx.get<StreamWait[]>(pageKey(place))) ?? [];
  if (!waits.length || waits.length >= PAGE_LENGTH) {
    waits = [];
    ctx.set(fileKey(pattern), [...pages, ++place.page]);
  }
  ctx.set(pageKey(place), [...waits, wait]);
  ctx.set(placeKey(wait.waiter), place);
}

async function removeFrom(ctx: Context, place: Place, waits: StreamWait[], leaving: StreamWait[]): Promise<void> {
  for (const { waiter } of leaving) ctx.clear(placeKey(waiter));
  const staying = waits.filter((wait) => !leaving.includes(wait));
  if (staying.length) return ctx.set(pageKey(place), staying);
  ctx.clear(pageKey(place));
  const pages = (await ctx.get<number[]>(fileKey(place.pattern)))?.filter((page) => page !== place.page);
  if (pages?.length) ctx.set(fileKey(place.pattern), pages);
  else ctx.clear(fileKey(place.pattern));
}

export async function removeWait(ctx: Context, waiter: Waiter): Promise<void> {
  const place = await ctx.get<Place>(placeKey(waiter));
  if (!place) return;
  const waits = (await ctx.get<StreamWait[]>(pageKey(place))) ?? [];
  const leaving = waits.filter((wait) => placeKey(wait.waiter) === placeKey(waiter));
  await removeFrom(ctx, place, waits, leaving);
}

const compiled = new LRUCache<string, CelExpression>({ max: 1000, memoMethod: (cel) => new CelExpression(cel) });

/** Whether the event is the one, or undefined if only the run can tell. */
function sift({ takesAny, sieve }: StreamWait, event: StreamEvent): boolean | undefined {
  if (!sieve) return takesAny || undefined;
  const unknown = (): never => {
    throw new Error("only the run has that");
  };
  const inputs = lazyObject(unknown, (name) => (Object.hasOwn(sieve.inputs, name) ? sieve.inputs[name] : unknown()));
  try {
    const environment = { names: { event, inputs }, now: event.ts, meter: new Meter(), random: unknown };
    const verdict = compiled.memo(sieve.cel).evaluate(environment);
    return typeof verdict === "boolean" ? verdict : undefined;
  } catch {
    return undefined;
  }
}

export async function tellWaits(ctx: Context, event: StreamEvent): Promise<void> {
  const patterns = patternsFor(event.subject);
  const files = await ctx.getAll<number[]>(patterns.map(fileKey));
  const places = patterns.flatMap((pattern, index) => files[index]?.map((page) => ({ pattern, page })) ?? []);
  const pages = await ctx.getAll<StreamWait[]>(places.map(pageKey));
  for (const [index, place] of places.entries()) {
    const waits = pages[index] ?? [];
    const answered: StreamWait[] = [];
    for (const wait of waits) {
      const verdict = event.ts <= (wait.deadlineAt ?? event.ts) && sift(wait, event);
      if (verdict !== false) ctx.send(filled(replyTo(wait.waiter), { event }));
      if (verdict) answered.push(wait);
    }
    if (answered.length) await removeFrom(ctx, place, waits, answered);
  }
}
