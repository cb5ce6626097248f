import "./runs.css";
import { useInfiniteQuery } from "@tanstack/react-query";
import { CornerDownRight } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { RunSummaryRecord } from "../../api/records.ts";
import { path } from "../../api/request.ts";
import { type RunFilter, runsOf } from "../../api/runs.ts";
import { shortId } from "../../components/format.ts";
import { Loaded, ShowMore } from "../../components/states.tsx";
import { StatusBadge } from "../../components/status.tsx";
import { Elapsed, Time } from "../../components/time.tsx";

const REFRESH_A_PAGE_MS = 3000;

const Row = ({ run }: { run: RunSummaryRecord }): ReactNode => (
  <tr>
    <td>
      <StatusBadge status={run.status} />
    </td>
    <td>
      <div className="row">
        {run.parent && <CornerDownRight className="faint" role="img" aria-label="Child run" />}
        <Link className="row-link clip" href={path`/runs/${run.id}`}>
          {run.workflow}
        </Link>
        <code className="faint small roomy-only">{shortId(run.id)}</code>
        {run.key && <span className="soft small clip roomy-only">{run.key}</span>}
      </div>
      <div className="faint small clip tight-only">{run.key ?? shortId(run.id)}</div>
      {run.error && <div className="faint small clip roomy-only">{run.error}</div>}
    </td>
    <td className="runs-by soft clip">{run.principal ?? <span className="faint">a trigger</span>}</td>
    <td className="soft small clip">
      <Time at={run.created_at} />
    </td>
    <td className="soft small end roomy-only">
      <Elapsed from={run.created_at} to={run.finished_at} />
    </td>
  </tr>
);

/** It keeps itself up to date. */
export function RunsTable({ filter, empty }: { filter: RunFilter; empty: ReactNode }): ReactNode {
  const query = useInfiniteQuery({
    ...runsOf(filter),
    refetchInterval: ({ state }) => REFRESH_A_PAGE_MS * (state.data?.pages.length ?? 1),
  });
  return (
    <Loaded query={query}>
      {({ pages }) =>
        pages[0]?.runs.length ? (
          <div className="runs">
            <table className="table" aria-label="Runs">
              <thead>
                <tr>
                  <th className="runs-status">Status</th>
                  <th>Run</th>
                  <th className="runs-by">Started by</th>
                  <th className="runs-started">Started</th>
                  <th className="runs-took end roomy-only">Duration</th>
                </tr>
              </thead>
              <tbody>{pages.flatMap(({ runs }) => runs.map((run) => <Row key={run.id} run={run} />))}</tbody>
            </table>
            {query.hasNextPage && (
              <div className="card-foot">
                <ShowMore query={query} />
              </div>
            )}
          </div>
        ) : (
          empty
        )
      }
    </Loaded>
  );
}
