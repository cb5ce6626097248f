/** Counts the live subscriptions of one entry of `event_grants`. */
import { defineObject } from "../keeper.ts";

const LIVE = "live";

export const grant = defineObject(
  "Grant",
  {
    async enter(ctx, { max }) {
      const live = (await ctx.get<number>(LIVE)) ?? 0;
      if (live < max) ctx.set(LIVE, live + 1);
      return live < max;
    },
    async leave(ctx) {
      const live = (await ctx.get<number>(LIVE)) ?? 0;
      if (live > 1) ctx.set(LIVE, live - 1);
      else ctx.clearAll();
      return null;
    },
  },
  { small: true },
);
