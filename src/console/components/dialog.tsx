import { X } from "lucide-react";
import { type ReactNode, useEffect, useId, useRef } from "react";
import { Button, IconButton } from "./button.tsx";
import { Fault } from "./states.tsx";

interface DialogProps {
  title: string;
  /** The words on the button that submits it. */
  verb: string;
  look?: "primary" | "danger";
  /** The mutation that submitting starts. */
  progress: { isPending: boolean; error: Error | null };
  onSubmit(): void;
  onClose(): void;
  children: ReactNode;
}

/** A form over the page. It is open for as long as it is rendered. */
export function Dialog({
  title,
  verb,
  look = "primary",
  progress,
  onSubmit,
  onClose,
  children,
}: DialogProps): ReactNode {
  const id = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  const close = (): void => dialog.current?.close();
  useEffect(() => {
    dialog.current?.showModal();
    dialog.current?.querySelector<HTMLElement>(".input")?.focus();
  }, []);
  return (
    <dialog ref={dialog} className="dialog card" aria-labelledby={id} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          onSubmit();
        }}
      >
        <div className="card-head">
          <h2 id={id} className="grow clip">
            {title}
          </h2>
          <IconButton icon={X} label="Close" onClick={close} />
        </div>
        <div className="card-body stack">{children}</div>
        {progress.error && (
          <div className="dialog-fault">
            <Fault error={progress.error} />
          </div>
        )}
        <div className="card-foot">
          <Button onClick={close}>Back</Button>
          <Button type="submit" look={look} busy={progress.isPending}>
            {verb}
          </Button>
        </div>
      </form>
    </dialog>
  );
}
