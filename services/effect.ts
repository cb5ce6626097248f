/** A call that takes its time. It holds no run's lock, and sends the result back as an event. */
import * as restate from "@restatedev/restate-sdk";
import type { CallResult } from "../src/protocol/calls.ts";
import type { InputOf } from "../src/protocol/services.ts";
import { MAX_CALL_MS } from "../src/values/limits.ts";
import type { Caller } from "./caller.ts";
import { type Host, opening, Peers } from "./handlers.ts";

/** Beyond a detached call's timeout, for its reply to arrive from another replica. */
const DELIVERY_MS = 5000;
const LONGER_THAN_ANY_CALL_MS = MAX_CALL_MS + 3_600_000;
const INTERRUPTED: CallResult = { type: "interrupted" };

export function effectService(host: Host, caller: Caller): restate.ServiceDefinition<string, unknown> {
  /** The invocations whose marker this process wrote, and whose call it has not sent yet. */
  const unsent = new Set<string>();

  async function call(ctx: restate.Context, { request, detached }: InputOf<"Effect", "call">): Promise<null> {
    const { id, attemptCompletedSignal } = ctx.request();
    const stop = new AbortController();
    let answer: Promise<CallResult> | undefined;
    const report = (result: CallResult, aborted?: true): unknown =>
      new Peers(ctx, host).send("Run", request.run, "event", {
        type: "result",
        ticket: request.ticket,
        result,
        aborted,
      });
    try {
      const isElsewhere = detached && (await ctx.run("locate", () => host.replicated && !caller.holds(request)));
      // The run cancels this effect when the other process delivers. Only a crash lets the sleep end.
      if (isElsewhere) await ctx.sleep(request.timeoutMs + DELIVERY_MS);
      // The marker is durable before the call is sent, and a replay does not write it again.
      const mark = (): void => {
        // A detached call has been sent, so it can only be adopted.
        if (!detached || caller.holds(request)) unsent.add(id);
      };
      if (request.atMostOnce) await ctx.run("marker", mark);
      const result = await ctx.run("call", async (): Promise<CallResult> => {
        if (stop.signal.aborted || (request.atMostOnce && !unsent.delete(id))) return INTERRUPTED;
        answer = caller.complete(request, AbortSignal.any([attemptCompletedSignal, stop.signal]));
        return answer;
      });
      report(result);
    } catch (error) {
      if (!(error instanceof restate.CancelledError)) throw error;
      // Compensations wait until the call is over. And if it was not the run that cancelled, it must not wait for ever.
      stop.abort();
      unsent.delete(id);
      report(await ctx.run("abort", async () => answer ?? INTERRUPTED), true);
    }
    return null;
  }

  return restate.service({
    name: `${host.restate.prefix}Effect`,
    handlers: { call: opening(call) },
    options: {
      ingressPrivate: true,
      inactivityTimeout: host.forced?.replay ? 0 : LONGER_THAN_ANY_CALL_MS,
      abortTimeout: LONGER_THAN_ANY_CALL_MS,
    },
  });
}
