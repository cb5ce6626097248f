/** The canvas. The document says what is on it; only sizes, and positions during a drag, are its own. */
import {
  type Edge,
  type EdgeChange,
  type NodeChange,
  ReactFlowProvider,
  useReactFlow,
  useReactFlowStoreApi,
  useViewportStore,
} from "@xyflow/react";
import {
  type DragEvent,
  type ReactNode,
  useCallback,
  useEffect,
  useEffectEvent,
  useMemo,
  useRef,
  useState,
} from "react";
import { Canvas } from "../../components/graph/canvas.tsx";
import { CARD, type Point, type Size } from "../../components/graph/layout.ts";
import { topmost } from "../../components/graph/neighbours.ts";
import { connect, disconnect, removeStep } from "./document/edits.ts";
import { type Positions, pin, positionsOf } from "./document/positions.ts";
import { endsOf, useEditor } from "./editor.ts";
import { edgesOf, nodesOf } from "./elements.ts";
import { EDGE_TYPES } from "./link-edge.tsx";
import { take } from "./offers.ts";
import { OFFER_TYPE } from "./palette.tsx";
import { NODE_TYPES, type StepNode } from "./step-node.tsx";

const MARGIN = 56;
const LEAST_FIRST_ZOOM = 0.7;
const GRID: [number, number] = [4, 4];
const DELETE_KEYS = ["Delete", "Backspace"];
/** Past this many steps, those out of sight are left out of the page. */
const MAX_ALWAYS_DRAWN = 100;

/** Keeps each element that looks as it did, since React Flow draws again every one that is new. */
function useSteady<Element extends { id: string }>(elements: Element[]): Element[] {
  const known = useRef(new Map<string, Element>());
  return useMemo(() => {
    const looks = elements.map((element) => [JSON.stringify(element), element] as const);
    known.current = new Map(looks.map(([look, element]) => [look, known.current.get(look) ?? element]));
    return [...known.current.values()];
  }, [elements]);
}

/** A callback that never changes, and always does what the latest one would. */
function useLatest<Args extends unknown[]>(callback: (...args: Args) => void): (...args: Args) => void {
  const latest = useRef(callback);
  useEffect(() => {
    latest.current = callback;
  });
  return useCallback((...args) => latest.current(...args), []);
}

/** Shows the top of the graph at first, and keeps the selected step in view as the graph is rearranged. */
function useFraming(nodes: StepNode[], selected: string | undefined): void {
  const { setViewport, viewportInitialized } = useReactFlow();
  const { viewportStore } = useReactFlowStoreApi();
  const isReady = useViewportStore(({ width }) => viewportInitialized && width > 0);
  const frame = useEffectEvent(() => {
    const { width, height } = viewportStore.getState();
    const spots = nodes.length ? nodes.map(({ position }) => position) : [{ x: -CARD.width / 2, y: 0 }];
    const [xs, ys] = [spots.map(({ x }) => x), spots.map(({ y }) => y)];
    const [left, top] = [Math.min(...xs), Math.min(...ys)];
    const whole = { width: Math.max(...xs) - left + CARD.width, height: Math.max(...ys) - top + CARD.height };
    const zoom = Math.max(
      LEAST_FIRST_ZOOM,
      Math.min(1, (width - MARGIN) / whole.width, (height - 2 * MARGIN) / whole.height),
    );
    const centre = left + whole.width / 2;
    const first = topmost(spots, centre - CARD.width / 2) as Point;
    const middle = whole.width * zoom > width ? first.x + CARD.width / 2 : centre;
    setViewport({ x: width / 2 - middle * zoom, y: MARGIN - top * zoom, zoom });
  });
  const reveal = useEffectEvent((spot: Point) => {
    const { width, height, transform } = viewportStore.getState();
    const [x, y, zoom] = transform;
    const shift = (offset: number, start: number, length: number, room: number): number =>
      offset + start * zoom >= 0 && offset + (start + length) * zoom <= room
        ? offset
        : room / 2 - (start + length / 2) * zoom;
    setViewport({ x: shift(x, spot.x, CARD.width, width), y: shift(y, spot.y, CARD.height + 30, height), zoom });
  });
  useEffect(() => void (isReady && frame()), [isReady]);
  const { x, y } = nodes.find(({ id }) => id === selected)?.position ?? {};
  useEffect(() => void (isReady && x !== undefined && y !== undefined && reveal({ x, y })), [isReady, x, y]);
}

function toggled(ids: string[], changes: (NodeChange | EdgeChange)[]): string[] {
  const chosen = new Set(ids);
  for (const change of changes) if (change.type === "select") chosen[change.selected ? "add" : "delete"](change.id);
  return [...chosen];
}

