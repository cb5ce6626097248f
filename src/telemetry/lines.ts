/** A run's lines in the log. They hold names, times and errors, and never an input, an output or a question. */
import type { Logger } from "pino";
import { discreet, type Happening, hasGoneWrong, type Observed } from "./happenings.ts";

export function logHappening(log: Logger, run: Observed, happening: Happening, traceId?: string): void {
  const about = { event: happening.type, run: run.id, workflow: run.workflow, trace_id: traceId };
  switch (happening.type) {
    case "run.started": {
      const { start, principal, parent, retryOf } = run;
      return log.info({ ...about, start, principal, parent: parent ?? undefined, retry_of: retryOf }, "run started");
    }
    case "run.ended": {
      const { status, error, createdAt } = run;
      const outcome = { status, duration_ms: happening.at - createdAt, error: discreet(error) };
      return log[hasGoneWrong(run) ? "warn" : "info"]({ ...about, ...outcome }, `run ${status}`);
    }
    case "step.retrying": {
      const { id, kind, attempt, error } = happening.step;
      return log.warn({ ...about, step: id, kind, attempt, error: discreet(error) }, "step will be tried again");
    }
    case "step.ended": {
      const { id, kind, attempt, status, error, startedAt, finishedAt } = happening.step;
      const level = error ? "warn" : "debug";
      if (!log.isLevelEnabled(level)) return;
      const outcome = { status, duration_ms: finishedAt - startedAt, error: discreet(error) };
      return log[level]({ ...about, step: id, kind, attempt, ...outcome }, `step ${status}`);
    }
    case "gate.opened":
      return log.info({ ...about, step: happening.step, gate: happening.gate }, "gate opened");
    default:
      happening satisfies never;
  }
}
