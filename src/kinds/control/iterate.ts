import { z } from "zod";
import { condition } from "../../expressions/fields.ts";
import { lazyObject } from "../../expressions/lazy.ts";
import type { Json, JsonObject } from "../../values/json.ts";
import { MAX_ITERATIONS } from "../../values/limits.ts";
import { COLLECT_PATHS, type Collect, collect, collected } from "../fields.ts";
import { type Action, type Container, defineKind, done, fail } from "../kind.ts";

type Plan = { max?: number; collect?: Collect };

const NAMES = ["iteration", "last", "result", "results"];

const lastOf = ({ ended, end }: Container<Plan>): Json => (ended ? end(ended - 1).output : null);

const localsAt = (container: Container<Plan>, iteration: number): JsonObject =>
  lazyObject(
    () => NAMES,
    (name) => {
      if (name === "last" || name === "result") return lastOf(container);
      if (name === "results") return container.outputs();
      return name === "iteration" ? iteration : undefined;
    },
  );

function conclude(container: Container<Plan>, id: string): Action<Plan> {
  const { collect } = container.memo;
  const output = collect ? container.outputs() : lastOf(container);
  return { ...done(output), write: collected(collect, id, output) };
}

export const iterate = defineKind({
  name: "iterate",
  group: "control",
  summary: "Runs a body again and again, while or until a condition holds",
  output: "the last result; with `collect`, a list of all",
  contains: "body",
  fields: { max_iterations: z.int().min(1).max(MAX_ITERATIONS).optional(), collect: collect.optional() },
  literals: { while: condition.optional(), until: condition.optional() },
  writesAt: COLLECT_PATHS,
  localNames: () => NAMES,
  localsOf: (container: Container<Plan>, slot) => localsAt(container, Number(slot)),
  begin: ({ max_iterations, collect }) => ({ type: "contain", memo: { max: max_iterations, collect } }),
  async steer(container, { id, holds }, conditions, end) {
    if (end?.error !== undefined) return fail(end.error);
    const { memo, ended } = container;
    const isOver =
      (end && conditions.until && (await holds(conditions.until, localsAt(container, ended - 1)))) ||
      ended === memo.max ||
      (conditions.while && !(await holds(conditions.while, localsAt(container, ended))));
    if (isOver) return conclude(container, id);
    if (ended === MAX_ITERATIONS)
      return fail(`no condition ended the loop within the limit of ${MAX_ITERATIONS} iterations (max_iterations)`);
    return { type: "steer", memo, open: [ended] };
  },
});
