import { CHECK_DRAFT } from "../../protocol/builds.ts";
import { text } from "../../values/shapes.ts";
import { defineKind, done } from "../kind.ts";

/** Only a build has it, so it is not in the registry. It is a call because its verdict depends on the configuration. */
export const checkDraft = defineKind({
  name: CHECK_DRAFT,
  group: "call",
  summary: "Checks a model's draft of a workflow",
  fields: { answer: text },
  begin: ({ answer }) => ({
    type: "call",
    call: { type: "built-in", name: CHECK_DRAFT, args: { answer }, caller: { grantee: "root" } },
    memo: null,
  }),
  onReply: done,
});
