/** A call that a keeper needs. The keeper is free meanwhile, and gets the result as a letter. */
import * as restate from "@restatedev/restate-sdk";
import { Attempt } from "../src/outbound/attempt.ts";
import { perform } from "../src/outbound/perform.ts";
import type { CallResult } from "../src/protocol/calls.ts";
import { filled } from "../src/protocol/letters.ts";
import type { InputOf } from "../src/protocol/services.ts";
import type { Json } from "../src/values/json.ts";
import { type Host, opening, Peers } from "./handlers.ts";

const INTERRUPTED: CallResult = { type: "interrupted" };

/** These calls only read, and may wait long for news, so `closing` breaks them off. */
export function courierService(host: Host, closing: AbortSignal): restate.ServiceDefinition<string, unknown> {
  const attempts = new Set<Attempt>();
  closing.addEventListener("abort", () => attempts.forEach((attempt) => void attempt.abort()));

  async function call(ctx: restate.Context, { reply, ...request }: InputOf<"Courier", "call">): Promise<null> {
    const attempt = new Attempt();
    const making = async (): Promise<CallResult> => {
      if (closing.aborted) return INTERRUPTED;
      ctx.request().attemptCompletedSignal.addEventListener("abort", () => attempt.abort());
      attempts.add(attempt);
      const result = await perform(request, host.outbound(), attempt);
      attempts.delete(attempt);
      return closing.aborted && result.type !== "reply" ? INTERRUPTED : result;
    };
    let result = INTERRUPTED;
    try {
      result = await ctx.run(making);
    } catch (error) {
      if (!(error instanceof restate.CancelledError)) throw error;
    }
    new Peers(ctx, host).post(filled(reply, result as Json));
    return null;
  }

  return restate.service({
    name: `${host.restate.prefix}Courier`,
    handlers: { call: opening(call) },
    options: { ingressPrivate: true },
  });
}
