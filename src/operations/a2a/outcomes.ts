/** What comes of a message: a task, or an answer that leaves nothing behind. */
import { conversationKey, type Posting, type Receipt, workIdOf } from "../../protocol/conversations.ts";
import type { TaskMessage } from "../../protocol/tasks.ts";
import type { Json } from "../../values/json.ts";
import type { Deployment } from "../deployment.ts";
import { maySeeRun } from "../permissions.ts";
import { Refusal } from "../refusal.ts";
import { A2aRefusal } from "./refusals.ts";
import type { SentMessage } from "./starts.ts";
import { type FoundTask, findTask } from "./tasks.ts";

/** A larger message is in its task's history without its content. */
const MAX_NOTED_LENGTH = 32_768;

export type Outcome = { run: string } | { deed: Json } | { document: Json };

export async function post(deployment: Deployment, posting: Posting & { message: SentMessage }): Promise<Outcome> {
  const { restate } = deployment;
  const receipt: Receipt = await restate.call("Conversation", conversationKey(posting.message), "deliver", posting);
  switch (receipt.type) {
    case "started":
      return { run: receipt.run };
    case "woke": {
      const run = await restate.call("Run", receipt.run, "summary", null);
      return run && maySeeRun(posting.message.sender, run) ? { run: run.id } : { deed: { delivered: true } };
    }
    case "appended":
      return { deed: { stream: receipt.stream, id: receipt.id, seq: receipt.seq } };
    case "refused":
      if (receipt.reason === "missing") throw new A2aRefusal("UNSUPPORTED_OPERATION", receipt.message);
      throw new Refusal(receipt.reason, receipt.message);
  }
}

/** Notes the message in the task that it led to, and gives that task. */
export async function taskOf(
  deployment: Deployment,
  sent: SentMessage,
  outcome: Exclude<Outcome, { document: Json }>,
  commanded: boolean,
): Promise<FoundTask> {
  const { id: messageId, sender, conversation } = sent;
  const id = "run" in outcome ? outcome.run : workIdOf(sent);
  const isSmall = JSON.stringify(sent.parts).length <= MAX_NOTED_LENGTH;
  const parts = isSmall ? sent.parts : [{ text: "(too large for the task's history)" }];
  const message: TaskMessage = { messageId, role: "ROLE_USER", parts, contextId: conversation, taskId: id };
  const deed =
    "deed" in outcome ? { principal: sender.id, conversation, result: outcome.deed, at: Date.now() } : undefined;
  await deployment.restate.call("Task", id, "note", { message, commanded, deed });
  return findTask(deployment, sender, id);
}
