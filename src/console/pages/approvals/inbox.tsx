import { useInfiniteQuery } from "@tanstack/react-query";
import { CheckCheck } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { openGates } from "../../api/approvals.ts";
import type { GateRecord } from "../../api/records.ts";
import { Page } from "../../components/page.tsx";
import { Empty, Loaded, ShowMore } from "../../components/states.tsx";
import { Gate } from "./gate.tsx";

const cardOf = (gate: GateRecord): ReactNode => (
  <div className="card" key={gate.id}>
    <Gate gate={gate} />
  </div>
);

const onward = (
  <Link className="button" href="/workflows">
    See the workflows
  </Link>
);

export default function Inbox(): ReactNode {
  const query = useInfiniteQuery({ ...openGates(), refetchInterval: 3000 });
  return (
    <Page title="Approvals" about="Runs that wait for a decision or an answer, oldest first." width="narrow">
      <Loaded query={query}>
        {({ pages }) => {
          const gates = pages.flatMap(({ approvals }) => approvals);
          const others = gates.filter((gate) => !gate.may_answer);
          return (
            <>
              {gates.filter((gate) => gate.may_answer).map(cardOf)}
              {others.length === gates.length && !query.hasNextPage && (
                <div className="card">
                  <Empty icon={CheckCheck} tone="good" title="Nothing is waiting for you" action={onward}>
                    When a run reaches an <code>approval</code> or a <code>human</code> step that you may answer, it
                    appears here.
                  </Empty>
                </div>
              )}
              {others.length > 0 && <h2 className="soft">Waiting for someone else</h2>}
              {others.map(cardOf)}
              <ShowMore query={query} />
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}
