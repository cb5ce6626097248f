/** The steps that wait for people. */
import { z } from "zod";
import type { Vote } from "../../protocol/gates.ts";
import type { Audience } from "../../protocol/principals.ts";
import type { JsonObject } from "../../values/json.ts";
import { jsonSchema } from "../../values/json-schema.ts";
import { MAX_APPROVERS } from "../../values/limits.ts";
import { json, labels, oneOrMany, text } from "../../values/shapes.ts";
import { routeAt, stepId } from "../fields.ts";
import { defineKind, done, fail } from "../kind.ts";
import { gateNotify, warnOfGateNotify } from "./gate-notify.ts";

const approverRole = z.enum(["operator", "user"]);
export const approvers = z
  .union([
    approverRole,
    z.strictObject({ role: approverRole.optional(), ids: oneOrMany(z.string()).optional(), labels: labels.optional() }),
  ])
  .transform((to, context): Audience => {
    if (typeof to === "string") return { roles: [to] };
    if (!to.role && !to.ids && !Object.keys(to.labels ?? {}).length) context.addIssue("it needs a role, ids or labels");
    return { roles: to.role && [to.role], ids: to.ids, labels: to.labels };
  });

const presentVote = (vote: Vote): JsonObject => ({
  by: vote.by,
  decision: vote.type,
  at: new Date(vote.at).toISOString(),
  comment: vote.type === "answer" ? null : vote.comment,
});

export const approval = defineKind({
  name: "approval",
  group: "wait",
  summary: "Waits until people approve or deny",
  output: ["approved", "by", "at", "comment", "votes"],
  fields: {
    question: text,
    details: json.default(null),
    to: approvers.optional(),
    required: z.int().min(1).max(MAX_APPROVERS).default(1),
    allow_initiator: z.boolean().default(true),
  },
  literals: { on_timeout: stepId.optional(), on_deny: stepId.optional(), notify: gateNotify.optional() },
  warn: warnOfGateNotify,
  routes: ({ on_timeout, on_deny }) => [
    ...routeAt("on_timeout", on_timeout),
    ...routeAt("on_deny", on_deny === "continue" ? undefined : on_deny),
  ],
  begin({ question, details, to = null, required, allow_initiator: allowInitiator, notify }) {
    const named = to?.ids && new Set(to.ids).size;
    if (named !== undefined && named < required) return fail(`required is ${required}, but to.ids names only ${named}`);
    return {
      type: "gate",
      terms: { kind: "approval", question, details, schema: null, to, required, allowInitiator },
      notify,
    };
  },
  onVotes(cast, { on_deny }) {
    const votes = cast.map(presentVote);
    const { decision, by = null, at = null, comment = null } = votes.at(-1) ?? {};
    const output = { approved: decision === "approve", by, at, comment, votes };
    if (output.approved || on_deny === "continue") return done(output);
    const error = `denied by ${by}${comment ? `: ${comment}` : ""}`;
    return on_deny === undefined
      ? { type: "refuse", error, output }
      : { ...fail(error), output, final: true, goto: on_deny };
  },
});

const operators = z
  .union([z.string(), z.strictObject({ role: z.string().default("operator"), labels: labels.optional() })])
  .transform((to, context): Audience => {
    const { role, labels } = typeof to === "string" ? { role: to, labels: undefined } : to;
    if (role !== "operator")
      context.addIssue(`\`to\` names role ${role}, who could never see the task; an approval can name users`);
    return { roles: ["operator"], labels };
  });

export const human = defineKind({
  name: "human",
  group: "wait",
  summary: "Waits for a person's answer",
  output: "the answer",
  defaultTimeoutMs: 24 * 3_600_000,
  fields: { question: text, schema: jsonSchema.optional(), to: operators.optional() },
  literals: { on_timeout: stepId.optional(), notify: gateNotify.optional() },
  warn: warnOfGateNotify,
  routes: ({ on_timeout }) => routeAt("on_timeout", on_timeout),
  begin: ({ question, schema, to = null, notify }) => ({
    type: "gate",
    notify,
    terms: {
      kind: "human",
      question,
      details: null,
      schema: schema?.source ?? null,
      to,
      required: 1,
      allowInitiator: true,
    },
  }),
  onVotes: ([vote]) => done(vote?.type === "answer" ? vote.answer : null),
});
