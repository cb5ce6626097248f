/** A workflow's `concurrency`. */
import { z } from "zod";
import { OVERFLOWS } from "../protocol/admission.ts";
import type { JsonObject } from "../values/json.ts";
import { MAX_WORKFLOW_RUNS } from "../values/limits.ts";
import { type Concurrency, everyStepOf, type Graph, opensGates, outermostOf } from "./definition.ts";
import type { Report } from "./report.ts";

const DEFAULT_MAX_RUNS = 4;

export const concurrency = z.strictObject({
  max_runs: z.union([z.int().min(1).max(MAX_WORKFLOW_RUNS), z.literal("unlimited")]).optional(),
  on_overflow: z.enum(OVERFLOWS).optional(),
  scope: z.enum(["workflow", "key"]).optional(),
});

type Written = z.output<typeof concurrency>;

export const concurrencyOf = ({
  max_runs = DEFAULT_MAX_RUNS,
  on_overflow,
  scope,
}: Written = {}): Concurrency | undefined =>
  max_runs === "unlimited"
    ? undefined
    : { maxRuns: max_runs, overflow: on_overflow ?? "queue", byKey: scope === "key" };

export function checkConcurrency(document: JsonObject, graph: Graph | undefined, report: Report): void {
  const { data: written } = concurrency.prefault({}).safeParse(document.concurrency);
  if (!written) return;
  if (written.scope === "key" && document.key === undefined)
    report.error(["concurrency", "scope"], "concurrency.scope: key needs a `key:` template");
  for (const field of ["on_overflow", "scope"] as const) {
    if (written.max_runs === "unlimited" && written[field])
      report.warn(["concurrency", field], `concurrency.${field} has no effect with max_runs: unlimited`);
  }
  const gate = graph && everyStepOf(graph).find(opensGates);
  if (!gate || written.max_runs !== undefined || written.scope === "key") return;
  report.warn(
    ["steps", outermostOf(gate.site)],
    `step "${gate.site}" waits for people, and concurrency is at its default of ${DEFAULT_MAX_RUNS} live runs, so ` +
      `${DEFAULT_MAX_RUNS} unanswered gates hold back every later run; set concurrency.max_runs to a number or to unlimited`,
  );
}
