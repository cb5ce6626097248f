/** A gate's `notify`. It is rendered apart from the gate's fields, so that a fault in it cannot fail the gate. */
import { z } from "zod";
import type { Expression } from "../../expressions/expression.ts";
import { templated } from "../../expressions/fields.ts";
import type { MailCall } from "../../protocol/calls.ts";
import type { Gate } from "../../protocol/gates.ts";
import { duration } from "../../values/duration.ts";
import { asText, type JsonObject } from "../../values/json.ts";
import type { Finding } from "../../values/shapes.ts";
import { compose, warnOfNoServer } from "../calls/notify.ts";
import type { Limits, StepContext } from "../kind.ts";

export const gateNotify = z.strictObject({
  to: templated("recipients"),
  subject: templated().optional(),
  text: templated().optional(),
  remind_every: duration
    .refine((ms) => ms >= 1000, { error: "it must be at least 1s", when: ({ issues }) => !issues.length })
    .optional(),
});
export type GateNotify = z.output<typeof gateNotify>;

export const warnOfGateNotify = (written: JsonObject, limits: Limits, at: string[] = []): Finding[] =>
  "notify" in written ? warnOfNoServer([...at, "notify"], limits) : [];

export async function draftGateMail(
  notify: GateNotify,
  { id, kind, question, deadlineAt }: Gate,
  url: string,
  { evaluate }: StepContext,
): Promise<MailCall> {
  const textOf = async (written: Expression | undefined, otherwise: string): Promise<string> =>
    written ? asText(await evaluate(written)) : otherwise;
  const subject = await textOf(notify.subject, `${kind === "approval" ? "Approval" : "Answer"} needed: ${question}`);
  const closing = deadlineAt === null ? "" : `\n\nOpen until ${new Date(deadlineAt).toUTCString()}.`;
  const text = await textOf(notify.text, question + closing);
  return compose(id, { to: await evaluate(notify.to), subject, text: text.includes(url) ? text : `${text}\n\n${url}` });
}
