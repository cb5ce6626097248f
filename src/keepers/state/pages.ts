/** A list in a keeper's state, in small pages. Work at either end touches one page, however long the list is. */
import type { Json } from "../../values/json.ts";
import type { Context } from "../keeper.ts";

const PAGE_BYTES = 8192;

/** Its pages are numbered from `first` to `last`, and none is empty. */
export type PagedList = { first: number; last: number; length: number; bytes: number };

const pageKey = (page: number): string => `page/${page}`;
const pageKeysOf = ({ first, last }: PagedList): string[] =>
  Array.from({ length: last - first + 1 }, (_, index) => pageKey(first + index));

/** With its comma. */
export const bytesInList = (value: Json): number => Buffer.byteLength(JSON.stringify(value)) + 1;

export const emptyList = (): PagedList => ({ first: 1, last: 0, length: 0, bytes: 0 });

export const readList = async (ctx: Context, list: PagedList): Promise<Json[]> =>
  (await ctx.getAll<Json[]>(pageKeysOf(list))).flat();

export function clearList(ctx: Context, list: PagedList): void {
  for (const key of pageKeysOf(list)) ctx.clear(key);
}

export async function extendList(ctx: Context, list: PagedList, values: Json[]): Promise<void> {
  const tail = list.length ? ((await ctx.get<Json[]>(pageKey(list.last))) ?? []) : [];
  const changed = new Map<number, Json[]>();
  let [page, pageBytes] = [tail, list.length ? bytesInList(tail) : Number.POSITIVE_INFINITY];
  for (const value of values) {
    const bytes = bytesInList(value);
    if (pageBytes + bytes > PAGE_BYTES) {
      [page, pageBytes] = [[], 0];
      list.last++;
    }
    page.push(value);
    changed.set(list.last, page);
    pageBytes += bytes;
    list.length++;
    list.bytes += bytes;
  }
  for (const [number, values] of changed) ctx.set(pageKey(number), values);
}

/** The list must not be empty. */
export async function takeFromList(ctx: Context, list: PagedList, from: "front" | "back"): Promise<Json> {
  const key = pageKey(from === "front" ? list.first : list.last);
  const page = (await ctx.get<Json[]>(key)) ?? [];
  const value = (from === "front" ? page.shift() : page.pop()) ?? null;
  list.length--;
  list.bytes -= bytesInList(value);
  if (page.length) ctx.set(key, page);
  else {
    ctx.clear(key);
    if (from === "front") list.first++;
    else list.last--;
  }
  return value;
}
