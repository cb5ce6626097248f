/** What a slice's history amounts to. The log, the metrics and the spans are all made from this, so they agree. */
import { type HistoryEntry, hasEnded, isSettled, type RunSummary, type StepView } from "../protocol/runs.ts";
import type { Traced } from "../protocol/spans.ts";
import { CALLBACK_PREFIX } from "../protocol/webhooks.ts";

export type Observed = RunSummary & Traced & { start: string };

export type EndedStep = Pick<StepView, "id" | "kind" | "status" | "attempt" | "error"> & {
  ticket: string;
  startedAt: number;
  finishedAt: number;
};

export type Happening =
  | { type: "run.started" }
  | { type: "run.ended"; at: number }
  | { type: "step.retrying"; step: StepView }
  | { type: "step.ended"; step: EndedStep }
  | { type: "gate.opened"; step: string; gate: string };

function happeningOf(entry: HistoryEntry): Happening | undefined {
  if (entry.type === "run") return hasEnded(entry.status) ? { type: "run.ended", at: entry.at } : undefined;
  if (entry.type === "gate.opened") return { type: entry.type, step: entry.step, gate: entry.gate };
  if (entry.type !== "step") return undefined;
  const { step, trace, at } = entry;
  if (!isSettled(step.status))
    return step.status === "suspended" && step.error ? { type: "step.retrying", step } : undefined;
  // Left out: a step that never began, one that a retry kept, and the late reply to one that has ended already.
  const { id, kind, status, attempt, error, startedAt, kept } = step;
  if (startedAt === undefined || kept || !trace) return undefined;
  const ended = { id, kind, status, attempt, error, ticket: trace.ticket, startedAt, finishedAt: at };
  return { type: "step.ended", step: ended };
}

export function* happeningsIn(history: HistoryEntry[], isFirst: boolean): Generator<Happening> {
  if (isFirst) yield { type: "run.started" };
  for (const entry of history) {
    const happening = happeningOf(entry);
    if (happening) yield happening;
  }
}

/** With its slashes as a URL or as JSON may spell them. */
const CALLBACK_TOKEN = new RegExp(String.raw`(${CALLBACK_PREFIX.slice(1)}(\\*/|%2F)[\w-]+\2)[\da-f]+`, "gi");

/** An error may quote a reply. Its secrets are masked already, but not the URL of a callback, which a run may read. */
export const discreet = (error: string | null | undefined): string | undefined =>
  error?.replace(CALLBACK_TOKEN, "$1***");

export const hasGoneWrong = ({ status }: { status: string }): boolean =>
  status === "failed" || status === "timeout" || status === "stalled";
