/** The armed `signal` starts of one name. */

import type { Expression } from "../../expressions/expression.ts";
import type { Signal } from "../../protocol/signals.ts";
import { defineObject, type SharedContext } from "../keeper.ts";
import { fire, isTrue, startOf } from "../triggers/firing.ts";
import { LISTENING, listeningStarts } from "../triggers/listening.ts";

export const signalStart = defineObject(
  "SignalStart",
  { ...LISTENING, list: listeningStarts },
  { shared: ["list"], small: true },
);

export async function fireStarts(ctx: SharedContext, { signal, payload }: Signal, principal?: string): Promise<void> {
  for (const ref of await ctx.call("SignalStart", ctx.key, "list", null)) {
    const filter = (await startOf(ctx, ref)).literals.filter as Expression | undefined;
    if (!filter || (await isTrue(ctx, ref, "filter", filter, { payload })))
      await fire(ctx, ref, { signal, payload, ...(principal && { principal }) });
  }
}
