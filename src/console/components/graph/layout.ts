/** Places the steps of one graph from the top down. */
import { Graph, layout } from "@dagrejs/dagre";
import { drawnLinks, type Link, type Outline, type OutlineStep } from "./outline.ts";

export type Point = { x: number; y: number };
export type Size = { width: number; height: number };
export type Box = Point & Size;

/** `via` is the way around the steps between its ends. A link that leads back up has none. */
export type PlacedLink = Link & { via: Point[]; labelAt?: Point };
export type Arrangement = Size & { boxes: Map<string, Box>; links: PlacedLink[] };

export const CARD: Size = { width: 232, height: 52 };
export const MAX_LABEL_LENGTH = 26;

/** Dagre's time grows quickly with the rows that links cross. Past this many, only a tree of them is given to it. */
const MAX_CROSSED_ROWS = 1200;

/** Each step's row, counted along the longest way to it. A link that closes a cycle does not count. */
function rowsOf(steps: OutlineStep[], links: Link[]): Map<string, number> {
  const onward = new Map(steps.map(({ id }): [string, string[]] => [id, []]));
  for (const { from, to } of links) onward.get(from)?.push(to);
  const seen = new Set<string>();
  const order: string[] = [];
  const visit = (id: string): void => {
    if (seen.has(id)) return;
    seen.add(id);
    onward.get(id)?.forEach(visit);
    order.push(id);
  };
  const targets = new Set(links.map(({ to }) => to));
  for (const { id } of [...steps.filter(({ id }) => !targets.has(id)), ...steps]) visit(id);
  const rows = new Map(order.map((id) => [id, 0]));
  const passed = new Set<string>();
  for (const id of order.reverse()) {
    passed.add(id);
    for (const to of onward.get(id) ?? [])
      if (!passed.has(to)) rows.set(to, Math.max(rows.get(to) ?? 0, (rows.get(id) ?? 0) + 1));
  }
  return rows;
}

function guidingLinks(steps: OutlineStep[], links: Link[]): Link[] {
  const rows = rowsOf(steps, links);
  const spanOf = ({ from, to }: Link): number => (rows.get(to) ?? 0) - (rows.get(from) ?? 0);
  const forward = links.filter((link) => spanOf(link) > 0);
  if (forward.reduce((sum, link) => sum + spanOf(link), 0) <= MAX_CROSSED_ROWS) return forward;
  return [...new Map(forward.filter((link) => spanOf(link) === 1).map((link) => [link.to, link])).values()];
}

export function arrange(outline: Outline, sizeOf: (step: OutlineStep) => Size = () => CARD): Arrangement {
  const { steps } = outline;
  const links = drawnLinks(outline);
  const graph = new Graph().setGraph({ nodesep: 28, edgesep: 20, ranksep: 34 });
  // An id such as `constructor` is not safe as a key in dagre.
  const key = (id: string): string => `:${id}`;
  for (const step of steps) graph.setNode(key(step.id), { ...sizeOf(step) });
  for (const { from, to, label } of guidingLinks(steps, links)) {
    const room = label && { width: Math.min(label.length, MAX_LABEL_LENGTH) * 6.5 + 16, height: 26, labelpos: "c" };
    graph.setEdge(key(from), key(to), { ...room });
  }
  if (steps.length) layout(graph);
  const { width = 0, height = 0 } = graph.graph();
  // Dagre puts the first of two equal steps on the right.
  const mirrored = ({ x, y }: Point): Point => ({ x: width - x, y });
  const boxOf = ({ id }: OutlineStep): [string, Box] => {
    const node = graph.node(key(id));
    const { x, y, width, height } = { ...node, ...mirrored(node) };
    return [id, { x: x - width / 2, y: y - height / 2, width, height }];
  };
  const place = (link: Link): PlacedLink => {
    const { points = [], x, y } = graph.edge(key(link.from), key(link.to)) ?? {};
    return {
      ...link,
      via: points.slice(1, -1).map(mirrored),
      labelAt: x === undefined ? undefined : mirrored({ x, y }),
    };
  };
  return { width, height, boxes: new Map(steps.map(boxOf)), links: links.map(place) };
}