function Flow({ showsWhole, children }: BoardProps): ReactNode {
  const editor = useEditor();
  const { scope, outline, selection, isReadOnly, edit, select, reselect } = editor;
  const { screenToFlowPosition } = useReactFlow();
  const [sizes, setSizes] = useState(new Map<string, Size>());
  const [dragged, setDragged] = useState<Positions>();
  const enter = useLatest((prefix: string) => select({ prefix }));
  const written = useMemo(() => nodesOf(editor, showsWhole, enter), [editor, showsWhole, enter]);
  const nodes = useSteady(
    useMemo(
      () =>
        written.map((node) => ({
          ...node,
          position: dragged?.get(node.id) ?? node.position,
          measured: sizes.get(node.id),
        })),
      [written, dragged, sizes],
    ),
  );
  const isDragging = dragged !== undefined;
  const edges = useSteady(useMemo(() => edgesOf(editor, isDragging), [editor, isDragging]));
  useFraming(nodes, selection.steps.length === 1 && !dragged ? selection.steps[0] : undefined);

  const changeNodes = useLatest((changeset: Iterable<NodeChange<StepNode>>) => {
    const changes = [...changeset];
    const measured = changes.flatMap((change) =>
      change.type === "dimensions" && change.dimensions ? [[change.id, change.dimensions] as const] : [],
    );
    if (measured.length) setSizes((known) => new Map([...known, ...measured]));
    if (changes.some(({ type }) => type === "select"))
      reselect((now) => ({ ...now, steps: toggled(now.steps, changes) }));
    const moves = changes.filter((change) => change.type === "position");
    if (!moves.length) return;
    const moved: Positions = new Map(moves.flatMap(({ id, position }) => (position ? [[id, position]] : [])));
    if (moves.some(({ dragging }) => dragging)) return setDragged(moved);
    setDragged(undefined);
    // The arrow keys move a step with no drag.
    edit(
      (document) => pin(document, scope, new Map([...positionsOf(document, outline), ...moved])),
      dragged ? undefined : "nudging",
    );
  });
  const changeEdges = useLatest((changes: Iterable<EdgeChange>) =>
    reselect((now) => ({ ...now, links: toggled(now.links, [...changes]) })),
  );
  const link = useLatest(
    (from: string, to: string) => from !== to && edit((document) => connect(document, scope, { from, to })),
  );
  const remove = useLatest(({ nodes, edges }: { nodes: StepNode[]; edges: Edge[] }) => {
    edit((document) =>
      nodes.reduce(
        (edited, { id }) => removeStep(edited, scope, id),
        edges.reduce((edited, { id }) => disconnect(edited, scope, endsOf(id)), document),
      ),
    );
    select({});
  });

  function drop(event: DragEvent): void {
    const offer = event.dataTransfer.getData(OFFER_TYPE);
    if (!offer) return;
    event.preventDefault();
    const { x, y } = screenToFlowPosition({ x: event.clientX, y: event.clientY });
    take(editor, JSON.parse(offer), { x: x - CARD.width / 2, y: y - CARD.height / 2 });
  }

  return (
    <Canvas
      aria-label="Canvas"
      className="board"
      {...{ nodes, edges }}
      nodeTypes={NODE_TYPES}
      edgeTypes={EDGE_TYPES}
      nodesDraggable={!isReadOnly}
      nodesConnectable={!isReadOnly}
      deleteKeyCode={isReadOnly ? null : DELETE_KEYS}
      elevateEdgesOnSelect={false}
      snapToGrid
      snapGrid={GRID}
      connectionRadius={36}
      onlyRenderVisibleElements={nodes.length > MAX_ALWAYS_DRAWN}
      onNodesChange={changeNodes}
      onEdgesChange={changeEdges}
      onDelete={remove}
      onConnect={useLatest(({ source, target }) => link(source, target))}
      onConnectEnd={useLatest((event, { isValid, fromHandle }) => {
        // A link may be dropped anywhere on a card.
        const { clientX, clientY } = "changedTouches" in event ? (event.changedTouches[0] as Touch) : event;
        const id = document.elementFromPoint(clientX, clientY)?.closest<HTMLElement>(".react-flow__node")?.dataset.id;
        if (isValid || !fromHandle || id === undefined) return;
        const [from, to] = fromHandle.type === "source" ? [fromHandle.nodeId, id] : [id, fromHandle.nodeId];
        if (!nodes.find((node) => node.id === to)?.data.isStart) link(from, to);
      })}
      onNodeDoubleClick={useLatest((_, { data }) => data.body && enter(data.body))}
      onDragOver={(event) => event.dataTransfer.types.includes(OFFER_TYPE) && event.preventDefault()}
      onDrop={drop}
    >
      {children}
    </Canvas>
  );
}

type BoardProps = { showsWhole: boolean; children: ReactNode };

/** Give it a new `key` to frame the graph afresh. */
export const Board = (props: BoardProps): ReactNode => (
  <ReactFlowProvider>
    <Flow {...props} />
  </ReactFlowProvider>
);
