/** The ledger of `intelligence.budget`. */
import { type Admitted, admitCall, chargeCall, emptyLedger, type Ledger } from "../protocol/budgets.ts";
import { type Context, defineObject } from "./keeper.ts";

const LEDGER = "ledger";

async function open(ctx: Context) {
  const ledger = (await ctx.get<Ledger>(LEDGER)) ?? emptyLedger();
  return {
    ledger,
    ...(await ctx.once(async ({ now, catalog }) => ({ now, terms: (await catalog()).settings.budget }))),
  };
}

export const budget = defineObject(
  "Budget",
  {
    async admit(ctx, { reserved }): Promise<Admitted> {
      const { ledger, now, terms } = await open(ctx);
      if (!terms) return { type: "go", at: now };
      const allowance = admitCall(terms, ledger, reserved, now, "intelligence.budget");
      if (allowance.type === "go") ctx.set(LEDGER, ledger);
      return { ...allowance, at: now };
    },
    async charge(ctx, spending) {
      const { ledger, now, terms } = await open(ctx);
      if (!terms) return null;
      chargeCall(terms, ledger, spending, now);
      ctx.set(LEDGER, ledger);
      return null;
    },
  },
  { small: true },
);
