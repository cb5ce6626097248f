/** The durable promise behind a wait that an outsider can end. The caller, the timeout and the close all claim it. */
import { letter } from "../protocol/letters.ts";
import type { Verdict } from "../protocol/waits.ts";
import { definePromises } from "./keeper.ts";

const VERDICT = "verdict";

export const wait = definePromises(
  "Wait",
  {
    async decide(ctx, { waiter: { run, ticket }, verdict, closes }) {
      if (await ctx.claim<Verdict>(VERDICT, verdict)) return false;
      ctx.send(letter("Run", run, "event", { ...verdict, ticket }));
      if (closes) ctx.send(letter("Wait", ctx.key, "run", null));
      return true;
    },
    async recall(ctx) {
      const verdict = await ctx.peek<Verdict>(VERDICT);
      return verdict?.type === "heard" ? verdict.value : null;
    },
    async run(ctx) {
      await ctx.claim<Verdict>(VERDICT, { type: "closed" });
      return null;
    },
  },
  { exposed: true },
);
