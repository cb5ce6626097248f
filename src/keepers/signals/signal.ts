/**
 * Every signal comes in here, under its name. Sending is shared: it holds the key only to take the armed waits, so
 * a large broadcast keeps no run from arming another.
 */
import { filled, replyTo } from "../../protocol/letters.ts";
import { isOpenTo, isRunId, noSuchRun } from "../../protocol/reach.ts";
import { hasEnded } from "../../protocol/runs.ts";
import { type Delivery, faultInSignal, type Listener, type Sending } from "../../protocol/signals.ts";
import { defineObject, type SharedContext } from "../keeper.ts";
import { addName, listNames, removeName } from "../names.ts";
import { fireStarts } from "./starts.ts";
import { wake } from "./waking.ts";

const nameOf = ({ id, waiter: { run, ticket }, deadlineAt }: Listener): string =>
  JSON.stringify({ id, waiter: { run, ticket }, deadlineAt });

async function send(ctx: SharedContext, { run, onlyOf, principal, ...signal }: Sending): Promise<Delivery> {
  const fault = faultInSignal(signal);
  if (fault) return { reason: "unfit", message: fault };
  if (run === undefined) {
    const woken = await wake(ctx, await ctx.call("Signal", ctx.key, "takeAll", null), signal);
    await fireStarts(ctx, signal, principal);
    return { delivered: woken.length };
  }
  const summary = isRunId(run) ? await ctx.call("Run", run, "summary", null) : null;
  if (!summary || !isOpenTo(summary, onlyOf)) return { reason: "missing", message: noSuchRun(run) };
  if (hasEnded(summary.status)) return { reason: "ended", message: `the run has already ended as ${summary.status}` };
  return ctx.call("Mailbox", run, "post", signal);
}

export const signal = defineObject(
  "Signal",
  {
    send,
    async relay(ctx, { sending, waiter }) {
      ctx.send(filled(replyTo(waiter), await send(ctx, sending)));
      return null;
    },
    add: (ctx, listener) => addName(ctx, nameOf(listener)),
    remove: (ctx, listener) => removeName(ctx, nameOf(listener)),
    async takeAll(ctx) {
      const names = await listNames(ctx);
      if (names.length) ctx.clearAll();
      return names.map((name) => JSON.parse(name));
    },
  },
  { shared: ["send", "relay"], exposed: true },
);
