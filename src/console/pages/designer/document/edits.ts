/** What the canvas does to a document's steps and links. Each edit gives a new document. */
import { isObject, type Json, type JsonObject, mapValues, valueAt } from "../../../../values/json.ts";
import type { Link } from "../../../components/graph/outline.ts";
import { relabel } from "./positions.ts";
import { isWithin, outlineIn, type Scope } from "./scopes.ts";
import { freeKey, mapAt, put, putAfter, renameKey } from "./values.ts";

export type Ends = Pick<Link, "from" | "to">;

export const addStep = (
  document: JsonObject,
  { path }: Scope,
  id: string,
  step: JsonObject,
  after?: string,
): JsonObject => put(document, path, putAfter(mapAt(document, path), after, id, step));

/** From a branch or a switch, the link is a new case. From any other step it is a dependency. */
export function connect(document: JsonObject, scope: Scope, { from, to }: Ends): JsonObject {
  if (outlineIn(document, scope).links.some((link) => link.from === from && link.to === to)) return document;
  const { kind, cases } = mapAt(document, [...scope.path, from]);
  const casesAt = [...scope.path, from, "cases"];
  if (kind === "switch") return put(document, [...casesAt, freeKey(mapAt(cases), to)], to);
  if (kind === "branch") {
    const arms = Array.isArray(cases) ? cases : [];
    const open = arms.findIndex((arm) => !valueAt(arm, ["goto"]));
    return put(document, casesAt, put(arms, [open < 0 ? arms.length : open, "goto"], to));
  }
  const target = mapAt(document, [...scope.path, to]);
  const needs = [target.depends_on ?? []].flat();
  return put(
    document,
    [...scope.path, to],
    putAfter(target, "kind", "depends_on", needs.length ? [...needs, from] : from),
  );
}

const placeOf = ({ path }: Scope, link: Link) => [...path, link.type === "needs" ? link.to : link.from, ...link.path];

function cut(document: JsonObject, scope: Scope, isCut: (link: Link) => boolean): JsonObject {
  // From the last, so that the positions in a list stay right.
  return outlineIn(document, scope)
    .links.filter(isCut)
    .reduceRight((edited, link) => {
      const place = placeOf(scope, link);
      const isArm = link.path.length === 3;
      const without = put(edited, isArm ? place.slice(0, -1) : place, undefined);
      const field = place.slice(0, scope.path.length + 2);
      return JSON.stringify(valueAt(without, field)) === "[]" ? put(without, field, undefined) : without;
    }, document);
}

export const disconnect = (document: JsonObject, scope: Scope, { from, to }: Ends): JsonObject =>
  cut(document, scope, (link) => link.from === from && link.to === to);

const pointAt = (document: JsonObject, scope: Scope, link: Link, id: string): JsonObject =>
  put(document, placeOf(scope, link), link.path[0] === "on_error" ? `goto:${id}` : id);

/** Puts a step that exists into a link. A route keeps its condition, and now leads to the step. */
export function interpose(document: JsonObject, scope: Scope, { from, to }: Ends, id: string): JsonObject {
  const routes = outlineIn(document, scope).links.filter(
    (link) => link.from === from && link.to === to && link.type !== "needs",
  );
  const rerouted = routes.reduce((edited, link) => pointAt(edited, scope, link, id), document);
  return connect(connect(disconnect(rerouted, scope, { from, to }), scope, { from, to: id }), scope, { from: id, to });
}

export function removeStep(document: JsonObject, scope: Scope, id: string): JsonObject {
  const without = put(
    cut(document, scope, ({ from, to }) => from === id || to === id),
    [...scope.path, id],
    undefined,
  );
  return relabel(without, (site) => (isWithin(site, scope.prefix + id) ? undefined : site));
}

/** A body that has its own step of that id means its own. */
function withReadings(value: Json, from: string, to: string): Json {
  if (typeof value === "string") {
    const reading = /(?<![\w.])(steps(?:[./]|\[["']|\.`))([\w-]+)/g;
    return value.replace(reading, (whole, lead, id) => (id === from ? lead + to : whole));
  }
  if (Array.isArray(value)) return value.map((item) => withReadings(item, from, to));
  if (!isObject(value) || isObject(valueAt(value, ["steps", from]))) return value;
  return mapValues(value, (child) => withReadings(child, from, to));
}

/** The links and the expressions that name the step follow it. */
export function renameStep(document: JsonObject, scope: Scope, from: string, to: string): JsonObject {
  const links = outlineIn(document, scope).links.filter(
    (link) => (link.type === "needs" ? link.from : link.to) === from,
  );
  const linked = links.reduce((edited, link) => pointAt(edited, scope, link, to), document);
  const steps = mapValues(renameKey(mapAt(linked, scope.path), from, to), (step) => withReadings(step, from, to));
  const [earlier, later] = [scope.prefix + from, scope.prefix + to];
  return relabel(put(linked, scope.path, steps), (site) =>
    isWithin(site, earlier) ? later + site.slice(earlier.length) : site,
  );
}

/** With no new name, the branch is removed. */
export function renameBranch(document: JsonObject, scope: Scope, id: string, from: string, to?: string): JsonObject {
  const path = [...scope.path, id, "branches"];
  const branches = mapAt(document, path);
  const edited = put(document, path, to ? renameKey(branches, from, to) : put(branches, [from], undefined));
  const prefixOf = (branch: string): string => `${scope.prefix}${id}{${branch}}.`;
  return relabel(edited, (site) =>
    site.startsWith(prefixOf(from)) ? to && prefixOf(to) + site.slice(prefixOf(from).length) : site,
  );
}
