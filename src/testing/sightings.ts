/** What the runs of a test have done, step by step. */
import { isSettled, type StepView } from "../protocol/runs.ts";
import type { VirtualRun } from "../simulation/virtual-run.ts";

/** One instance of a step, as it last stood. `times` counts how often it has begun, without its retries. */
export type Sighting = StepView & { run: VirtualRun; times: number };

export function sightingsIn(run: VirtualRun): Sighting[] {
  const latest = new Map<string, Sighting>();
  for (const entry of run.history) {
    if (entry.type !== "step") continue;
    const { step } = entry;
    const before = latest.get(step.id);
    const begins = step.attempt > 0 && (!before?.attempt || isSettled(before.status));
    latest.set(step.id, { ...step, run, times: (before?.times ?? 0) + Number(begins) });
  }
  // The history leaves out the outputs of the top level, and its steps that are still pending.
  for (const { id, kind, status, attempt, output, error } of run.state.scopes[""]?.steps ?? [])
    latest.set(id, { id, kind, status, attempt, output, error, run, times: latest.get(id)?.times ?? 0 });
  return [...latest.values()];
}
