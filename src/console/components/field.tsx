import { type ReactNode, useId } from "react";

/** What ties a control to its label and its hint. */
export type Control = { id: string; "aria-describedby"?: string };

interface FieldProps {
  label: string;
  hint?: string;
  optional?: boolean;
  children(control: Control): ReactNode;
}

export function Field({ label, hint, optional, children }: FieldProps): ReactNode {
  const id = useId();
  return (
    <div className="field">
      <label className="field-label" htmlFor={id} data-optional={optional}>
        {label}
      </label>
      {children({ id, "aria-describedby": hint && `${id}-hint` })}
      {hint && (
        <p className="field-hint" id={`${id}-hint`}>
          {hint}
        </p>
      )}
    </div>
  );
}
