/** Where the steps stand. A graph is arranged by itself until a step in it is moved; then `layout` has `site: [x, y]` for each. */
import { type JsonObject, valueAt } from "../../../../values/json.ts";
import { arrange, CARD, type Point } from "../../../components/graph/layout.ts";
import type { Outline } from "../../../components/graph/outline.ts";
import { outlineIn, type Scope } from "./scopes.ts";
import { mapAt, put } from "./values.ts";

/** With room for a problem under the card. */
const ROOM = { width: CARD.width, height: CARD.height + 30 };
const STRIDE = { x: ROOM.width + 28, y: ROOM.height + 38 };

export type Positions = Map<string, Point>;

let last: { shape: string; positions: Positions } | undefined;

/** Most edits leave the shape of the graph alone, and arranging a large one is slow. */
function arranged(outline: Outline): Positions {
  const shape = JSON.stringify([
    outline.steps.map(({ id }) => id),
    outline.links.map(({ from, to, label }) => [from, to, !label]),
  ]);
  if (last?.shape !== shape) {
    const { boxes, width } = arrange(outline, () => ROOM);
    last = { shape, positions: new Map([...boxes].map(([id, { x, y }]) => [id, { x: x - width / 2, y }])) };
  }
  return last.positions;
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
  if (!positions.size) return arranged(outline);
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
