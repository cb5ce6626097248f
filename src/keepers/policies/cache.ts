import type { Json } from "../../values/json.ts";
import { defineObject } from "../keeper.ts";
import { expire, expiryOf, keepUntil } from "./expiry.ts";

const ENTRY = "entry";

export const cache = defineObject("Cache", {
  async get(ctx) {
    const expiry = await expiryOf(ctx);
    // Its timer can be late.
    const isFresh = expiry && expiry.at > (await ctx.once(({ now }) => now));
    return { entry: isFresh ? await ctx.get<Json>(ENTRY) : null };
  },
  async put(ctx, { entry, ttlMs }) {
    await keepUntil(ctx, "Cache", await ctx.once(({ now }) => now + ttlMs));
    ctx.set(ENTRY, entry);
    return null;
  },
  expire,
});
