/** The steps that wait for a run, whoever started it, or cancel one. */
import { letter, replyTo } from "../../protocol/letters.ts";
import { MAX_REASON_LENGTH } from "../../protocol/pauses.ts";
import { boundOf, isRunId, noSuchRun } from "../../protocol/reach.ts";
import type { Ending, RunSummary } from "../../protocol/runs.ts";
import type { Json } from "../../values/json.ts";
import { text } from "../../values/shapes.ts";
import { shorten } from "../../values/text.ts";
import { runId } from "../fields.ts";
import {
  type Action,
  defineKind,
  done,
  type Failure,
  fail,
  failForGood,
  type StepContext,
  type Success,
} from "../kind.ts";

export const outcomeOf = ({ run, status, output, error, lost }: Ending): Success | Failure =>
  lost ? failForGood(`run ${run} has ended, but ${lost}`) : done({ run, status, output, error });

/** Both `workflow.wait` and `wait {on: run}`. */
export const FOLLOWING = {
  summary: "Waits for another run to end, however it ends",
  output: ["run", "status", "output", "error"],
  fields: { run: runId },
  begin({ run }: { run: string }, { run: own, self, attemptId: name }: StepContext): Action<string> {
    if (!isRunId(run)) return fail(noSuchRun(run));
    if (run === own.id) return fail("a run cannot wait for its own end");
    const subscription = { type: "subscribe" as const, name, blank: replyTo(self), onlyOf: boundOf(own)?.id };
    return {
      type: "wait",
      memo: run,
      waitsFor: `the end of run ${run}`,
      tell: [letter("Run", run, "event", subscription)],
      abandon: [letter("Run", run, "event", { type: "unsubscribe", name })],
    };
  },
  onHeard: (ending: Json, run: string): Action<string> => (ending ? outcomeOf(ending as Ending) : fail(noSuchRun(run))),
};

export const workflowWait = defineKind({ name: "workflow.wait", group: "wait", ...FOLLOWING });

type Cancellation = { run: string; reason: string };

export const workflowCancel = defineKind({
  name: "workflow.cancel",
  group: "wait",
  summary: "Cancels a run",
  output: ["ok", "run"],
  asks: true,
  fields: { run: runId, reason: text.optional() },
  begin({ run, reason: written }, { run: own }): Action<Cancellation> {
    const reason = shorten(written ?? `cancelled by run ${own.id}`, MAX_REASON_LENGTH);
    if (!isRunId(run)) return fail(noSuchRun(run));
    if (run === own.id) return { type: "finish", status: "cancelled", output: { ok: true, run }, reason };
    const ask = letter("Lookup", undefined, "summaries", { runs: [run], onlyOf: boundOf(own)?.id });
    return { type: "wait", memo: { run, reason }, busy: true, ask };
  },
  onHeard(value, { run, reason }: Cancellation, { run: own }) {
    if (!(value as unknown as RunSummary[])[0]) return fail(noSuchRun(run));
    return {
      ...done({ ok: true, run }),
      tell: [letter("Run", run, "event", { type: "cancel", by: own.principal, reason })],
    };
  },
});
