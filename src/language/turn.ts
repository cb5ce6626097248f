/** The workflow that Stepwell writes for a conversation's agent. Each turn is one run of it. */
import { TURN } from "../protocol/conversations.ts";
import type { Definition } from "./definition.ts";
import { hashOf } from "./hash.ts";
import { recompile } from "./workflow.ts";

/** As a CEL string with its braces escaped, so that no part of the text is taken for a placeholder. */
const verbatim = (text: string): string => `CEL: ${JSON.stringify(text).replaceAll("{", "\\u007b")}`;

/** The instruction is in the definition, and not in the inputs, which whoever sent the message can read. */
export function turnWorkflow(instruction: string): Definition {
  const document = {
    name: TURN,
    durable: true,
    concurrency: { max_runs: "unlimited" },
    steps: {
      start: { kind: "manual" },
      answer: {
        kind: "agent",
        depends_on: "start",
        system: verbatim(instruction),
        context: "{{ inputs.earlier }}",
        instruction: "{{ inputs.message }}",
      },
      done: { kind: "finish", depends_on: "answer", output: "{{ steps.answer.output }}" },
    },
  };
  return recompile(document, hashOf(document));
}
