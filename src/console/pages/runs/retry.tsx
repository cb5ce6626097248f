/** The form that goes on from a run that has ended, as a new run. */
import { useMutation, useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useLocation } from "wouter";
import { reading, refresh } from "../../api/cache.ts";
import type { RunRecord, WorkflowDetail } from "../../api/records.ts";
import { path, request } from "../../api/request.ts";
import { Dialog } from "../../components/dialog.tsx";
import { Field } from "../../components/field.tsx";

export function RetryDialog({ run, onClose }: { run: RunRecord; onClose(): void }): ReactNode {
  const [from, setFrom] = useState("");
  const [latest, setLatest] = useState(false);
  const [, navigate] = useLocation();
  const { data: workflow } = useQuery(reading<WorkflowDetail>(path`/workflows/${run.workflow}`));
  const retrying = useMutation({
    mutationFn: () =>
      request<RunRecord>("POST", path`/runs/${run.id}/retry`, { body: { from: from || undefined, latest } }),
    onSuccess: ({ id }) => navigate(path`/runs/${id}`),
    onSettled: () => void refresh("runs"),
  });
  const isStart = (id: string): boolean | undefined => workflow?.starts.some((start) => start.id === id);
  const begun = Object.entries(run.steps).flatMap(([id, { attempt }]) => (attempt && !isStart(id) ? id : []));
  return (
    <Dialog title="Retry this run" verb="Retry run" progress={retrying} onSubmit={retrying.mutate} onClose={onClose}>
      <p className="soft">
        A new run keeps what this one finished, and does the rest.
        {run.compensation?.done ? " What was undone is done again." : ""}
      </p>
      <Field label="From" hint={from && "This step runs again, with all that follows it."}>
        {(control) => (
          <select
            {...control}
            className="input"
            required={run.status === "completed"}
            value={from}
            onChange={({ target }) => setFrom(target.value)}
          >
            <option value="">{run.status === "completed" ? "Choose a step" : "Where it stopped"}</option>
            {begun.map((id) => (
              <option key={id}>{id}</option>
            ))}
          </select>
        )}
      </Field>
      {workflow && workflow.hash !== run.hash && (
        <div className="field">
          <label className="field-label row">
            <input type="checkbox" checked={latest} onChange={({ target }) => setLatest(target.checked)} />
            Use the latest version
          </label>
          <p className="field-hint">The workflow has changed since this run started.</p>
        </div>
      )}
    </Dialog>
  );
}
