import { defineObject } from "../keeper.ts";
import { fire, startOf } from "./firing.ts";

const FIRED = "fired";

export const once = defineObject(
  "Once",
  {
    async arm(ctx, ref) {
      if ((await startOf(ctx, ref)).literals.policy === "ensure" && (await ctx.get(FIRED))) return null;
      if (await fire(ctx, ref, { fired_at: await ctx.once(({ now }) => now) })) ctx.set(FIRED, true);
      return null;
    },
    disarm: async () => null,
  },
  { small: true },
);
