/** Why a run is not simply running or completed. */
import { Ban, CircleDot, Hourglass, Pause, StepForward, Undo2 } from "lucide-react";
import type { ReactNode } from "react";
import { hasEnded } from "../../../protocol/runs.ts";
import type { PauseRecord } from "../../api/records.ts";
import { counted, sentence } from "../../components/format.ts";
import { Notice } from "../../components/states.tsx";
import { Time } from "../../components/time.tsx";
import { focusOf } from "./marks.ts";
import { RunLink } from "./overview.tsx";
import type { RunView } from "./view.ts";

function causeOf({ cause, by, step }: PauseRecord): string {
  if (cause === "request") return `Paused by ${by}`;
  if (cause === "breakpoint") return `Paused before ${step}`;
  return cause === "step" ? `Paused by its step ${step}` : "Paused with all other runs";
}

export function Standing({ run, onSelect }: Omit<RunView, "history">): ReactNode {
  const { status, error, compensation, pauses = [], breakpoint, waits_for, retried_as } = run;
  const culprit = error && focusOf(run);
  return (
    <>
      {error && (
        <Notice {...(status === "cancelled" ? { icon: Ban } : { tone: "bad" })}>
          {sentence(error)}{" "}
          {culprit && (
            <button type="button" className="link" onClick={() => onSelect(culprit)}>
              Show the step
            </button>
          )}
        </Notice>
      )}
      {retried_as && (
        <Notice icon={StepForward}>
          This run was retried as <RunLink id={retried_as} />.
        </Notice>
      )}
      {waits_for && <Notice icon={Hourglass}>This run waits for {waits_for}.</Notice>}
      {pauses.map((pause) => (
        <Notice key={`${pause.cause} ${pause.step}`} tone="held" icon={Pause}>
          <strong>{causeOf(pause)}</strong> <Time at={pause.since} />. {pause.reason}{" "}
          {pause.until && (
            <span className="soft">
              It goes on by itself <Time at={pause.until} />.
            </span>
          )}
        </Notice>
      ))}
      {breakpoint && (
        <Notice tone="held" icon={CircleDot}>
          This run will pause before <code>{breakpoint}</code>.
        </Notice>
      )}
      {compensation && !hasEnded(status) && (
        <Notice tone="waiting" icon={Undo2}>
          <strong>Undoing its steps,</strong> with {counted(compensation.left, "compensation")} left. Then it ends as{" "}
          {compensation.ends_as}.
        </Notice>
      )}
    </>
  );
}
