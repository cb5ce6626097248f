/** One conversation of one sender. It takes its messages one at a time, and each of them once. */
import {
  ANY_CONVERSATION,
  inboxKey,
  type Posting,
  type Receipt,
  type Work,
  workIdOf,
} from "../../protocol/conversations.ts";
import { letter } from "../../protocol/letters.ts";
import { type Context, defineObject } from "../keeper.ts";
import { relay } from "./relaying.ts";
import { forgetTurn, takeTurn } from "./turns.ts";

const REMEMBER_MS = 24 * 3_600_000;

async function carryOut(ctx: Context, work: Work): Promise<Receipt> {
  if ("run" in work) {
    const run = work.run.id;
    // A run that does not exist has no slice that could be waiting for this conversation.
    const made = (await ctx.call("Run", run, "summary", null)) ?? (await ctx.call("Run", run, "start", work.run));
    return "turnedAway" in made ? { type: "refused", reason: "full", message: made.message } : { type: "started", run };
  }
  const { stream, event } = work;
  const appended = await ctx.call("Stream", stream, "append", event);
  if (!("message" in appended)) return { type: "appended", stream, id: event.id, seq: appended.seq };
  return { type: "refused", reason: appended.type === "full" ? "full" : "unfit", message: appended.message };
}

/** A waiting step goes first, then an `a2a` start, then the agent. */
async function route(ctx: Context, { message, otherwise, onlyRun, isCommand }: Posting): Promise<Receipt> {
  for (const name of isCommand ? [] : new Set([message.conversation, ANY_CONVERSATION])) {
    const run = await ctx.call("Inbox", inboxKey(name), "offer", { message, onlyRun });
    if (run !== null) return { type: "woke", run };
  }
  if (!otherwise) return takeTurn(ctx, message);
  return "refusal" in otherwise
    ? { type: "refused", reason: "unfit", message: otherwise.refusal }
    : carryOut(ctx, otherwise);
}

export const conversation = defineObject(
  "Conversation",
  {
    async deliver(ctx, posting) {
      const name = `receipt/${workIdOf(posting.message)}`;
      const earlier = await ctx.get<Receipt>(name);
      if (earlier) return earlier;
      const receipt = await route(ctx, posting);
      if (receipt.type === "refused") return receipt;
      ctx.set(name, receipt);
      ctx.send(letter("Conversation", ctx.key, "forget", { name }), (await ctx.once(({ now }) => now)) + REMEMBER_MS);
      return receipt;
    },
    relay,
    async withdraw(ctx, { conversation, reply: wait }) {
      return ctx.call("Inbox", inboxKey(conversation), "leave", { wait, expired: false });
    },
    forgetTurn,
    async forget(ctx, { name }) {
      ctx.clear(name);
      return null;
    },
  },
  { exposed: true },
);
