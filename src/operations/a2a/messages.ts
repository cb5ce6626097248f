/** A message from an A2A client: a command, an answer to a task, or a plain message. */
import { ulid } from "ulid";
import { workIdOf } from "../../protocol/conversations.ts";
import type { Principal } from "../../protocol/principals.ts";
import { COMMAND_EXTENSION, COMMAND_KEY, dataPart, type TaskMessage } from "../../protocol/tasks.ts";
import { type Json, valueAt } from "../../values/json.ts";
import type { Deployment } from "../deployment.ts";
import { admitsRole, maySeeWorkflow } from "../permissions.ts";
import { Refusal } from "../refusal.ts";
import { continueTask } from "./answers.ts";
import { obey } from "./commands.ts";
import { type Outcome, post, taskOf } from "./outcomes.ts";
import { A2aRefusal } from "./refusals.ts";
import { findA2aStart, type SentMessage, workFor } from "./starts.ts";
import { type FoundTask, lookUpTask } from "./tasks.ts";

export interface Sending {
  message: TaskMessage;
  /** The extensions that the request's header asks for. */
  extensions: string[];
  acceptedOutputModes: string[];
}

/** A client must say twice that it means a command, so that it cannot send one by passing on someone's data. */
function envelopeIn({ message, extensions, acceptedOutputModes: modes }: Sending): Json | undefined {
  const envelopes = message.parts.map(({ data }) => valueAt(data, [COMMAND_KEY])).filter((one) => one !== undefined);
  if (!envelopes.length) return undefined;
  if (!extensions.includes(COMMAND_EXTENSION))
    throw new A2aRefusal("EXTENSION_NOT_ACTIVATED", `a command needs the header A2A-Extensions: ${COMMAND_EXTENSION}`);
  if (!message.extensions?.includes(COMMAND_EXTENSION))
    throw new A2aRefusal("EXTENSION_NOT_MARKED", `a command needs ${COMMAND_EXTENSION} in message.extensions`);
  if (envelopes.length > 1) throw new A2aRefusal("COMMAND_ENVELOPE_AMBIGUOUS", "more than one part holds a command");
  if (message.taskId) throw new A2aRefusal("COMMAND_TASK_ID", "a command begins its own task, so it has no taskId");
  if (modes.length && !modes.some((mode) => /^(application\/(json|\*)|\*\/\*)/i.test(mode)))
    throw new A2aRefusal(
      "CONTENT_TYPE_NOT_SUPPORTED",
      "a command answers with application/json, which is not accepted",
    );
  return envelopes[0];
}

async function converse(deployment: Deployment, message: SentMessage): Promise<Outcome> {
  const { sender, parts } = message;
  const start = await findA2aStart(
    deployment,
    ({ definition, terms }) => !terms.command && admitsRole(terms, sender) && maySeeWorkflow(sender, definition),
  );
  const args = parts.find((part) => "data" in part)?.data ?? {};
  return post(deployment, { message, otherwise: start && (await workFor(deployment, start, message, args)) });
}

/** Returns once what the message has set going is durable. */
export async function sendMessage(
  deployment: Deployment,
  sender: Principal,
  sending: Sending,
): Promise<FoundTask | { message: TaskMessage }> {
  const { message } = sending;
  const { messageId: id, parts, taskId, contextId } = message;
  const envelope = envelopeIn(sending);
  const found = taskId ? await lookUpTask(deployment, sender, taskId) : undefined;
  if (found && contextId && contextId !== found.task.contextId)
    throw new Refusal("malformed", "the message's contextId is not that of its task");
  // Made from the message, so that a repeat comes to the same conversation.
  const conversation = found?.task.contextId ?? contextId ?? workIdOf({ sender, id });
  const sent = { id, conversation, parts, sender };
  const commanded = envelope !== undefined;
  const outcome = commanded
    ? await obey(deployment, envelope, sent)
    : await (taskId ? continueTask(deployment, found, { ...message, taskId }, sent) : converse(deployment, sent));
  if (!("document" in outcome)) return taskOf(deployment, sent, outcome, commanded);
  const reply = { parts: [dataPart(outcome.document)], extensions: commanded ? [COMMAND_EXTENSION] : [] };
  return { message: { messageId: ulid(), role: "ROLE_AGENT", contextId: conversation, ...reply } };
}
