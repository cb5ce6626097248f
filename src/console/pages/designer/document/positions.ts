/** Where the steps stand. A graph is arranged by itself until a step in it is moved; then `layout` has `site: [x, y]` for each. */
import { type JsonObject, valueAt } from "../../../../values/json.ts";
import { arrange, CARD, type PlacedLink, type Point } from "../../../components/graph/layout.ts";
import type { Outline } from "../../../components/graph/outline.ts";
import { outlineIn, type Scope } from "./scopes.ts";
import { mapAt, put } from "./values.ts";

/** With room for a problem under the card. */
const ROOM = { width: CARD.width, height: CARD.height + 30 };
const STRIDE = { x: ROOM.width + 28, y: ROOM.height + 38 };

export type Positions = Map<string, Point>;

export type Way = Pick<PlacedLink, "from" | "to" | "via" | "labelAt">;

let last: { shape: string; positions: Positions; ways: Way[] } | undefined;

/** Most edits leave the shape of the graph alone, and arranging a large one is slow. */
function arranged(outline: Outline): { positions: Positions; ways: Way[] } {
  const shape = JSON.stringify([
    outline.steps.map(({ id }) => id),
    outline.links.map(({ from, to, label }) => [from, to, !label]),
  ]);
  if (last?.shape !== shape) {
    const { boxes, links, width } = arrange(outline, () => ROOM);
    const centred = ({ x, y }: Point): Point => ({ x: x - width / 2, y });
    const ways = links
      .filter(({ via, labelAt }) => via.length > 1 || labelAt)
      .map(({ from, to, via, labelAt }) => ({ from, to, via: via.map(centred), labelAt: labelAt && centred(labelAt) }));
    last = { shape, positions: new Map([...boxes].map(([id, box]) => [id, centred(box)])), ways };
  }
  return last;
}

export function pinnedIn(document: JsonObject, { steps }: Outline): Positions {
  const positions: Positions = new Map();
  for (const { id, site } of steps) {
    const [x, y] = [0, 1].map((axis) => valueAt(document, ["layout", site, axis]));
    if (typeof x === "number" && typeof y === "number") positions.set(id, { x, y });
  }
  return positions;
}

/** By id. Among pinned steps, one that is not takes the first free place under what leads to it. */
export function positionsOf(document: JsonObject, outline: Outline): Positions {
  const positions = pinnedIn(document, outline);
  if (!positions.size) return arranged(outline).positions;
  for (const { id } of outline.steps.filter(({ id }) => !positions.has(id))) {
    const taken = [...positions.values()];
    const leader = outline.links.find(({ from, to }) => to === id && positions.has(from));
    const above = positions.get(leader?.from ?? "") ?? taken.reduce((low, one) => (one.y > low.y ? one : low));
    const spot = { x: above.x, y: above.y + STRIDE.y };
    const row = taken.filter(({ y }) => Math.abs(y - spot.y) < ROOM.height);
    while (row.some(({ x }) => Math.abs(x - spot.x) < ROOM.width)) spot.x += STRIDE.x;
    positions.set(id, spot);
  }
  return positions;
}

/** The ways of the links that must go around something. Among pinned steps, a link goes straight. */
export const waysOf = (document: JsonObject, outline: Outline): Way[] =>
  pinnedIn(document, outline).size ? [] : arranged(outline).ways;

export function pin(document: JsonObject, { prefix }: Scope, positions: Positions): JsonObject {
  const entries = [...positions].map(([id, { x, y }]) => [prefix + id, [Math.round(x) || 0, Math.round(y) || 0]]);
  return put(document, ["layout"], { ...mapAt(document, ["layout"]), ...Object.fromEntries(entries) });
}

/** Gives each entry of `layout` the site that `change` says, or removes it. */
export function relabel(document: JsonObject, change: (site: string) => string | undefined): JsonObject {
  const entries = Object.entries(mapAt(document, ["layout"]));
  if (!entries.length) return document;
  const kept = entries.flatMap(([site, spot]) => {
    const label = change(site);
    return label === undefined ? [] : [[label, spot] as const];
  });
  return put(document, ["layout"], kept.length ? Object.fromEntries(kept) : undefined);
}

export function unpin(document: JsonObject, scope: Scope): JsonObject {
  const sites = new Set(outlineIn(document, scope).steps.map(({ site }) => site));
  return relabel(document, (site) => (sites.has(site) ? undefined : site));
}
