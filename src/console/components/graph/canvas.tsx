/** React Flow in the console's colours, with its dots and its zoom buttons. It fills its parent, a flex column. */
import "@xyflow/react/base.css";
import "./graph.css";
import { Background, type Edge, type Node, Panel, ReactFlow, type ReactFlowProps, useReactFlow } from "@xyflow/react";
import { Minus, Plus, Scan } from "lucide-react";
import type { ReactNode } from "react";
import { IconButton } from "../button.tsx";

export const MIN_ZOOM = 0.05;

function Zoom({ onFit }: { onFit?: () => void }): ReactNode {
  const { zoomIn, zoomOut, fitView } = useReactFlow();
  return (
    <Panel position="bottom-left" className="graph-zoom card">
      <IconButton icon={Minus} label="Zoom out" onClick={() => zoomOut()} />
      <IconButton icon={Plus} label="Zoom in" onClick={() => zoomIn()} />
      <IconButton icon={Scan} label="Show all" onClick={onFit ?? (() => fitView({ maxZoom: 1 }))} />
    </Panel>
  );
}

export const Canvas = <N extends Node, E extends Edge>({
  onFit,
  children,
  ...rest
}: ReactFlowProps<N, E> & { onFit?: () => void }): ReactNode => (
  <div className="graph">
    <ReactFlow minZoom={MIN_ZOOM} maxZoom={1.5} panOnScroll panOnScrollSpeed={1} zoomOnDoubleClick={false} {...rest}>
      <Background gap={20} size={1.2} />
      <Zoom onFit={onFit} />
      {children}
    </ReactFlow>
  </div>
);
