/** It tells the conversation and does not ask it, since that may be waiting for this very run to start. */
import { z } from "zod";
import {
  conversationKey,
  conversationName,
  type HeardMessage,
  heardOf,
  type Receipt,
  type Relay,
} from "../../protocol/conversations.ts";
import { letter, replyTo } from "../../protocol/letters.ts";
import { boundOf } from "../../protocol/reach.ts";
import type { Ending } from "../../protocol/runs.ts";
import { positiveDuration } from "../../values/duration.ts";
import { asText } from "../../values/json.ts";
import { MAX_EVENT_BYTES } from "../../values/limits.ts";
import { text } from "../../values/shapes.ts";
import { checkSize } from "../../values/size.ts";
import { routeAt, stepId } from "../fields.ts";
import { type Action, defineKind, done, fail, failForGood } from "../kind.ts";
import { parts } from "./messages.ts";

const DEFAULT_MAX_DEPTH = 8;

type Memo = { conversation: string; depth: number; waits: boolean };

function hearTurn({ run, status, output, error }: Ending, { conversation }: Memo): Action<Memo> {
  if (status !== "completed") return fail(`the agent's turn, run ${run}, ended as ${status}: ${error}`);
  return done(heardOf({ id: run, conversation, parts: [{ text: asText(output) }], sender: null }));
}

function hearReceipt(receipt: Receipt, memo: Memo): Action<Memo> & { child?: string } {
  if (receipt.type === "refused" && receipt.reason !== "missing") return fail(receipt.message);
  const { conversation, depth, waits } = memo;
  const child = receipt.type === "started" ? receipt.run : undefined;
  if (waits) return { type: "wait", memo, busy: child !== undefined, child };
  return { ...done({ delivered: receipt.type !== "refused", conversation, depth }), child };
}

export const message = defineKind({
  name: "message",
  group: "wait",
  summary: "Puts a message into a conversation, for a step that waits there or else for the agent",
  output: ["delivered", "conversation", "depth", "contextId", "message", "principal"],
  fields: {
    to: text.pipe(conversationName),
    text: text.optional(),
    parts: parts.optional(),
    wait: z.union([z.enum(["reply", "none"]), z.boolean()]).default(false),
    timeout: positiveDuration.optional(),
  },
  literals: { on_timeout: stepId.optional() },
  routes: ({ on_timeout }) => routeAt("on_timeout", on_timeout),
  warn: (written) => ("text" in written || "parts" in written ? [] : [{ path: [], message: "it needs text or parts" }]),

  begin({ to, text, parts = [], wait, timeout }, context): Action<Memo> {
    const { run, self: waiter, now } = context;
    const { causes = [], started = [], messageDepth = 0 } = run.lineage ?? {};
    const { maxMessageDepth: limit = DEFAULT_MAX_DEPTH } = run.settings;
    const depth = messageDepth + 1;
    if (depth > limit) return failForGood(`${depth} messages in a chain are over limits.max_message_depth (${limit})`);
    const all = [...(text ? [{ text }] : []), ...parts];
    if (!all.length) return failForGood("there is nothing to send without text or parts");
    checkSize("the message", all, MAX_EVENT_BYTES);

    const conversation = to === "new" ? context.idempotencyKey : to;
    const waits = wait === true || wait === "reply";
    const sender = boundOf(run) ?? null;
    const reply = waits
      ? { waiter, owner: run.principal, armedAt: now, deadlineAt: timeout && now + timeout }
      : undefined;
    const relay: Relay = {
      ...{ waiter, reply, message: { id: context.attemptId, conversation, parts: all, sender } },
      onlyOf: context.isWrittenOut("to") ? undefined : sender?.id,
      origin: {
        lineage: { causes: [...causes, run.workflow], started, messageDepth: depth },
        // As a child, the turn never waits for the slot of the run that waits for it.
        ...(waits && { ancestors: [...run.ancestors, run.id], subscribers: { parent: replyTo(waiter) } }),
      },
    };
    const key = conversationKey(relay.message);
    return {
      type: "wait",
      memo: { conversation, depth, waits },
      busy: true,
      tell: [letter("Conversation", key, "relay", relay)],
      abandon: reply && [letter("Conversation", key, "withdraw", { conversation, reply })],
    };
  },

  onHeard(value, memo: Memo) {
    const heard = value as Receipt | Ending | HeardMessage;
    if ("type" in heard) return hearReceipt(heard, memo);
    return "status" in heard ? { ...hearTurn(heard, memo), child: heard.run } : done(heard);
  },
});
