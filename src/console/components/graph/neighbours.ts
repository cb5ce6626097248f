/** Which card to look at first, and which lies next to another. */
import type { Point } from "./layout.ts";

export const ARROWS = new Map<string, Point>([
  ["ArrowUp", { x: 0, y: -1 }],
  ["ArrowDown", { x: 0, y: 1 }],
  ["ArrowLeft", { x: -1, y: 0 }],
  ["ArrowRight", { x: 1, y: 0 }],
]);

/** Up or down, a card in the next row comes before any in a later one. */
const ROW_WEIGHT = 100;

/** The index of the nearest spot in that direction, or -1. Left and right keep to the row. */
export function nearest(spots: Point[], from: Point, towards: Point): number {
  const distances = spots.map(({ x, y }) => {
    const [across, down] = [x - from.x, y - from.y];
    const isAhead = towards.y ? down * towards.y > 0 : down === 0 && across * towards.x > 0;
    return isAhead ? Math.abs(across) + Math.abs(down) * ROW_WEIGHT : Number.POSITIVE_INFINITY;
  });
  const least = Math.min(...distances);
  return Number.isFinite(least) ? distances.indexOf(least) : -1;
}

/** Of the top row, the spot that is closest to `x`. A graph too wide for its window opens there. */
export const topmost = (spots: Point[], x: number): Point | undefined =>
  spots[nearest(spots, { x, y: Math.min(...spots.map(({ y }) => y)) - 1 }, { x: 0, y: 1 })];
