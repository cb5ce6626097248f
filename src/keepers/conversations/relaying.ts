/** The message of a `message` step. It goes to a waiting step, else to the agent. */
import { ANY_CONVERSATION, inboxKey, type Receipt, type Relay } from "../../protocol/conversations.ts";
import { filled, replyTo } from "../../protocol/letters.ts";
import type { Context } from "../keeper.ts";
import { takeTurn } from "./turns.ts";

async function route(ctx: Context, relay: Relay): Promise<Receipt> {
  const { message, waiter, onlyOf, origin, reply } = relay;
  const inbox = inboxKey(message.conversation);
  // First, since the step that is woken may answer at once.
  const full = reply && (await ctx.call("Inbox", inbox, "listen", reply));
  if (full) return { type: "refused", reason: "full", message: full.refusal };
  for (const name of new Set([message.conversation, ANY_CONVERSATION])) {
    // A step never speaks for its run's principal to a wait that names its sender.
    const offer = { message: { ...message, sender: null }, onlyOf, except: waiter };
    const run = await ctx.call("Inbox", inboxKey(name), "offer", offer);
    if (run !== null) return { type: "woke", run };
  }
  const receipt = await takeTurn(ctx, message, origin);
  if (receipt.type === "refused") ctx.log("warn", `run ${waiter.run} sent a message, but ${receipt.message}`);
  else if (reply) await ctx.call("Inbox", inbox, "leave", { wait: reply, expired: false });
  return receipt;
}

export async function relay(ctx: Context, sent: Relay): Promise<null> {
  ctx.send(filled(replyTo(sent.waiter), await route(ctx, sent)));
  return null;
}
