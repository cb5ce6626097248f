/** Warns of a `finish` that has a path to it, which no run can take. */
import type { Graph, Step } from "./definition.ts";
import type { Report } from "./report.ts";

const neverRuns = ({ when }: Step): boolean => when?.source === "false";

/** It leaves nothing for the steps that depend on it. */
const stopsShort = ({ kind, onError }: Step): boolean =>
  kind.name === "finish" || (kind.name === "fail" && onError !== "continue");

export function warnOfDeadEnds({ steps }: Graph, report: Report): void {
  if (report.problems.some(({ severity }) => severity === "error")) return;
  const reached = new Set(steps.filter(({ kind }) => kind.group === "start"));
  for (const step of reached) {
    for (const follower of step.followers)
      if (!neverRuns(follower) && (!stopsShort(step) || follower.routers.includes(step))) reached.add(follower);
  }
  for (const step of steps) {
    if (step.kind.name !== "finish" || reached.has(step)) continue;
    report.warn(
      ["steps", step.id],
      `step "${step.id}": this finish is unreachable: each way to it passes a fail, another finish or a \`when\` that is always false`,
    );
  }
}
