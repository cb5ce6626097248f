/** How statuses and gates read. */
import type { GateRecord, PauseRecord } from "../../operations/records.ts";
import type { RunStatus, StepStatus } from "../../protocol/runs.ts";
import { shorten } from "../../values/text.ts";
import type { Suggest } from "./commands.ts";
import { asJson, formatSpan, printable, printableLines, type Style, type Tone } from "./text.ts";

const MAX_DETAILS_LENGTH = 4000;

export const LOOKS: Record<RunStatus | StepStatus, { tone: Tone; mark: string }> = {
  pending: { tone: "dim", mark: "·" },
  running: { tone: "cyan", mark: "›" },
  suspended: { tone: "yellow", mark: "…" },
  paused: { tone: "yellow", mark: "…" },
  done: { tone: "green", mark: "✓" },
  completed: { tone: "green", mark: "✓" },
  skipped: { tone: "dim", mark: "-" },
  pruned: { tone: "dim", mark: "-" },
  cancelled: { tone: "dim", mark: "✗" },
  failed: { tone: "red", mark: "✗" },
  timeout: { tone: "red", mark: "✗" },
  refused: { tone: "red", mark: "✗" },
  stalled: { tone: "red", mark: "✗" },
};

export const statusIn = (style: Style, status: RunStatus | StepStatus): string => style(LOOKS[status].tone, status);

/** It ends the word "Paused", and is not yet printable. */
export function describePause({
  cause,
  step,
  by,
  reason,
  until,
}: Partial<PauseRecord> & Pick<PauseRecord, "cause">): string {
  const how = {
    request: `by ${by}`,
    breakpoint: `before ${step}, by ${by}`,
    step: `by step ${step}`,
    deployment: `with the deployment, by ${by}`,
  };
  return `${how[cause]}${until ? ` until ${until}` : ""}${reason ? `: ${reason}` : ""}`;
}

/** All that someone needs to answer it. */
export function describeGate(gate: GateRecord, style: Style): string {
  const { details, schema, required, votes, deadline } = gate;
  const shown = typeof details === "string" ? details : asJson(details);
  const approvers = votes.map(({ by }) => by).join(", ") || "nobody";
  const notes = [
    details !== null && shorten(shown, MAX_DETAILS_LENGTH),
    details !== null &&
      shown.length > MAX_DETAILS_LENGTH &&
      "The details are cut short; approvals --json has all of them.",
    schema !== null && `The answer must match ${shorten(asJson(schema, 0), MAX_DETAILS_LENGTH)}`,
    required > 1 && `It needs ${required} approvals; so far ${approvers} approved.`,
    deadline !== null && `It closes in ${formatSpan(Date.parse(deadline) - Date.now())}.`,
  ];
  return [
    `${style("yellow", "?")} ${printable(gate.step)}: ${style("bold", printableLines(gate.question))}`,
    ...notes.filter((note) => note !== false).map((note) => `  ${printableLines(note)}`),
  ].join("\n");
}

export function howToAnswer({ id, kind, may_answer }: GateRecord, suggest: Suggest): string {
  const commands =
    kind === "human" ? [suggest("answer", id, "YOUR ANSWER")] : [suggest("approve", id), suggest("deny", id)];
  const lead = may_answer ? "To answer:" : "Someone else must answer, with their own STEPWELL_TOKEN:";
  return [`  ${lead}`, ...commands.map((command) => `    ${command}`)].join("\n");
}
