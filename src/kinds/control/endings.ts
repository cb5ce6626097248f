/** The steps that end a run, fail on purpose, or only mark a place. */
import { condition } from "../../expressions/fields.ts";
import { json, text } from "../../values/shapes.ts";
import { shorten } from "../../values/text.ts";
import { defineKind, done, fail } from "../kind.ts";

export const finish = defineKind({
  name: "finish",
  aliases: ["end"],
  group: "control",
  summary: "Ends the run with a status and an output",
  output: "its `output`",
  fields: { status: text.default("completed"), output: json.default(null), reason: text.optional() },
  begin({ status, output, reason }) {
    if (status === "completed" || status === "refused" || status === "cancelled") {
      return { type: "finish", status, output, reason };
    }
    return { type: "finish", status: "failed", output, reason: reason ?? `finished with status "${status}"` };
  },
});

export const failKind = defineKind({
  name: "fail",
  group: "control",
  summary: "Fails on purpose",
  output: "its `code`",
  fields: { message: text.default("deliberate failure"), code: json.optional() },
  begin: ({ message, code }) => ({ ...fail(message), output: code }),
});

export const assert = defineKind({
  name: "assert",
  group: "control",
  summary: "Fails unless a condition is true",
  output: "true",
  fields: { message: text.optional() },
  literals: { condition },
  begin: async ({ condition, message }, { holds }) =>
    (await holds(condition)) ? done(true) : fail(message ?? `assertion failed: ${condition.source}`),
});

export const noop = defineKind({
  name: "noop",
  group: "control",
  summary: "Does nothing; joins or names a place in the graph",
  output: "null",
  begin: () => done(null),
});

/** The name goes into the run's history. */
const MAX_NAME_LENGTH = 200;

export const checkpoint = defineKind({
  name: "checkpoint",
  group: "control",
  summary: "Saves the run's record before it goes on",
  output: "null",
  fields: { name: text.optional() },
  begin: ({ name = null }) => ({ ...done(null), checkpoint: { name: name && shorten(name, MAX_NAME_LENGTH) } }),
});
