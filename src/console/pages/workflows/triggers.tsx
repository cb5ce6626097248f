import type { ReactNode } from "react";
import { isObject, valueAt } from "../../../values/json.ts";
import type { WorkflowDetail, WorkflowRecord } from "../../api/records.ts";
import { CopyButton } from "../../components/button.tsx";
import { KindIcon } from "../../components/graph/kind-icon.tsx";
import { Badge } from "../../components/status.tsx";
import { formatTime, Time } from "../../components/time.tsx";

const TERMS = ["cron", "every", "tz", "interval", "name", "on", "stream", "subject", "command", "server", "uri"];

export const hasTriggers = ({ starts }: WorkflowRecord): boolean => starts.some(({ kind }) => kind !== "manual");

export const ArmedBadge = ({ workflow }: { workflow: WorkflowRecord }): ReactNode =>
  workflow.armed ? hasTriggers(workflow) && <Badge tone="good">Armed</Badge> : <Badge tone="waiting">Disarmed</Badge>;

export const Triggers = ({ workflow: { starts, definition } }: { workflow: WorkflowDetail }): ReactNode => (
  <ul className="stack">
    {starts.map(({ id, kind, next_at, url }) => {
      const written = valueAt(definition, ["steps", id]);
      const terms = TERMS.flatMap((term) => (isObject(written) && written[term] ? String(written[term]) : []));
      return (
        <li key={id} className="trigger small">
          <KindIcon kind={kind} />
          <div className="grow">
            <strong className="prose">{id}</strong>
            <p className="faint prose">{[kind, ...terms].join(" · ")}</p>
            {next_at && (
              <p className="soft">
                Fires next <Time at={next_at} />
                <br />
                <span className="faint">{formatTime(next_at)}</span>
              </p>
            )}
            {url && <code className="soft prose">{url}</code>}
          </div>
          {url && <CopyButton what={`the URL of ${id}`} text={() => url} />}
        </li>
      );
    })}
  </ul>
);
