import { Play } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { WorkflowRecord } from "../../api/records.ts";
import { Button } from "../../components/button.tsx";
import { useIsOperator } from "../../session/session.ts";
import { StartDialog } from "./start.tsx";

export function RunButton({
  workflow: { name, starts },
  isInList,
}: {
  workflow: WorkflowRecord;
  isInList?: boolean;
}): ReactNode {
  const [isOpen, setOpen] = useState(false);
  if (!useIsOperator() && !starts.some(({ kind }) => kind === "manual")) return null;
  const looks = isInList ? { compact: true, "aria-label": `Run ${name}` } : { look: "primary" as const };
  return (
    <>
      <Button icon={Play} {...looks} onClick={() => setOpen(true)}>
        Run
      </Button>
      {isOpen && <StartDialog name={name} onClose={() => setOpen(false)} />}
    </>
  );
}
