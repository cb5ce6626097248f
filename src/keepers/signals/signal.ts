/**
 * Every signal comes in here, under its name. Sending is shared: it holds the key only to take the armed waits, so
 * a large broadcast keeps no run from arming another. Each wait is the name of a key, and one read gives them all.
 */
import { filled, replyTo } from "../../protocol/letters.ts";
import { isOpenTo, isRunId, noSuchRun } from "../../protocol/reach.ts";
import { hasEnded } from "../../protocol/runs.ts";
import { type Delivery, faultInSignal, type Listener, type Sending } from "../../protocol/signals.ts";
import { MAX_VALUE_BYTES } from "../../values/limits.ts";
import { defineObject, type SharedContext } from "../keeper.ts";
import { fireStarts } from "./starts.ts";
import { wake } from "./waking.ts";

/** The length of all other names together, which must fit in one message. */
const LENGTH = "length";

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
    async add(ctx, listener) {
      const name = nameOf(listener);
      const length = ((await ctx.get<number>(LENGTH)) ?? 0) + name.length;
      if (length > MAX_VALUE_BYTES) return false;
      ctx.set(name, 1);
      ctx.set(LENGTH, length);
      return true;
    },
    async remove(ctx, listener) {
      const name = nameOf(listener);
      const [armed, length] = await ctx.getAll<number>([name, LENGTH]);
      if (!armed || !length) return null;
      ctx.clear(name);
      if (length > name.length) ctx.set(LENGTH, length - name.length);
      else ctx.clear(LENGTH);
      return null;
    },
    async takeAll(ctx) {
      const names = await ctx.names();
      if (names.length) ctx.clearAll();
      return names.flatMap((name) => (name === LENGTH ? [] : JSON.parse(name)));
    },
  },
  { shared: ["send", "relay"], exposed: true },
);
