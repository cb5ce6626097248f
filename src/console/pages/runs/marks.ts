/** How a run stands, as its graph shows it. */
import { isSettled, type StepStatus } from "../../../protocol/runs.ts";
import { valueAt } from "../../../values/json.ts";
import type { RunRecord, StepRecord } from "../../api/records.ts";
import { formatCount, formatSpan } from "../../components/format.ts";
import type { Mark } from "../../components/graph/graph.tsx";
import type { Line } from "../../components/graph/scene.ts";
import { type History, hasFailed, type Tally } from "./history.ts";

/** Of many instances, the first of these that any has stands for all. */
const PRECEDENCE: StepStatus[] = [
  "running",
  "suspended",
  "failed",
  "timeout",
  "done",
  "cancelled",
  "skipped",
  "pruned",
];

function noteOn({
  status,
  attempt,
  error,
  started_at,
  finished_at,
  compensation,
  kept,
}: StepRecord): string | undefined {
  if (compensation) return compensation.status === "done" ? "undone" : `undo ${compensation.status}`;
  if (status === "suspended") return error ? `attempt ${attempt} failed` : "waiting";
  if (status === "running") return attempt > 1 ? `attempt ${attempt}` : undefined;
  if (status !== "done") return status === "pending" ? undefined : status;
  if (kept) return "kept";
  if (error) return "went on after an error";
  const ms = started_at && finished_at ? Date.parse(finished_at) - Date.parse(started_at) : 0;
  return [ms && formatSpan(ms), attempt > 1 && `${attempt} attempts`].filter(Boolean).join(", ") || undefined;
}

function markOfMany(tally: Tally): Mark {
  const failed = (tally.failed ?? 0) + (tally.timeout ?? 0);
  const open = (tally.running ?? 0) + (tally.suspended ?? 0);
  const counts = { failed, done: tally.done, open: failed ? 0 : open };
  const words = Object.entries(counts).flatMap(([word, count]) => (count ? `${formatCount(count)} ${word}` : []));
  return { status: PRECEDENCE.find((status) => tally[status]) ?? "pending", note: words.join(", ") || undefined };
}

export function marksOf(run: RunRecord, history: History): Map<string, Mark> {
  const marks = new Map<string, Mark>();
  const mark = (site: string, step: StepRecord): unknown =>
    marks.set(site, { status: step.status, note: noteOn(step) });
  for (const [site, tally] of history.tallies) {
    const only = history.byId.get(site);
    if (only) mark(site, only.latest);
    else marks.set(site, markOfMany(tally));
  }
  for (const [id, step] of Object.entries(run.steps)) mark(id, step);
  return marks;
}

export function wasTaken({ from, to, type }: Line, run: RunRecord, marks: Map<string, Mark>): boolean {
  const [source = "pending", target = "pending"] = [marks.get(from)?.status, marks.get(to)?.status];
  const chosen = valueAt(run.steps[from]?.output, ["goto"]);
  if (type === "choice" && chosen !== undefined) return chosen === to;
  const hasBegun = run.steps[to] ? run.steps[to].attempt > 0 : !["pending", "pruned", "skipped"].includes(target);
  if (!hasBegun || source === "pending") return false;
  return type === "recovery" ? source === "failed" || source === "timeout" : source === "done" || !run.steps[from];
}

/** The step that most wants a look: one that is under way, or else one that failed. */
export function focusOf({ steps, status }: RunRecord): string | undefined {
  const all = Object.entries(steps);
  const open = all.find(([, step]) => step.status !== "pending" && !isSettled(step.status));
  return (open ?? all.findLast(([, step]) => status !== "completed" && hasFailed(step.status)))?.[0];
}
