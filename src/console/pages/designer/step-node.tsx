import { Handle, type Node, type NodeProps, Position } from "@xyflow/react";
import { CircleAlert, Diamond, FolderOpen, TriangleAlert } from "lucide-react";
import { memo, type ReactNode } from "react";
import { StepFace } from "../../components/graph/step-card.tsx";

/** Only plain values, so that a node is drawn again only when it looks different. */
export type StepData = {
  kind: string;
  note?: string;
  isStart: boolean;
  isGuarded: boolean;
  /** The prefix of its first body. */
  body?: string;
  severity?: "error" | "warning";
  /** One to a line. */
  problems?: string;
  onEnter(prefix: string): void;
};

export type StepNode = Node<StepData, "step">;

function Card({ id, data, isConnectable }: NodeProps<StepNode>): ReactNode {
  const { kind, note, isStart, isGuarded, body, severity, problems, onEnter } = data;
  const [first, ...others] = problems?.split("\n") ?? [];
  return (
    <div className="design-node" data-tone={severity && (severity === "error" ? "bad" : "waiting")}>
      <div className="step-card">
        <StepFace {...{ id, kind, note }}>
          {isGuarded && (
            <span className="step-sign" title="It has a condition">
              <Diamond />
            </span>
          )}
          {body && (
            <button
              type="button"
              className="button quiet compact square nodrag"
              aria-label={`Open ${id}`}
              title="Open its body"
              onClick={(event) => {
                event.stopPropagation();
                onEnter(body);
              }}
            >
              <FolderOpen />
            </button>
          )}
        </StepFace>
      </div>
      {severity && (
        <p className="node-problem" title={problems}>
          {severity === "error" ? <CircleAlert /> : <TriangleAlert />}
          <span>{first}</span>
          {others.length > 0 && <strong>+{others.length}</strong>}
        </p>
      )}
      {/* A link that the text has is drawn even where the canvas would not make one. */}
      <Handle type="target" position={Position.Top} isConnectable={isConnectable && !isStart} />
      <Handle
        type="source"
        position={Position.Bottom}
        isConnectable={isConnectable && !["finish", "end"].includes(kind)}
      />
    </div>
  );
}

export const NODE_TYPES = { step: memo(Card) };
