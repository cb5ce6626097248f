/** A step's `compensate`: one more step, in a graph of its own. */
import { isObject, type Json, type JsonObject, valueAt } from "../values/json.ts";
import type { Compensation, Step } from "./definition.ts";
import { link } from "./links.ts";
import type { Report } from "./report.ts";
import { compileStep, type Surroundings } from "./step.ts";

const ID = "compensate";

/** Any of them may be a step's id or a body's local name, and those may have hyphens. */
function wordsIn(written: Json): Set<string> {
  const words =
    JSON.stringify(written)
      .replaceAll(/\\./g, " ")
      .match(/[\w-]+/g) ?? [];
  return new Set([...words, ...words.flatMap((word) => word.split("-"))]);
}

export function compileCompensation(
  { kind, site }: Step,
  { compensate: written, body }: JsonObject,
  around: Surroundings,
  report: Report,
): Compensation | undefined {
  if (written === undefined || kind.group === "start") return undefined;
  if (kind.name === "finish") return void report.error([ID], "a finish has nothing to compensate", true);
  if (around.compensates) return void report.error([ID], "a compensation cannot have one of its own", true);
  if (valueAt(body ?? null, ["steps", ID]) !== undefined)
    report.error(["body", "steps", ID], `"${site}.${ID}" names its compensation; give this step another id`, true);
  if (isObject(written) && "depends_on" in written)
    return void report.error(
      [ID, "depends_on"],
      "a compensation has no depends_on: the last step done is undone first",
      true,
    );

  if (isObject(written) && isObject(written.when))
    return void report.error([ID, "when"], "a compensation cannot carry a decision guard", true);

  const draft = compileStep(ID, written, { ...around, site: `${site}.`, compensates: true }, report);
  if (draft.step && (draft.isStart || draft.isFinish))
    draft.report.error(["kind"], `a compensation cannot be a ${draft.isStart ? "start" : "finish"}`);
  for (const { path } of draft.routes) draft.report.error(path, "a compensation cannot route to another step");
  return { graph: link([{ ...draft, routes: [] }], true), words: wordsIn(written) };
}
