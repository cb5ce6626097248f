/** The page that a gate's `url`, and so its mail, leads to. The link may be opened before the gate opens, or long after. */
import { useQuery } from "@tanstack/react-query";
import { Ban, CircleCheck, CircleX, Hourglass, type LucideIcon, TimerOff } from "lucide-react";
import type { ReactNode } from "react";
import { gateOf } from "../../api/approvals.ts";
import type { GateRecord } from "../../api/records.ts";
import { Page } from "../../components/page.tsx";
import { Empty, Loaded, type Tone } from "../../components/states.tsx";
import { usePrincipal } from "../../session/session.ts";
import { Gate, GateOrigin } from "./gate.tsx";
import { Votes } from "./votes.tsx";

function endingOf({ outcome, votes }: GateRecord): [title: string, Tone, LucideIcon, why: string] {
  if (outcome === "timeout") return ["Timed out", "waiting", TimerOff, "Its deadline passed before it was decided."];
  if (outcome === "withdrawn") return ["Withdrawn", "plain", Ban, "Its step was cancelled, so it needs no answer."];
  const over = "There is nothing more to do here.";
  const { decision } = votes.at(-1) ?? {};
  if (decision === "deny") return ["Denied", "bad", CircleX, over];
  return [decision === "approve" ? "Approved" : "Answered", "good", CircleCheck, over];
}

function Closed({ gate }: { gate: GateRecord }): ReactNode {
  const [title, tone, icon, why] = endingOf(gate);
  return (
    <>
      <p className="card-head faint small">
        <span className="prose">
          <GateOrigin gate={gate} />
        </span>
      </p>
      <Empty icon={icon} tone={tone} title={title}>
        {why}
      </Empty>
      {gate.votes.length > 0 && (
        <div className="gate-votes card-body">
          <Votes votes={gate.votes} />
        </div>
      )}
    </>
  );
}

export default function Approval({ params }: { params: { id: string } }): ReactNode {
  const { id: me } = usePrincipal();
  const query = useQuery({ ...gateOf(params.id), refetchInterval: ({ state }) => !state.data?.outcome && 3000 });
  const missing = (
    <Empty icon={Hourglass} title="There is nothing to answer here">
      The run may not have come this far yet, and then the request appears by itself. Or it is not addressed to{" "}
      <strong>{me}</strong>, or its run has been deleted.
    </Empty>
  );
  return (
    <Page
      title={query.data?.kind === "human" ? "Question" : "Approval"}
      trail={[["Approvals", "/approvals"]]}
      width="narrow"
    >
      <div className="card">
        <Loaded query={query} missing={missing}>
          {(gate) => (gate.outcome ? <Closed gate={gate} /> : <Gate gate={gate} />)}
        </Loaded>
      </div>
    </Page>
  );
}
