/** The form that starts a run. */
import { useMutation, useQuery } from "@tanstack/react-query";
import { type ReactNode, useEffect, useState } from "react";
import { useLocation } from "wouter";
import { isObject, type Json, valueAt } from "../../../values/json.ts";
import { cache, reading } from "../../api/cache.ts";
import type { RunRecord, WorkflowDetail } from "../../api/records.ts";
import { path, request } from "../../api/request.ts";
import { runOf } from "../../api/runs.ts";
import { Dialog } from "../../components/dialog.tsx";
import { Field } from "../../components/field.tsx";
import { toastFault } from "../../components/toasts.tsx";
import { initialValue } from "../../forms/schema.ts";
import { ValueEditor } from "../../forms/value-editor.tsx";
import { useIsOperator } from "../../session/session.ts";

type StartProps = { name: string; inputs?: Json; onClose(): void };

/** An input that the start gives by itself need not be typed. */
function schemaAt({ input_schema: schema, definition }: WorkflowDetail, start: string): Json {
  const own = valueAt(definition, ["steps", start, "inputs"]);
  if (!isObject(schema) || !Array.isArray(schema.required) || !isObject(own)) return schema ?? {};
  return { ...schema, required: schema.required.filter((name) => !Object.hasOwn(own, String(name))) };
}

function StartForm({
  workflow,
  inputs: earlier,
  onClose,
}: Omit<StartProps, "name"> & { workflow: WorkflowDetail }): ReactNode {
  const { name, description } = workflow;
  const isOperator = useIsOperator();
  const starts = workflow.starts.filter(({ kind }) => isOperator || kind === "manual");
  const [start, setStart] = useState((starts.find(({ kind }) => kind === "manual") ?? starts[0])?.id);
  const schema = schemaAt(workflow, start ?? "");
  const [inputs, setInputs] = useState<Json | undefined>(() => earlier ?? initialValue(schema, schema) ?? {});
  // Pressing again after a lost answer starts no second run.
  const [key] = useState(() => crypto.getRandomValues(new Uint32Array(4)).join("-"));
  const [, navigate] = useLocation();
  const starting = useMutation({
    mutationFn: () =>
      request<RunRecord>("POST", path`/workflows/${name}/runs`, {
        body: { inputs, start },
        headers: { "idempotency-key": key },
      }),
    onSuccess(run) {
      cache.setQueryData(runOf(run.id).queryKey, run);
      navigate(path`/runs/${run.id}`);
    },
  });
  return (
    <Dialog title={`Run ${name}`} verb="Start run" progress={starting} onSubmit={starting.mutate} onClose={onClose}>
      {description && <p className="soft prose">{description}</p>}
      {starts.length > 1 && (
        <Field label="Start">
          {(control) => (
            <select {...control} className="input" value={start} onChange={({ target }) => setStart(target.value)}>
              {starts.map(({ id, kind }) => (
                <option key={id} value={id}>
                  {id} ({kind})
                </option>
              ))}
            </select>
          )}
        </Field>
      )}
      <ValueEditor label="Inputs" schema={schema} value={inputs} onChange={setInputs} />
    </Dialog>
  );
}

export function StartDialog({ name, ...rest }: StartProps): ReactNode {
  const { data, error } = useQuery(reading<WorkflowDetail>(path`/workflows/${name}`));
  const fault = !data && error;
  useEffect(() => {
    if (!fault) return;
    toastFault(fault);
    rest.onClose();
  }, [fault, rest.onClose]);
  return data && <StartForm workflow={data} {...rest} />;
}
