/** The steps that wait for a plain message. */
import { z } from "zod";
import { type Addressee, conversationName, inboxKey, type MessageWait } from "../../protocol/conversations.ts";
import { letter } from "../../protocol/letters.ts";
import { role } from "../../protocol/principals.ts";
import { positiveDuration } from "../../values/duration.ts";
import type { Json, JsonObject } from "../../values/json.ts";
import { labels, text } from "../../values/shapes.ts";
import { type Action, defineKind, done, fail, failForGood, type StepContext } from "../kind.ts";
import { defineForm } from "../waits/form.ts";

const MAX_ADDRESSEE_LENGTH = 2000;

const addressee = z
  .union([z.string(), z.strictObject({ role: role.optional(), labels: labels.optional() })])
  .transform((from, context): Addressee => {
    if (JSON.stringify(from).length > MAX_ADDRESSEE_LENGTH)
      context.addIssue(`it is over the limit of ${MAX_ADDRESSEE_LENGTH} characters`);
    if (typeof from !== "string") {
      if (!from.role && !Object.keys(from.labels ?? {}).length) context.addIssue("it needs a role or labels");
      return from;
    }
    const [, written, id] = /^(\w+)(?::(.+))?$/.exec(from.trim()) ?? [];
    const named = role.safeParse(written);
    if (named.error)
      context.addIssue("it must be a role and an id, such as agent:reviewer or user:*, or {role, labels}");
    return { role: named.data, id };
  });

const fields = { conversation: text.pipe(conversationName).optional(), timeout: positiveDuration.optional() };

function awaitMessage(
  terms: { from?: Addressee; conversation?: string; timeout?: number },
  { self: waiter, run, now }: StepContext,
): Action<null> {
  const { from, conversation = run.conversation, timeout } = terms;
  if (conversation === undefined)
    return failForGood('no message started this run, so it has no conversation; name one, or "*" for any');
  const wait: MessageWait = { waiter, from, owner: run.principal, armedAt: now, deadlineAt: timeout && now + timeout };
  const key = inboxKey(conversation);
  return {
    type: "wait",
    memo: null,
    ask: letter("Inbox", key, "listen", wait),
    expire: letter("Inbox", key, "leave", { wait, expired: true }),
    abandon: [letter("Inbox", key, "leave", { wait, expired: false })],
  };
}

function onHeard(heard: Json): Action<null> {
  const { refusal } = heard as JsonObject;
  return refusal ? fail(String(refusal)) : done(heard);
}

export const a2aWait = defineKind({
  name: "a2a.wait",
  group: "wait",
  summary: "Waits for a message from a named sender",
  output: ["conversation", "contextId", "message", "principal"],
  asks: true,
  fields: { from: addressee, ...fields },
  begin: awaitMessage,
  onHeard,
});

export const onMessage = defineForm("message", {
  summary: "Waits for a message on a conversation",
  output: ["conversation", "contextId", "message", "principal"],
  asks: true,
  fields: { from: addressee.optional(), ...fields },
  begin: awaitMessage,
  onHeard,
});
