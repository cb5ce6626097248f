import { type MouseEvent, type ReactNode, useState } from "react";
import { valueAt } from "../../values/json.ts";
import { Button } from "../components/button.tsx";
import { Field } from "../components/field.tsx";
import { Tabs } from "../components/tabs.tsx";
import { JsonControl } from "./controls.tsx";
import { resolve, shapeOf } from "./schema.ts";
import { SchemaForm, type SchemaFormProps } from "./schema-form.tsx";

const MODES = { form: "Form", json: "JSON" };

/** One value, as a form or as raw JSON. */
export function ValueEditor(props: SchemaFormProps): ReactNode {
  const { schema, label, value, onChange } = props;
  const { type } = shapeOf(resolve(schema, schema));
  const [mode, setMode] = useState<keyof typeof MODES>(type === "json" ? "json" : "form");
  const example = valueAt(schema, ["examples", 0]);
  const hasModes = type === "object" || type === "array";
  // What cannot be read yet is in no value, so a change of mode would lose it.
  const keepDraft = (event: MouseEvent<HTMLElement>): void => {
    const unread = event.currentTarget.closest(".stack")?.querySelector<HTMLInputElement>('[aria-invalid="true"]');
    if (unread && !unread.reportValidity()) event.stopPropagation();
  };
  return (
    <div className="stack">
      {(hasModes || example !== undefined) && (
        <div className="row">
          <div className="grow" onClickCapture={keepDraft}>
            {hasModes && <Tabs label={`${label} as`} tabs={MODES} chosen={mode} onChoose={setMode} />}
          </div>
          {example !== undefined && (
            <Button look="quiet" compact onClick={() => onChange(example)}>
              Use the example
            </Button>
          )}
        </div>
      )}
      {mode === "form" ? (
        <SchemaForm {...props} />
      ) : (
        <Field label={`${label} as JSON`}>
          {(control) => <JsonControl control={control} schema={{}} tall required value={value} onChange={onChange} />}
        </Field>
      )}
    </div>
  );
}
