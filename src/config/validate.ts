import { type Diagnostic, Source } from "../language/source.ts";
import { loadWorkflowFile } from "./load.ts";

export type Validation = { valid: boolean; errors: Diagnostic[]; warnings: Diagnostic[] };

/**
 * Checks a workflow's YAML or JSON, as `stepwell validate` checks a workflow file by itself.
 * `file` only names it in the diagnostics.
 */
export function validate(text: string, { file = "workflow.yaml" }: { file?: string } = {}): Validation {
  if (typeof text !== "string")
    throw new TypeError("validate takes a workflow's text; for an object, use JSON.stringify");
  const { diagnostics } = loadWorkflowFile(new Source(file, text), {});
  const errors = diagnostics.filter(({ severity }) => severity === "error");
  return { valid: !errors.length, errors, warnings: diagnostics.filter(({ severity }) => severity === "warning") };
}
