/** The last stop of a message that no step waits for and no start takes: the conversation's agent. */
import type { PlainMessage, Receipt } from "../../protocol/conversations.ts";
import type { Context } from "../keeper.ts";

/** `ctx` is the conversation's. A turn is a run, which its sender follows as a task: `{type: "started", run}`. */
export async function takeTurn(_ctx: Context, _message: PlainMessage): Promise<Receipt> {
  const message = "nothing takes this message: no step waits for it, and no a2a start takes plain messages from you";
  return { type: "refused", reason: "missing", message };
}
