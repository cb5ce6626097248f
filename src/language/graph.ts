/** Compiles the steps of the top level or of a body, and the bodies inside them. */

import type { Kind } from "../kinds/kind.ts";
import { isObject, type Json, type JsonObject } from "../values/json.ts";
import { MAX_BODY_DEPTH } from "../values/limits.ts";
import { NAME_PATTERN, NAME_RULE, unknownField } from "../values/shapes.ts";
import { spendOnLoad } from "../values/work.ts";
import { withGuard } from "./decision-guards.ts";
import type { Graph } from "./definition.ts";
import { link } from "./links.ts";
import type { Report } from "./report.ts";
import { compileStep, type Draft, type Surroundings } from "./step.ts";

const OPERATIONS_PER_STEP = 150;

type Around = Omit<Surroundings, "compileBodies">;

function checkEnds(drafts: Draft[], isBody: boolean, report: Report): void {
  const finishes = drafts.filter(({ isFinish }) => isFinish);
  const starts = drafts.filter(({ isStart }) => isStart);
  if (isBody) {
    for (const { report } of finishes)
      report.error(["kind"], "a body cannot hold a finish; its result is its last step's output");
    for (const { step, report } of starts) if (step) report.error(["kind"], "a body cannot hold a start node");
    return;
  }
  if (!starts.length) report.error([], "a start node is required, such as {kind: manual}", true);
  if (!finishes.length) report.error([], "a `finish` step is required", true);
}

export function compileGraph(steps: JsonObject, around: Around, depth: number, report: Report): Graph {
  const surroundings: Surroundings = {
    ...around,
    compileBodies: (kind, written, inner, report) => compileBodies(kind, written, inner, depth + 1, report),
  };
  const drafts = Object.entries(steps).flatMap(([id, written]) => {
    spendOnLoad(OPERATIONS_PER_STEP);
    if (!NAME_PATTERN.test(id)) report.error([id], `step id "${id}" ${NAME_RULE}`, true);
    return withGuard(compileStep(id, written, surroundings, report), written, surroundings, report);
  });
  checkEnds(drafts, depth > 0, report);
  return link(drafts, depth > 0);
}

function compileBody(body: Json, around: Around, depth: number, report: Report): Graph | undefined {
  const name = report.base.at(-1);
  if (!isObject(body) || !isObject(body.steps) || !Object.keys(body.steps).length) {
    return void report.error([], `${name} must be {steps: {…}}, with one step at least`);
  }
  for (const key of Object.keys(body)) if (key !== "steps") report.add([unknownField([key], `"${name}"`, ["steps"])]);
  return compileGraph(body.steps, around, depth, report.within(["steps"]));
}

function compileBodies(
  { name, contains }: Kind,
  written: JsonObject,
  around: Around,
  depth: number,
  report: Report,
): Map<string, Graph> {
  const bodies = new Map<string, Graph>();
  if (!contains) return bodies;
  const content = written[contains];
  if (content === undefined) report.error([], `kind "${name}" requires field "${contains}"`);
  else if (depth > MAX_BODY_DEPTH)
    report.error([contains], `bodies are nested deeper than the limit of ${MAX_BODY_DEPTH}`, true);
  else if (contains === "body") {
    const graph = compileBody(content, around, depth, report.within([contains]));
    if (graph) bodies.set("", graph);
  } else if (!isObject(content) || !Object.keys(content).length) {
    report.error([contains], "branches must be a map from names to bodies, with one at least");
  } else {
    for (const [branch, body] of Object.entries(content)) {
      if (!/^[\w-]{1,64}$/.test(branch))
        report.error(
          [contains, branch],
          `branch "${branch}" must be named by at most 64 letters, digits, _ and -`,
          true,
        );
      const site = `${around.site.slice(0, -1)}{${branch}}.`;
      const graph = compileBody(body, { ...around, site }, depth, report.within([contains, branch]));
      if (graph) bodies.set(branch, graph);
    }
  }
  return bodies;
}
