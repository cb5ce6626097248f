/** The graph that is shown, as React Flow's nodes and edges. */
import { MarkerType } from "@xyflow/react";
import { MAX_LABEL_LENGTH } from "../../components/graph/layout.ts";
import { drawnLinks } from "../../components/graph/outline.ts";
import { gistOf } from "../../components/graph/step-card.tsx";
import { positionsOf, waysOf } from "./document/positions.ts";
import { type Editor, kindOf, linkId } from "./editor.ts";
import type { LinkEdge } from "./link-edge.tsx";
import { isError, isUnder, type Problem } from "./problems.ts";
import type { StepNode } from "./step-node.tsx";

const ARROW = { type: MarkerType.Arrow, width: 18, height: 18, color: "var(--edge)" };

/** A problem in a body is also its holder's. With `showsWhole`, those of the whole workflow are the first step's. */
function problemsById({ problems, scope, outline }: Editor, showsWhole: boolean): Map<string, Problem[]> {
  const byId = new Map<string, Problem[]>();
  for (const problem of problems) {
    const { step, path = [], message } = problem;
    const own = step !== undefined && isUnder(problem, scope.path) ? path[scope.path.length] : undefined;
    const id = own ?? (step === undefined && showsWhole && !scope.holder ? outline.steps[0]?.id : undefined);
    if (id === undefined) continue;
    const inner = step?.slice(`${scope.prefix}${id}`.length).replace(/^\./, "");
    byId.set(String(id), [
      ...(byId.get(String(id)) ?? []),
      { ...problem, message: inner ? `${inner}: ${message}` : message },
    ]);
  }
  return byId;
}

export function nodesOf(editor: Editor, showsWhole: boolean, onEnter: (prefix: string) => void): StepNode[] {
  const { document, outline, listing, selection } = editor;
  const positions = positionsOf(document, outline);
  const problems = problemsById(editor, showsWhole);
  const selected = new Set(selection.steps);
  return outline.steps.map(({ id, kind, written, bodies }) => {
    const own = problems.get(id);
    return {
      id,
      type: "step",
      position: positions.get(id) ?? { x: 0, y: 0 },
      selected: selected.has(id),
      ariaLabel: `${id}, ${kind}`,
      data: {
        kind,
        note: gistOf(written),
        isStart: kindOf(listing, written)?.group === "start",
        isGuarded: written.when !== undefined,
        body: bodies[0]?.prefix,
        severity: own && (own.some(isError) ? "error" : "warning"),
        problems: own?.map(({ message }) => message.replaceAll("\n", " ")).join("\n"),
        onEnter,
      },
    };
  });
}

export function edgesOf({ document, outline, selection }: Editor, isDragging: boolean): LinkEdge[] {
  const ways = new Map((isDragging ? [] : waysOf(document, outline)).map((way) => [linkId(way), way]));
  return drawnLinks(outline).map(({ from, to, type, label = "" }) => ({
    id: linkId({ from, to }),
    type: "link",
    data: { way: ways.get(linkId({ from, to })) },
    source: from,
    target: to,
    className: type,
    label: label.length > MAX_LABEL_LENGTH ? `${label.slice(0, MAX_LABEL_LENGTH - 1)}…` : label,
    ariaLabel: `From ${from} to ${to}`,
    selected: selection.links.includes(linkId({ from, to })),
    markerEnd: ARROW,
  }));
}
