/** What a call gives back. The reader is a model, so a run that goes on comes with what to do about it. */
import type { CallToolResult, TextContent } from "@modelcontextprotocol/server";
import type { Refusal } from "../../operations/refusal.ts";
import type { Outcome } from "../../operations/tools/offered.ts";
import type { Standing } from "../../operations/tools/standing.ts";
import { hasEnded } from "../../protocol/runs.ts";
import { asText, type Json } from "../../values/json.ts";

export const INSTRUCTIONS =
  "These tools run durable workflows. A call that returns {run, status} has started a run that goes on by itself. " +
  "Do not repeat the call, which would start another: collect the output with workflow.wait. " +
  "If the result has a gate, a person must answer it at gate.url. No tool can.";

const text = (words: string): TextContent => ({ type: "text", text: words });

/** The value is text too, for clients that read no structured content. */
const giving = (value: Json, ...notes: string[]): CallToolResult => ({
  content: [asText(value), ...notes].map(text),
  structuredContent: value,
});

function howToFollow({ run, gate }: Standing): string {
  const why = gate ? `The run waits for a person to answer at ${gate.url}, and then goes on.` : "The run goes on.";
  return `${why} Do not start it again. To collect its output, call workflow.wait with ${JSON.stringify({ run })}.`;
}

function resultOfRun(standing: Standing): CallToolResult {
  const { run, status, output = null, error } = standing;
  if (status === "completed") return giving(output);
  if (!hasEnded(status)) return giving(standing, howToFollow(standing));
  const reason = `run ${run} ended as ${status}${error ? `: ${error}` : ""}`;
  return { isError: true, content: [text(reason)], structuredContent: standing };
}

export function resultOf(outcome: Outcome): CallToolResult {
  if (outcome.type === "built-in") {
    const { run, status } = outcome.result as Partial<Standing>;
    const goesOn = run && status && !hasEnded(status);
    return goesOn ? resultOfRun(outcome.result as Standing) : giving(outcome.result);
  }
  const { type, standing } = outcome;
  const result = type === "async" ? giving(standing, howToFollow(standing)) : resultOfRun(standing);
  // An output may itself look like {run, status}, so a program needs to be told apart from it.
  return { ...result, _meta: { "stepwell/run": standing.run, "stepwell/status": standing.status } };
}

export const refusalOf = ({ message }: Refusal): CallToolResult => ({ isError: true, content: [text(message)] });
