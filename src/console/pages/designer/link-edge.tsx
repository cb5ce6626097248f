import { BaseEdge, type Edge, type EdgeProps, getBezierPath } from "@xyflow/react";
import type { ReactNode } from "react";
import { curveThrough } from "../../components/graph/scene.ts";
import type { Way } from "./document/positions.ts";

export type LinkEdge = Edge<{ way?: Way }, "link">;

/** It goes around the steps between its ends, if it has been given a way. */
function Line({ data, label, markerEnd, ...ends }: EdgeProps<LinkEdge>): ReactNode {
  const [direct, x, y] = getBezierPath(ends);
  const { via = [], labelAt = { x, y } } = data?.way ?? {};
  const points = [{ x: ends.sourceX, y: ends.sourceY }, ...via, { x: ends.targetX, y: ends.targetY }];
  const path = via.length ? curveThrough(points) : direct;
  return <BaseEdge {...{ path, label, markerEnd }} labelX={labelAt.x} labelY={labelAt.y} />;
}

export const EDGE_TYPES = { link: Line };
