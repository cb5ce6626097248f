/** For a keeper whose whole state is a set of names. Each is the name of a key, so one read gives them all. */
import { MAX_VALUE_BYTES } from "../values/limits.ts";
import type { Context } from "./keeper.ts";

/** The length of all other names together, which must fit in one message. */
const LENGTH = "length";

export const listNames = async (ctx: Context): Promise<string[]> =>
  (await ctx.names()).filter((name) => name !== LENGTH);

/** False if there is no room for it. */
export async function addName(ctx: Context, name: string): Promise<boolean> {
  const length = ((await ctx.get<number>(LENGTH)) ?? 0) + name.length;
  if (length > MAX_VALUE_BYTES) return false;
  ctx.set(name, 1);
  ctx.set(LENGTH, length);
  return true;
}

export async function removeName(ctx: Context, name: string): Promise<null> {
  const [isThere, length] = await ctx.getAll<number>([name, LENGTH]);
  if (!isThere || !length) return null;
  ctx.clear(name);
  if (length > name.length) ctx.set(LENGTH, length - name.length);
  else ctx.clear(LENGTH);
  return null;
}
