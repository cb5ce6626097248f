/** A workflow to look at, with its bodies laid open. Nothing in it moves, so it is one drawing in the canvas's viewport. */
import { ReactFlowProvider, useReactFlow, useReactFlowStoreApi, useViewportStore, ViewportPortal } from "@xyflow/react";
import { Diamond, Undo2 } from "lucide-react";
import {
  type CSSProperties,
  type KeyboardEvent,
  memo,
  type ReactNode,
  useCallback,
  useEffect,
  useMemo,
  useRef,
} from "react";
import type { Json } from "../../../values/json.ts";
import { type Status, StatusIcon, toneOf } from "../status.tsx";
import { Canvas, MIN_ZOOM } from "./canvas.tsx";
import { type Box, MAX_LABEL_LENGTH, type Point } from "./layout.ts";
import { ARROWS, nearest, topmost } from "./neighbours.ts";
import type { OutlineStep } from "./outline.ts";
import { type Line, type Scene, sceneOf } from "./scene.ts";
import { gistOf, StepFace } from "./step-card.tsx";

const MARGIN = 28;
/** Below this, a card cannot be read. */
const LEAST_FIRST_ZOOM = 0.6;
/** For a graph that is too tall to be shown whole. */
const READABLE_ZOOM = 0.85;
const MAX_LABELS = 600;

/** How a step stands in a run. `progress` goes from 0 to 1. */
export type Mark = { status: Status; note?: string; progress?: number };

interface GraphProps {
  /** The `steps` of a document. */
  steps: Json | undefined;
  /** By site. With it, a step that has no mark has not been reached. */
  marks?: ReadonlyMap<string, Mark>;
  isTaken?(line: Line): boolean;
  selected?: string;
  /** The site to keep in view, until the user moves the canvas. */
  followed?: string;
  onSelect(site: string | undefined): void;
}

const placed = ({ x, y, width, height }: Box): CSSProperties => ({ left: x, top: y, width, height });

const spotOf = ({ box: { x, y, width } }: { box: Box }): Point => ({ x: x + width / 2, y });

type CardProps = Partial<Mark> & {
  step: OutlineStep;
  box: Box;
  isSelected: boolean;
  /** Tab stops at one card only, and the arrow keys lead to the others. */
  isTabStop: boolean;
  onSelect(site: string): void;
  onFocus(site: string): void;
};

const Card = memo(({ step, box, status, note, progress, isSelected, isTabStop, onSelect, onFocus }: CardProps) => (
  <button
    type="button"
    className="step-card"
    style={placed(box)}
    data-tone={status && toneOf(status)}
    data-status={status}
    data-holds={step.bodies.length > 0}
    aria-label={[step.site, step.kind, status].filter(Boolean).join(", ")}
    aria-pressed={isSelected}
    tabIndex={isTabStop ? 0 : -1}
    data-step
    onClick={(event) => {
      event.stopPropagation();
      onSelect(step.site);
    }}
    onFocus={({ target }) => target.matches(":focus-visible") && onFocus(step.site)}
  >
    <StepFace id={step.id} kind={step.kind} note={note ?? gistOf(step.written)}>
      {step.written.when !== undefined && (
        <span className="step-sign" title="It has a condition">
          <Diamond />
        </span>
      )}
      {step.written.compensate !== undefined && (
        <span className="step-sign" title="It has a compensation">
          <Undo2 />
        </span>
      )}
      {status && <StatusIcon status={status} />}
    </StepFace>
    {progress !== undefined && <span className="step-progress" style={{ scale: `${progress} 1` }} />}
  </button>
));

/** Lines that look alike are one path, however many there are. */
function Lines({
  scene: { lines, width, height },
  isTaken,
}: { scene: Scene } & Pick<GraphProps, "isTaken">): ReactNode {
  const classOf = (line: Line): string => `${line.type} ${!isTaken ? "" : isTaken(line) ? "taken" : "untaken"}`;
  const paths = new Map<string, string>();
  for (const line of lines) paths.set(classOf(line), (paths.get(classOf(line)) ?? "") + line.shape);
  const labelled = lines.filter(({ label }) => label).slice(0, MAX_LABELS);
  return (
    <>
      <svg className="graph-lines" width={width} height={height} aria-hidden>
        {[...paths]
          .sort()
          .reverse()
          .map(([look, shape]) => (
            <path key={look} className={look} d={shape} />
          ))}
      </svg>
      {labelled.map((line) => (
        <span
          key={`${line.from} ${line.to}`}
          className={`graph-label clip ${classOf(line)}`}
          style={{ left: line.labelAt.x, top: line.labelAt.y, maxWidth: MAX_LABEL_LENGTH * 6.5 + 16 }}
          title={line.label}
        >
          {line.label}
        </span>
      ))}
    </>
  );
}

