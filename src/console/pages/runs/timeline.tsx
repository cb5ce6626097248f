/** Each step that has begun, as a bar on the run's own span of time. */
import { Hourglass } from "lucide-react";
import type { ReactNode } from "react";
import { formatSpan } from "../../components/format.ts";
import { LongList } from "../../components/long-list.tsx";
import { Empty } from "../../components/states.tsx";
import { StatusIcon, toneOf } from "../../components/status.tsx";
import { useNow } from "../../components/time.tsx";
import { useStatusFilter } from "./instances.tsx";
import type { RunView } from "./view.ts";

const TICKS = [0, 0.25, 0.5, 0.75, 1];

export function Timeline({ run, history, selected, onSelect }: RunView & { selected?: string }): ReactNode {
  const begun = history.passes.filter(({ latest }) => latest.started_at);
  const [shown, filter] = useStatusFilter(begun);
  // The browser's clock may be behind the server's.
  const now = Math.max(useNow(), Date.parse(begun.at(-1)?.latest.at ?? run.created_at));
  const first = Date.parse(run.created_at);
  const last = run.finished_at ? Date.parse(run.finished_at) : now;
  const spanMs = Math.max(1, last - first);
  const percent = (ms: number): string => `${Math.min(100, Math.max(0, (100 * ms) / spanMs))}%`;
  if (!begun.length) return history.seq > 0 && <Empty icon={Hourglass} title="No step has begun" />;
  return (
    <>
      <div className="timeline-row timeline-head">
        {filter}
        <div className="timeline-ticks" aria-hidden>
          {TICKS.map((tick) => (
            <span key={tick}>{tick ? formatSpan(tick * spanMs) : 0}</span>
          ))}
        </div>
      </div>
      <LongList label="Timeline" items={shown} rowHeight={32}>
        {({ id, latest: { status, attempt, started_at, finished_at } }) => {
          const from = Date.parse(started_at ?? "");
          const tookMs = (finished_at ? Date.parse(finished_at) : last) - from;
          return (
            <button
              type="button"
              className="timeline-row pick"
              data-step
              aria-pressed={id === selected}
              onClick={() => onSelect(id)}
            >
              <span className="row">
                <StatusIcon status={status} />
                <span className="clip">{id}</span>
                {attempt > 1 && <span className="faint">×{attempt}</span>}
              </span>
              <span className="timeline-track">
                <span data-tone={toneOf(status)} style={{ left: percent(from - first), width: percent(tookMs) }} />
              </span>
              <span className="faint timeline-took">{formatSpan(tookMs)}</span>
            </button>
          );
        }}
      </LongList>
    </>
  );
}
