import "./runs.css";
import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useMemo } from "react";
import { hasEnded } from "../../../protocol/runs.ts";
import type { RunRecord } from "../../api/records.ts";
import { path } from "../../api/request.ts";
import { definitionOf, runOf } from "../../api/runs.ts";
import { useChoice, useParameter } from "../../components/address.ts";
import { shortId } from "../../components/format.ts";
import { WorkflowGraph } from "../../components/graph/graph.tsx";
import { everyStepOf } from "../../components/graph/outline.ts";
import { Page } from "../../components/page.tsx";
import { Loaded } from "../../components/states.tsx";
import { StatusBadge } from "../../components/status.tsx";
import { Tabs } from "../../components/tabs.tsx";
import { Workbench } from "../../components/workbench.tsx";
import { RunActions } from "./actions.tsx";
import { siteOf } from "./history.ts";
import { Log } from "./log.tsx";
import { focusOf, marksOf, wasTaken } from "./marks.ts";
import { Overview } from "./overview.tsx";
import { PendingApprovals } from "./pending.tsx";
import { Standing } from "./standing.tsx";
import { StepDetail } from "./step.tsx";
import { Timeline } from "./timeline.tsx";
import { useHistory } from "./use-history.ts";

const VIEWS = { graph: "Graph", timeline: "Timeline", events: "Events" };

function Run({ run }: { run: RunRecord }): ReactNode {
  const isLive = !hasEnded(run.status);
  const { history } = useHistory(run.id);
  const [view, setView] = useChoice("view", VIEWS);
  const [selected, select] = useParameter("step");
  const pinned = useQuery(definitionOf(run));
  const steps = pinned.data?.definition.steps;
  const sites = useMemo(() => new Map(everyStepOf(steps).map((step) => [step.site, step])), [steps]);
  const marks = marksOf(run, history);
  const shared = { run, history, onSelect: select };
  return (
    <Page
      title={`${run.workflow} ${shortId(run.id)}`}
      heading={
        <>
          {run.workflow} <span className="faint run-id">{shortId(run.id)}</span>
        </>
      }
      trail={[
        ["Runs", "/runs"],
        [run.workflow, path`/runs?workflow=${run.workflow}`],
      ]}
      badges={
        <span role="status" aria-label="Run status">
          <StatusBadge status={run.status} />
        </span>
      }
      actions={<RunActions run={run} />}
      width="full"
    >
      <Standing run={run} onSelect={select} />
      <Workbench
        tabs={<Tabs label="View" tabs={VIEWS} chosen={view} onChoose={setView} />}
        urgent={isLive && <PendingApprovals run={run.id} />}
        panel={
          selected ? <StepDetail key={selected} id={selected} sites={sites} {...shared} /> : <Overview {...shared} />
        }
      >
        {view === "graph" && (
          <Loaded query={pinned}>
            {() => (
              <WorkflowGraph
                steps={steps}
                marks={marks}
                isTaken={(line) => wasTaken(line, run, marks)}
                selected={selected && siteOf(selected)}
                followed={focusOf(run)}
                onSelect={select}
              />
            )}
          </Loaded>
        )}
        {view === "timeline" && <Timeline selected={selected} {...shared} />}
        {view === "events" && <Log {...shared} />}
      </Workbench>
    </Page>
  );
}

export default function RunPage({ params }: { params: { id: string } }): ReactNode {
  const query = useQuery({
    ...runOf(params.id),
    refetchInterval: ({ state: { data } }) => data !== undefined && !hasEnded(data.status) && 10_000,
  });
  return <Loaded query={query}>{(run) => <Run run={run} />}</Loaded>;
}
