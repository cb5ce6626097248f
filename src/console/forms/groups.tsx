/** The frame of a list or a map in a form, and the button that adds to it. */
import { Plus } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "../components/button.tsx";

export function Group(props: { label: string; required?: boolean; children: ReactNode }): ReactNode {
  return (
    <fieldset className="form-group">
      <legend className="field-label" data-optional={!props.required}>
        {props.label}
      </legend>
      <div className="form">{props.children}</div>
    </fieldset>
  );
}

export function AddButton({ to, ...rest }: { to: string; disabled?: boolean; onClick(): void }): ReactNode {
  return (
    <Button compact icon={Plus} className="form-add" aria-label={`Add to ${to}`} {...rest}>
      Add
    </Button>
  );
}
