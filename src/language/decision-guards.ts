/** A `when: {noul}` becomes a `decide` step, `<id>.when`, which takes the guarded step's place in the graph. */
import { type Environment, Expression } from "../expressions/expression.ts";
import { isObject, type Json, type JsonObject, valueAt } from "../values/json.ts";
import type { Report } from "./report.ts";
import { compileStep, type Draft, type Surroundings } from "./step.ts";

class Holds extends Expression {
  override readonly roots = ["steps"];

  evaluate({ names }: Environment): Json {
    const output = valueAt(names, ["steps", this.source, "output"]);
    return Number(valueAt(output, ["holds", "noul"])) >= 0.5 && !valueAt(output, ["unsure"]);
  }
}

function defaultState(needs: string[], { names }: Surroundings): Json {
  if (needs.length) return Object.fromEntries(needs.map((need) => [need, `{{ steps.${need}.output }}`]));
  return names.includes("item") ? "{{ item }}" : "{{ inputs }}";
}

/** The draft, after the step for its guard if it has one. */
export function withGuard(draft: Draft, written: Json, around: Surroundings, outer: Report): Draft[] {
  const { id, step, needs } = draft;
  if (!step?.literals.when || !isObject(written) || !isObject(written.when)) return [draft];
  if (valueAt(written, ["body", "steps", "when"]) !== undefined)
    draft.report.error(["body", "steps", "when"], `"${id}.when" names its guard; give this step another id`, true);
  const { noul = null, ...rest } = written.when;
  const decide: JsonObject = {
    kind: "decide",
    state: defaultState(needs, around),
    questions: { holds: { noul } },
    ...rest,
  };
  const asked = compileStep("when", decide, { ...around, site: `${step.site}.` }, outer.within([id]));
  const guardId = `${id}.when`;
  step.guard =
    asked.step && Object.assign(asked.step, { id: guardId, literals: { ...asked.step.literals, guards: true } });
  step.when = new Holds(guardId);
  const inDoubt = draft.inDoubt.includes(id) ? [guardId] : [];
  return [
    { ...asked, id: guardId, needs, inDoubt, report: draft.report },
    { ...draft, needs: [guardId] },
  ];
}