function useView(scene: Scene): { fit(aim: "readable" | "whole"): void; reveal(site: string): void } {
  const { setViewport } = useReactFlow();
  const { viewportStore } = useReactFlowStoreApi();
  return useMemo(
    () => ({
      fit(aim) {
        const { width, height } = viewportStore.getState();
        const whole = Math.min(1, (width - 2 * MARGIN) / scene.width, (height - 2 * MARGIN) / scene.height);
        const wide = Math.min(READABLE_ZOOM, (width - 2 * MARGIN) / scene.width);
        const zoom =
          aim === "whole"
            ? Math.max(MIN_ZOOM, whole)
            : whole >= LEAST_FIRST_ZOOM
              ? whole
              : Math.max(LEAST_FIRST_ZOOM, wide);
        const first = topmost(scene.cards.map(spotOf), scene.width / 2);
        const half = width / zoom / 2;
        const middle =
          first && scene.width > 2 * half
            ? Math.min(Math.max(first.x, half - MARGIN), scene.width - half + MARGIN)
            : scene.width / 2;
        setViewport({ x: width / 2 - middle * zoom, y: Math.max(MARGIN, (height - scene.height * zoom) / 2), zoom });
      },
      reveal(site) {
        const box = scene.cards.find(({ step }) => step.site === site)?.box;
        const { width, height, transform } = viewportStore.getState();
        const [x, y, zoom] = transform;
        const shift = (offset: number, start: number, length: number, room: number, whole: number): number => {
          if (offset + start * zoom >= 0 && offset + (start + length) * zoom <= room) return offset;
          const centred = room / 2 - (start + length / 2) * zoom;
          return Math.min(MARGIN, Math.max(centred, room - MARGIN - whole * zoom));
        };
        if (!box) return;
        const [left, top] = [
          shift(x, box.x, box.width, width, scene.width),
          shift(y, box.y, box.height, height, scene.height),
        ];
        setViewport({ x: left, y: top, zoom });
      },
    }),
    [scene, setViewport, viewportStore],
  );
}

function Drawing({ steps, marks, isTaken, selected, followed, onSelect }: GraphProps): ReactNode {
  const scene = useMemo(() => sceneOf(steps), [steps]);
  const { fit, reveal } = useView(scene);
  const { viewportInitialized } = useReactFlow();
  const room = useViewportStore(({ width, height }) => viewportInitialized && width && `${width} ${height}`);
  const wasMoved = useRef(false);
  const clear = useCallback(() => onSelect(undefined), [onSelect]);

  const stop = scene.cards.find(({ step }) => step.site === (selected ?? followed)) ?? scene.cards[0];

  function move(event: KeyboardEvent): void {
    const cards = [...event.currentTarget.querySelectorAll<HTMLElement>(".step-card")];
    const spots = scene.cards.map(spotOf);
    const [from, towards] = [spots[cards.indexOf(event.target as HTMLElement)], ARROWS.get(event.key)];
    if (event.key === "Escape") clear();
    if (!from || !towards || event.altKey || event.metaKey) return;
    event.preventDefault();
    cards[nearest(spots, from, towards)]?.focus({ preventScroll: true });
  }

  useEffect(() => {
    if (room && !wasMoved.current) fit("readable");
  }, [room, fit]);
  useEffect(() => {
    const site = selected ?? (wasMoved.current ? undefined : followed);
    if (room && site) reveal(site);
  }, [room, selected, followed, reveal]);

  return (
    <Canvas
      aria-label="Graph"
      onFit={() => fit("whole")}
      onPaneClick={clear}
      onKeyDown={move}
      onMove={(event) => {
        if (event) wasMoved.current = true;
      }}
    >
      <ViewportPortal>
        {scene.frames.map(({ site, box }) => (
          <div key={site} className="graph-frame" style={placed(box)} />
        ))}
        {scene.branches.map(({ prefix, name, box }) => (
          <div key={prefix} className="graph-branch clip" style={placed(box)}>
            {name}
          </div>
        ))}
        <Lines scene={scene} isTaken={isTaken} />
        {scene.cards.map(({ step, box }) => (
          <Card
            key={step.site}
            {...{ step, box, onSelect }}
            {...(marks && (marks.get(step.site) ?? { status: "pending" }))}
            isSelected={step.site === selected}
            isTabStop={step === stop?.step}
            onFocus={reveal}
          />
        ))}
      </ViewportPortal>
    </Canvas>
  );
}

export const WorkflowGraph = (props: GraphProps): ReactNode => (
  <ReactFlowProvider>
    <Drawing {...props} />
  </ReactFlowProvider>
);
