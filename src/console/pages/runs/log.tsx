/** What has happened to a run beside its steps: its statuses, gates, mails, pauses and tool calls. */
import type { ReactNode } from "react";
import { LongList } from "../../components/long-list.tsx";
import { formatTime } from "../../components/time.tsx";
import { verbOf } from "../approvals/votes.tsx";
import type { Note } from "./history.ts";
import type { RunView } from "./view.ts";

const CLOCK = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  hourCycle: "h23",
});

const said = (words: string, { by, reason }: { by?: string | null; reason?: string | null }): string =>
  `${words}${by ? ` by ${by}` : ""}${reason ? `: ${reason}` : ""}`;

export function describe(note: Note): string {
  switch (note.type) {
    case "run":
      return said(note.status === "running" && note.by ? "Started" : `Run ${note.status}`, note);
    case "compensating":
      return said(`Undoing its steps, to end as ${note.status}`, note);
    case "paused":
      return said("Paused", note);
    case "resumed":
      return said("Resumed", note);
    case "breakpoint.set":
      return said("Breakpoint set", note);
    case "breakpoint.removed":
      return said("Breakpoint removed", note);
    case "checkpoint":
      return `Checkpoint ${note.name ?? "saved"}`;
    case "cache.hit":
      return "Took its output from the cache";
    case "gate.opened":
      return `Asked: ${note.question}`;
    case "gate.mailed":
      return `${note.reminder ? "Reminded" : "Mailed"} ${note.accepted.join(", ")}`;
    case "gate.mail_failed":
      return `Could not send its mail: ${note.error}`;
    case "gate.decided":
      return note.votes.map((vote) => said(`${vote.by} ${verbOf(vote)}`, { reason: vote.comment })).join("; ");
    case "tool.asked":
      return `Called ${note.tool} with ${note.arguments}`;
    case "tool.answered":
      return note.error ? `${note.tool} failed: ${note.error}` : `${note.tool} answered`;
    // A later server may send others.
    default:
      return (note as { type: string }).type;
  }
}

export const Log = ({ history, onSelect }: RunView): ReactNode => (
  <LongList label="Events" items={history.notes} rowHeight={42}>
    {(note) => (
      <div className="log-row row">
        <time className="faint" dateTime={note.at} title={formatTime(note.at)}>
          {CLOCK.format(new Date(note.at))}
        </time>
        {"step" in note && note.step && (
          <button type="button" className="link mono clip" onClick={() => onSelect(note.step)}>
            {note.step}
          </button>
        )}
        <span className="grow log-text" title={describe(note).slice(0, 1000)}>
          {describe(note).slice(0, 300)}
        </span>
      </div>
    )}
  </LongList>
);
