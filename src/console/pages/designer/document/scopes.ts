/** The canvas shows one graph at a time: the top level, or a body. */
import { type JsonObject, type Path, valueAt } from "../../../../values/json.ts";
import { type Outline, type OutlineStep, outlineOf } from "../../../components/graph/outline.ts";

export interface Scope {
  /** It begins the site of each step in it. */
  prefix: string;
  /** From the document to its `steps`. */
  path: Path;
  /** For a body: the step that holds it, where that lies, and the name of the branch. */
  holder?: { step: OutlineStep; scope: Scope; branch: string };
}

export const TOP: Scope = { prefix: "", path: ["steps"] };

export const outlineIn = (document: JsonObject, { path, prefix }: Scope): Outline =>
  outlineOf(valueAt(document, path), prefix);

/** The innermost graph that exists on the way to a site, or to a body's prefix. */
export function scopeOf(document: JsonObject, site: string, scope = TOP): Scope {
  for (const step of outlineIn(document, scope).steps) {
    const body = step.bodies.find(({ prefix }) => site.startsWith(prefix));
    if (!body) continue;
    const holder = { step, scope, branch: body.name };
    return scopeOf(document, site, { prefix: body.prefix, path: [...scope.path, step.id, ...body.path], holder });
  }
  return scope;
}

/** Whether a site is that step, or lies inside it. */
export const isWithin = (site: string, step: string): boolean =>
  site === step || site.startsWith(`${step}.`) || site.startsWith(`${step}{`);
