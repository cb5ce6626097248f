import { z } from "zod";
import { isTemplated } from "../../expressions/placeholders.ts";
import type { MailCall } from "../../protocol/calls.ts";
import { asText, type Json } from "../../values/json.ts";
import { inMib, MAX_VALUE_BYTES } from "../../values/limits.ts";
import { parseMailbox } from "../../values/mailbox.ts";
import { type Finding, json, text } from "../../values/shapes.ts";
import { messageOf, shorten } from "../../values/text.ts";
import { type Action, defineKind, done, failForGood, type Limits } from "../kind.ts";

/** What every SMTP server must accept. */
const MAX_RECIPIENTS = 100;
const MAX_SUBJECT_LENGTH = 500;

type Draft = { to: Json; subject: string; text?: string; html?: string };

/** Throws if the mail could never be sent. */
export function compose(id: string, { to, subject, text, html }: Draft): MailCall {
  const written = [to].flat(3).flatMap((one) => (one === null ? [] : asText(one).trim() || []));
  if (!written.length) throw new Error("the mail has no recipient");
  if (written.length > MAX_RECIPIENTS) throw new Error(`the mail is over the limit of ${MAX_RECIPIENTS} recipients`);
  if (Buffer.byteLength(text ?? "") + Buffer.byteLength(html ?? "") > MAX_VALUE_BYTES)
    throw new Error(`the mail is over the limit of ${inMib(MAX_VALUE_BYTES)}`);
  const line = shorten(subject.replace(/\p{Cc}+/gu, " ").trim(), MAX_SUBJECT_LENGTH);
  return { type: "mail", id, to: written.map(parseMailbox), subject: line, text, html };
}

export const warnOfNoServer = (path: string[], { email }: Limits): Finding[] =>
  email === false ? [{ path, message: "no mail can be sent, since the configuration has no email key" }] : [];

const isEmail = (channel: string): boolean => channel.toLowerCase() === "email";
const unsupported = (channel: string): string =>
  `channel "${shorten(channel, 40)}" is not supported; the only channel is email`;

export const notify = defineKind({
  name: "notify",
  group: "call",
  summary: "Sends an email",
  output: ["message_id", "accepted", "rejected"],
  defaultTimeoutMs: 60_000,
  remote: true,
  fields: {
    to: json,
    subject: text,
    text: text.optional(),
    html: text.optional(),
    channel: z.string().default("email"),
  },
  placementAt: ([field]) => (field === "to" ? "recipients" : field === "html" ? "html" : "text"),
  warn: ({ channel }, limits) =>
    typeof channel === "string" && !isTemplated(channel) && !isEmail(channel)
      ? [{ path: ["channel"], message: `${unsupported(channel)}; post to a chat with an http step` }]
      : warnOfNoServer(["kind"], limits),
  begin({ channel, ...draft }, { idempotencyKey }): Action<null> {
    try {
      if (!isEmail(channel)) throw new Error(unsupported(channel));
      return { type: "call", call: compose(idempotencyKey, draft), memo: null };
    } catch (error) {
      return failForGood(messageOf(error));
    }
  },
  onReply: done,
});
