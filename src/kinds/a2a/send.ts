import { conversationName } from "../../protocol/conversations.ts";
import type { PeerReply } from "../../protocol/peer-calls.ts";
import { COMMAND_KEY } from "../../protocol/tasks.ts";
import type { Json } from "../../values/json.ts";
import { name, text } from "../../values/shapes.ts";
import { type Action, defineKind, done, failForGood, type StepContext } from "../kind.ts";
import * as messages from "./messages.ts";

/** The op stands in the definition, in whichever form `parts` was written. */
const isAuthored = (index: number, { isWrittenOut }: StepContext): boolean =>
  [[String(index), "data"], ["data"], []].every((part) => isWrittenOut("parts", ...part, COMMAND_KEY, "op"));

export const a2aSend = defineKind({
  name: "a2a.send",
  group: "call",
  summary: "Sends a message to an A2A peer, and goes on once the peer has taken it",
  output: "the peer's answer",
  defaultTimeoutMs: 30_000,
  remote: true,
  fields: {
    to: name,
    parts: messages.parts.optional(),
    context: text.pipe(conversationName).optional(),
    ...messages.sendingFields,
  },
  check: (written, limits) => [...messages.checkPeer(written.to, limits, ["to"]), ...messages.checkArgs(written)],
  warn: messages.warnIfEmpty("parts"),
  begin({ to, parts = [], command, args, context: conversation, idempotency }, context): Action<string> {
    // Whoever supplied the data would be giving orders with this deployment's token.
    if (parts.some((part, index) => messages.isCommand(part) && !isAuthored(index, context)))
      return failForGood("parts holds a command that came from the run's data; use command and args");
    const all = [...parts, ...messages.commandParts(command, args)];
    if (!all.length) return messages.failAsEmpty("parts");
    const call = messages.sending(to, messages.messageIdOf(idempotency, context), all, conversation);
    return { type: "call", call, memo: to };
  },
  onReply(value: Json, peer: string) {
    const reply = value as PeerReply;
    return "error" in reply ? messages.refusedBy(peer, reply) : done(value);
  },
});
