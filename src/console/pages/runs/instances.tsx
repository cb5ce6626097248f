import { type ReactNode, useState } from "react";
import { STEP_STATUSES } from "../../../protocol/runs.ts";
import { capitalized, formatCount } from "../../components/format.ts";
import { LongList } from "../../components/long-list.tsx";
import { StatusIcon } from "../../components/status.tsx";
import { Elapsed } from "../../components/time.tsx";
import { Section } from "../../components/workbench.tsx";
import type { Instance } from "./history.ts";

const ROW_HEIGHT = 32;
const MAX_ROWS = 9;

const WENT_ON = "went-on";

/** It failed, and its `on_error` let the run go on. */
const wentOn = ({ latest: { status, error } }: Instance): boolean => status === "done" && Boolean(error);

/** Narrows a list of steps to one status. It gives the steps that are left, and its control. */
export function useStatusFilter(instances: Instance[]): [Instance[], ReactNode] {
  const [chosen, choose] = useState("");
  const counts = new Map<string, number>();
  for (const { latest } of instances) counts.set(latest.status, (counts.get(latest.status) ?? 0) + 1);
  const excused = instances.filter(wentOn);
  const control = (
    <select
      className="input slim"
      aria-label="Step status"
      value={chosen}
      onChange={({ target }) => choose(target.value)}
    >
      <option value="">All ({formatCount(instances.length)})</option>
      {STEP_STATUSES.filter((status) => counts.has(status) || status === chosen).map((status) => (
        <option key={status} value={status}>
          {capitalized(status)} ({formatCount(counts.get(status) ?? 0)})
        </option>
      ))}
      {(excused.length > 0 || chosen === WENT_ON) && (
        <option value={WENT_ON}>Done with an error ({formatCount(excused.length)})</option>
      )}
    </select>
  );
  if (chosen === WENT_ON) return [excused, control];
  return [chosen ? instances.filter(({ latest }) => latest.status === chosen) : instances, control];
}

type InstancesProps = { title: string; instances: Instance[]; onSelect(id: string): void };

export function Instances({ title, instances, onSelect }: InstancesProps): ReactNode {
  const [shown, filter] = useStatusFilter(instances);
  return (
    <Section title={title} action={filter}>
      <div className="picks stack" style={{ height: Math.min(shown.length, MAX_ROWS) * ROW_HEIGHT }}>
        <LongList label={title} items={shown} rowHeight={ROW_HEIGHT}>
          {({ id, latest: { status, started_at, finished_at } }) => (
            <button type="button" className="pick" onClick={() => onSelect(id)}>
              <StatusIcon status={status} />
              <code className="grow clip">{id}</code>
              <span className="faint">{started_at && <Elapsed from={started_at} to={finished_at} />}</span>
            </button>
          )}
        </LongList>
      </div>
    </Section>
  );
}
