/** The panel of a run's page while no step is selected. */
import { useInfiniteQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { BUILD } from "../../../protocol/builds.ts";
import { hasEnded } from "../../../protocol/runs.ts";
import { path } from "../../api/request.ts";
import { runsOf } from "../../api/runs.ts";
import { CopyButton } from "../../components/button.tsx";
import { formatCount, shortId } from "../../components/format.ts";
import { Facts } from "../../components/page.tsx";
import { StatusIcon } from "../../components/status.tsx";
import { Elapsed, formatTime } from "../../components/time.tsx";
import { Section } from "../../components/workbench.tsx";
import { Votes } from "../approvals/votes.tsx";
import { BUILDS } from "../designer/addresses.ts";
import { Data } from "./data.tsx";
import type { RunView } from "./view.ts";

const MAX_CHILDREN = 8;
const MAX_VOTES = 20;

export const RunLink = ({ id }: { id: string }): ReactNode => (
  <Link className="link mono" href={path`/runs/${id}`}>
    {shortId(id)}
  </Link>
);

function Children({ run }: Pick<RunView, "run">): ReactNode {
  const { data } = useInfiniteQuery({
    ...runsOf({ parent: run.id }),
    refetchInterval: ({ state }) =>
      [run, ...(state.data?.pages[0]?.runs ?? [])].some(({ status }) => !hasEnded(status)) && 3000,
  });
  const children = data?.pages[0]?.runs ?? [];
  const all = children.length > MAX_CHILDREN && (
    <Link className="link small" href={path`/runs?parent=${run.id}`}>
      Show all
    </Link>
  );
  if (!children.length) return null;
  return (
    <Section title="Child runs" action={all}>
      <ul className="picks">
        {children.slice(0, MAX_CHILDREN).map(({ id, workflow, status, created_at, finished_at }) => (
          <li key={id}>
            <Link className="pick" href={path`/runs/${id}`}>
              <StatusIcon status={status} />
              <span className="clip">{workflow}</span>
              <code className="faint grow">{shortId(id)}</code>
              <span className="faint">
                <Elapsed from={created_at} to={finished_at} />
              </span>
            </Link>
          </li>
        ))}
      </ul>
    </Section>
  );
}

export function Overview({ run, history }: RunView): ReactNode {
  const { id, workflow, compensation } = run;
  const { votes, hasChildren } = history;
  const facts = {
    Workflow: (
      <>
        <Link className="link" href={workflow === BUILD ? BUILDS + path`/${id}` : path`/workflows/${workflow}`}>
          {workflow}
        </Link>{" "}
        <code className="faint" title="The version that this run is pinned to">
          {run.hash.slice(0, 8)}
        </code>
      </>
    ),
    Id: <code>{id}</code>,
    Key: run.key,
    Parent: run.parent && <RunLink id={run.parent} />,
    "Retry of": run.retry_of && <RunLink id={run.retry_of} />,
    "Started by": run.principal ?? "a trigger",
    Started: formatTime(run.created_at),
    Duration: <Elapsed from={run.created_at} to={run.finished_at} />,
    Tokens: run.tokens > 0 && formatCount(run.tokens),
    Undone: compensation && `${compensation.done} of ${compensation.done + compensation.failed + compensation.left}`,
  };
  return (
    <div className="panel card">
      <Section title="Run" action={<CopyButton what="the run's id" text={() => id} />}>
        <Facts of={facts} />
      </Section>
      {run.inputs !== null && <Data title="Inputs" value={run.inputs} />}
      {run.output !== null && <Data title="Output" value={run.output} />}
      {votes.length > 0 && (
        <Section title="Decisions">
          <Votes votes={votes.slice(-MAX_VOTES)} />
          {votes.length > MAX_VOTES && <p className="faint small">Earlier ones are under Events.</p>}
        </Section>
      )}
      {hasChildren && <Children run={run} />}
    </div>
  );
}
