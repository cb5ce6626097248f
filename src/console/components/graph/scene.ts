/** A whole document as one drawing: each body lies in a frame under the step that contains it. */
import type { Json } from "../../../values/json.ts";
import { arrange, type Box, CARD, type PlacedLink, type Point, type Size } from "./layout.ts";
import { type Link, type OutlineStep, outlineOf } from "./outline.ts";

const PADDING = 16;
const NAME_HEIGHT = 26;
const ARROW = 5;
const DETOUR = 36;

/** `from` and `to` are sites. */
export type Line = Pick<Link, "from" | "to" | "type" | "label"> & { shape: string; labelAt: Point };

export interface Scene extends Size {
  cards: { step: OutlineStep; box: Box }[];
  frames: { site: string; box: Box }[];
  branches: { prefix: string; name: string; box: Box }[];
  lines: Line[];
}

type Part = Size & { draw(scene: Scene, at: Point): void };

const moved = <Thing extends Point>(thing: Thing, by: Point): Thing => ({
  ...thing,
  x: thing.x + by.x,
  y: thing.y + by.y,
});

/** An SVG path that is upright at each point. */
export const curveThrough = (points: Point[]): string =>
  points
    .map(({ x, y }, at) => {
      const before = points[at - 1];
      return before ? `C${before.x} ${(before.y + y) / 2} ${x} ${(before.y + y) / 2} ${x} ${y}` : `M${x} ${y}`;
    })
    .join("");

/** Downward through the points, or around the right side if it leads back up. It ends in an arrow. */
function shapeOf(from: Box, to: Box, { via, labelAt }: Pick<PlacedLink, "via" | "labelAt">): [string, Point] {
  if (to.y < from.y + from.height) {
    const start = { x: from.x + from.width, y: from.y + CARD.height / 2 + 8 };
    const end = { x: to.x + to.width + 1, y: to.y + CARD.height / 2 - 8 };
    const side = Math.max(start.x, end.x) + DETOUR;
    const bend = `M${start.x} ${start.y}H${side - 10}q10 0 10-10V${Math.min(start.y - 10, end.y + 10)}Q${side} ${end.y} ${side - 10} ${end.y}H${end.x}`;
    return [`${bend}m${ARROW} ${-ARROW}l${-ARROW} ${ARROW}l${ARROW} ${ARROW}`, { x: side, y: (start.y + end.y) / 2 }];
  }
  const start = { x: from.x + from.width / 2, y: from.y + from.height };
  const end = { x: to.x + to.width / 2, y: to.y - 1 };
  const points = [start, ...(via.length > 1 || labelAt ? via : []), { ...end, y: end.y - ARROW }];
  const arrow = `V${end.y}m${-ARROW} ${-ARROW}l${ARROW} ${ARROW}l${ARROW} ${-ARROW}`;
  return [curveThrough(points) + arrow, labelAt ?? { x: end.x, y: end.y - 17 }];
}

function stepPart(step: OutlineStep): Part {
  const bodies = step.bodies.map((body) => ({ ...body, part: graphPart(body.steps, body.prefix) }));
  if (!bodies.length) return { ...CARD, draw: (scene, at) => void scene.cards.push({ step, box: { ...at, ...CARD } }) };
  const top = CARD.height + (bodies[0]?.name ? NAME_HEIGHT + 6 : PADDING);
  const width = bodies.reduce((sum, { part }) => sum + Math.max(part.width, CARD.width) + PADDING, PADDING);
  const height = top + Math.max(...bodies.map(({ part }) => part.height)) + PADDING;
  const draw = (scene: Scene, at: Point): void => {
    scene.frames.push({ site: step.site, box: { ...at, width, height } });
    scene.cards.push({ step, box: { ...at, ...CARD, width } });
    let x = at.x + PADDING;
    for (const { name, prefix, part } of bodies) {
      const box = { x, y: at.y + top - NAME_HEIGHT, width: Math.max(part.width, CARD.width), height: NAME_HEIGHT };
      if (name) scene.branches.push({ prefix, name, box });
      part.draw(scene, { x, y: at.y + top });
      x += box.width + PADDING;
    }
  };
  return { width, height, draw };
}

function graphPart(steps: Json | undefined, prefix: string): Part {
  const outline = outlineOf(steps, prefix);
  const parts = new Map(outline.steps.map((step) => [step.id, stepPart(step)]));
  const sizeOf = ({ id }: OutlineStep): Size => {
    const { width, height } = parts.get(id) as Part;
    return { width, height };
  };
  const { width, height, boxes, links } = arrange(outline, sizeOf);
  const leadsBack = links.some(({ from, to }) => (boxes.get(to) as Box).y <= (boxes.get(from) as Box).y);
  const draw = (scene: Scene, at: Point): void => {
    const boxOf = (id: string): Box => moved(boxes.get(id) as Box, at);
    for (const [id, part] of parts) part.draw(scene, boxOf(id));
    for (const { from, to, type, label, via, labelAt: spot } of links) {
      const way = { via: via.map((point) => moved(point, at)), labelAt: spot && moved(spot, at) };
      const [shape, labelAt] = shapeOf(boxOf(from), boxOf(to), way);
      scene.lines.push({ from: prefix + from, to: prefix + to, type, label, shape, labelAt });
    }
  };
  return { width: width + (leadsBack ? 2 * DETOUR : 0), height, draw };
}

/** Takes the `steps` of a document. */
export function sceneOf(steps: Json | undefined): Scene {
  const { width, height, draw } = graphPart(steps, "");
  const scene: Scene = { width, height, cards: [], frames: [], branches: [], lines: [] };
  draw(scene, { x: 0, y: 0 });
  return scene;
}
