import { useMutation } from "@tanstack/react-query";
import { Ban, Pause, Play, RotateCw, StepForward } from "lucide-react";
import { type ReactNode, useState } from "react";
import { BUILD } from "../../../protocol/builds.ts";
import { hasEnded } from "../../../protocol/runs.ts";
import { refresh } from "../../api/cache.ts";
import type { RunRecord } from "../../api/records.ts";
import { path, request } from "../../api/request.ts";
import { Button } from "../../components/button.tsx";
import { Dialog } from "../../components/dialog.tsx";
import { Field } from "../../components/field.tsx";
import { toastFault } from "../../components/toasts.tsx";
import { usePrincipal } from "../../session/session.ts";
import { StartDialog } from "../workflows/start.tsx";
import { RetryDialog } from "./retry.tsx";

const MAX_REASON_LENGTH = 2000;

type Order = { reason?: string; compensate?: boolean; before_step?: string };

export const useOrder = (run: string, verb: "cancel" | "pause" | "resume") =>
  useMutation({
    mutationFn: (body: Order) => request<RunRecord>("POST", path`/runs/${run}/${verb}`, { body }),
    onSettled: () => refresh("runs"),
  });

function CancelDialog({ run, onClose }: { run: RunRecord; onClose(): void }): ReactNode {
  const [reason, setReason] = useState("");
  const cancel = useOrder(run.id, "cancel");
  const isUndoing = run.compensation !== undefined;
  return (
    <Dialog
      title={isUndoing ? "Give up on its compensations?" : "Cancel this run?"}
      verb={isUndoing ? "Give up" : "Cancel run"}
      look="danger"
      progress={cancel}
      onSubmit={() =>
        cancel.mutate({ reason: reason.trim() || undefined, compensate: !isUndoing }, { onSuccess: onClose })
      }
      onClose={onClose}
    >
      <p className="soft">
        {isUndoing
          ? "The run ends now, and what it has not undone stays done."
          : "Its unfinished steps are stopped, and those that have a compensation are undone."}
      </p>
      <Field label="Reason" optional>
        {(control) => (
          <input
            {...control}
            className="input"
            maxLength={MAX_REASON_LENGTH}
            value={reason}
            onChange={({ target }) => setReason(target.value)}
          />
        )}
      </Field>
    </Dialog>
  );
}

export function RunActions({ run }: { run: RunRecord }): ReactNode {
  const [dialog, setDialog] = useState<"cancel" | "again" | "retry">();
  const pause = useOrder(run.id, "pause");
  const resume = useOrder(run.id, "resume");
  const isPerson = usePrincipal().role !== "agent";
  const mayPause = isPerson && !hasEnded(run.status);
  const mayRetry = isPerson && hasEnded(run.status) && !run.retried_as;
  const isHeld = run.pauses?.some(({ cause }) => cause !== "deployment");
  const close = (): void => setDialog(undefined);
  const giving = ({ mutate, isPending }: typeof pause) => ({
    busy: isPending,
    onClick: () => mutate({}, { onError: toastFault }),
  });
  return (
    <>
      {mayPause && run.breakpoint && !isHeld && <Button {...giving(resume)}>Remove breakpoint</Button>}
      {mayPause && isHeld && (
        <Button look="primary" icon={Play} {...giving(resume)}>
          Resume
        </Button>
      )}
      {mayPause && !isHeld && (
        <Button icon={Pause} {...giving(pause)}>
          Pause
        </Button>
      )}
      {hasEnded(run.status) ? (
        run.workflow !== BUILD && (
          <Button icon={RotateCw} onClick={() => setDialog("again")}>
            Run again
          </Button>
        )
      ) : (
        <Button look="danger" icon={Ban} onClick={() => setDialog("cancel")}>
          Cancel
        </Button>
      )}
      {mayRetry && (
        <Button
          look={run.status === "completed" ? undefined : "primary"}
          icon={StepForward}
          onClick={() => setDialog("retry")}
        >
          Retry
        </Button>
      )}
      {dialog === "retry" && <RetryDialog run={run} onClose={close} />}
      {dialog === "cancel" && !hasEnded(run.status) && <CancelDialog run={run} onClose={close} />}
      {dialog === "again" && <StartDialog name={run.workflow} inputs={run.inputs} onClose={close} />}
    </>
  );
}
