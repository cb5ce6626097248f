import { useInfiniteQuery } from "@tanstack/react-query";
import { UserCheck } from "lucide-react";
import type { ReactNode } from "react";
import { openGates } from "../../api/approvals.ts";
import { ShowMore } from "../../components/states.tsx";
import { Badge } from "../../components/status.tsx";
import { Gate } from "../approvals/gate.tsx";

export function PendingApprovals({ run }: { run: string }): ReactNode {
  // A vote that does not decide its gate makes no event.
  const query = useInfiniteQuery({ ...openGates({ run }), refetchInterval: 5000 });
  const gates = query.data?.pages.flatMap(({ approvals }) => approvals) ?? [];
  if (!gates.length) return null;
  return (
    <section className="urgent card" aria-label="Pending approvals">
      <div className="card-head" data-tone="waiting">
        <UserCheck className="toned" />
        <h2>Pending approvals</h2>
        {gates.length > 1 && (
          <Badge tone="waiting">
            {gates.length}
            {query.hasNextPage && "+"}
          </Badge>
        )}
      </div>
      <div className="urgent-gates">
        {gates.map((gate) => (
          <Gate key={gate.id} gate={gate} isInRun />
        ))}
        {query.hasNextPage && (
          <div className="card-foot">
            <ShowMore query={query} />
          </div>
        )}
      </div>
    </section>
  );
}
