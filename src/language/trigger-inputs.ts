/** Nobody is there to hear that a trigger's inputs were refused, so what can be told at load is told then. */
import { isTemplated } from "../expressions/placeholders.ts";
import { isObject, type JsonObject, valueAt } from "../values/json.ts";
import { shorten } from "../values/text.ts";
import type { Graph } from "./definition.ts";
import type { Report } from "./report.ts";

export function warnOfTriggerInputs(document: JsonObject, { steps }: Graph, report: Report): void {
  const required = [valueAt(document, ["inputs", "schema", "required"]) ?? []].flat();
  for (const { id, kind, literals } of steps) {
    if (kind.group !== "start" || kind.name === "manual" || kind.name === "a2a" || literals.into) continue;
    const inputs = valueAt(document, ["steps", id, "inputs"]) ?? {};
    if (!isObject(inputs)) continue;
    const own = report.within(["steps", id], `step "${id}"`);
    const lacking = required.filter((name) => typeof name === "string" && !Object.hasOwn(inputs, name));
    if (lacking.length) {
      const names = shorten(lacking.join(", "), 200);
      own.warn([], `it can make no run: inputs.schema requires ${names}, which this start's \`inputs\` do not give`);
    }
    if (kind.name !== "once") continue;
    for (const [name, value] of Object.entries(inputs)) {
      if (typeof value === "string" && isTemplated(value))
        own.warn(["inputs", name], "the inputs of a once start are not rendered, so this stays literal text");
    }
  }
}
