/** How each status of a run or a step looks. Each has a shape and a word, so colour is never the only sign. */
import {
  Ban,
  CircleCheck,
  CircleDashed,
  CircleMinus,
  CirclePause,
  CircleX,
  Clock,
  LoaderCircle,
  type LucideIcon,
  TimerOff,
  TriangleAlert,
} from "lucide-react";
import type { ReactNode } from "react";
import type { RunStatus, StepStatus } from "../../protocol/runs.ts";
import { capitalized } from "./format.ts";
import type { Tone } from "./states.tsx";

export type Status = RunStatus | StepStatus;

const LOOKS: Record<Status, [Tone, LucideIcon]> = {
  pending: ["plain", CircleDashed],
  running: ["busy", LoaderCircle],
  suspended: ["waiting", Clock],
  paused: ["held", CirclePause],
  completed: ["good", CircleCheck],
  done: ["good", CircleCheck],
  failed: ["bad", CircleX],
  timeout: ["bad", TimerOff],
  refused: ["bad", Ban],
  stalled: ["bad", TriangleAlert],
  cancelled: ["plain", Ban],
  skipped: ["plain", CircleMinus],
  pruned: ["plain", CircleMinus],
};

export const toneOf = (status: Status): Tone => LOOKS[status][0];

export function StatusIcon({ status }: { status: Status }): ReactNode {
  const [tone, Icon] = LOOKS[status];
  const className = status === "running" ? "toned spin" : "toned";
  return <Icon className={className} data-tone={tone} role="img" aria-label={status} />;
}

export function StatusBadge({ status }: { status: Status }): ReactNode {
  const [tone, Icon] = LOOKS[status];
  return (
    <Badge tone={tone}>
      <Icon className={status === "running" ? "spin" : undefined} />
      {capitalized(status)}
    </Badge>
  );
}

export const Badge = ({ tone = "plain", children }: { tone?: Tone; children: ReactNode }): ReactNode => (
  <span className="badge" data-tone={tone}>
    {children}
  </span>
);
