/** All that a run is between two slices. It is plain JSON, and its shape is part of the saved format. */

import type { PartName, Slot } from "../kinds/kind.ts";
import type { Ledger } from "../protocol/budgets.ts";
import type { CallRequest } from "../protocol/calls.ts";
import type { Gate } from "../protocol/gates.ts";
import type { Letter } from "../protocol/letters.ts";
import type { Breakpoint, Pause } from "../protocol/pauses.ts";
import type { Principal } from "../protocol/principals.ts";
import type { Inheritance, Trace } from "../protocol/retries.ts";
import type { Cause, CompensationTally, EndStatus, RunSettings, RunSummary, StepView } from "../protocol/runs.ts";
import type { SpanLink } from "../protocol/spans.ts";
import type { Log, Stored } from "../protocol/stored.ts";
import type { Lineage } from "../protocol/triggers.ts";
import type { Admission } from "./admission.ts";
import type { GateMail } from "./gate-mail.ts";
import type { Talk } from "./models/talk.ts";
import type { Clearance } from "./policies/clearance.ts";
import type { Undo } from "./undos.ts";
import type { Unwinding } from "./unwinding.ts";

export interface RunState extends RunSummary {
  start: string;
  settings: RunSettings;
  actor?: Principal;
  inputs: Stored;
  output?: Stored;
  /** The writes to each variable since it was last overwritten. */
  vars: [name: string, writes: Log][];
  /** The top level, under "", and each body instance that is open. */
  scopes: Record<string, ScopeState>;
  /** The steps that can begin, oldest first. A retry ranks them. */
  ready: [scope: string, step: number, rank?: number][];
  /** Soonest first. */
  timers: Timer[];
  executions: number;
  /** Of the workflow's `limits.budget`. */
  ledger?: Ledger;
  /** The tickets of the steps that wait on the run's own data. */
  watching?: string[];
  /** What its callback tokens are made from. */
  secret?: string;
  /** A step has had an output that is not to be shown. */
  sawSensitive?: true;
  lineage?: Lineage;
  parentSpan?: SpanLink;
  inheritance?: Inheritance;
  subscribers?: Record<string, Letter>;
  admission?: Admission;
  /** An `Undo` for each step with a compensation that is done, in that order. */
  undos?: Log;
  unwinding?: Unwinding;
  compensation?: CompensationTally;
  /** Never empty. */
  pauses?: Pause[];
  breakpoint?: Breakpoint;
  /** How many pauses and breakpoints have been asked of it. */
  pauseRequests?: number;
  /** The latest pause of the deployment that it knows to be over. */
  released?: number;
}

/** How a run ends. */
export type Conclusion = { status: EndStatus; reason?: string; cause?: RunSummary["cause"]; by?: string };

export interface ScopeState {
  /** For a body: the ticket of the step that contains it, and which of its bodies this is. */
  owner?: { ticket: string; slot: Slot };
  /** For a compensation. Its owner has ended, and may be gone. */
  undoes?: Undo;
  /** For a body that a retry keeps: the steps that gave its result, under the definition of that time. */
  sinks?: string[];
  steps: StepState[];
}

export interface StepState extends StepView {
  /** Goes up each time the run is sent back over the step. */
  pass: number;
  queued?: true;
  /** A step that it depends on failed, so it will not run unless that step routes to it. */
  blocked?: true;
  /** An edge to it was taken. `failure` is what the edge recovers from. */
  routed?: { source?: Stored; failure?: string };
  /** The edge that it took. */
  took?: string;
  /** How often each of its edges has sent the run back. */
  sentBack?: [target: string, times: number][];
  flight?: Flight;
  /** An exchange that a failed model call broke off. The next attempt goes on with it, and so repeats no tool call. */
  unanswered?: { talk: Talk; memo: unknown };
  /** Of its last failure. */
  cause?: Cause;
  undo?: Undo;
  /** What the record and the history show in place of its output. */
  shown?: Stored;
  /** How long its attempts have been held by its policies, which no timeout counts. */
  checkedMs?: number;
  /** For a callback: the unguessable part of its URL, and the call that came before it began. */
  token?: string;
  held?: Stored;
  /** How often its guard has declined it in this pass. */
  declined?: number;
  /** It began in an earlier run, so its pass ends if a retry is sent back over it. */
  begunBefore?: true;
  notes?: Partial<Trace>;
  heritage?: Heritage;
}

/** Of a step in a retry. `newest` is the latest run in which it, a body of it or an earlier pass did any work. */
export type Heritage = Required<Pick<Trace, "ranIn" | "keyedIn">> & { newest: number };

/** What the current attempt waits for. */
export interface Flight {
  /** An attempt starts and ends on "retry": it holds nothing, and may be followed by another. */
  on: "call" | "sleep" | "gate" | "wait" | "bodies" | "policy" | "budget" | "configuration" | "retry";
  memo?: unknown;
  waitsFor?: string;
  timeoutMs?: number;
  /** When that is up, for an attempt whose calls share it. */
  deadlineAt?: number;
  /** The last moment for any attempt, if the retry policy sets one. */
  retryUntil?: number;
  timers?: Timer["purpose"][];
  /** How many calls it has made. */
  round?: number;
  /** The part that is under way, with the memo of the step's own kind, and how many have begun. */
  part?: { name: PartName; memo: unknown };
  parts?: number;
  /** A call that no process has been configured to make since then. */
  unsent?: { call: Stored; since: number };
  clearance?: Clearance;
  mail?: GateMail;
  talk?: Talk;
  expire?: Letter;
  leave?: Letter[];
  abandon?: Letter[];
  acknowledge?: Letter[];
  watches?: true;
  items?: Log;
  ends?: Log;
  /** How many of its first elements a retry keeps. */
  kept?: number;
  /** The keys of its open bodies. */
  open?: Record<string, true>;
  openCount?: number;
}

export type Timer =
  { at: number; purpose: "wake" | "timeout"; ticket: string } | { at: number; purpose: "deadline" | "reports" };

/** What the engine asks of its driver. Timers are not commands: the driver reads `nextAlarmAt`. */
export type Command =
  | { type: "call"; request: CallRequest }
  | { type: "abort"; ticket: string }
  | { type: "tell"; letter: Letter }
  /** A reply other than null comes back as a `heard` event, before any event from outside. */
  | { type: "ask"; ticket: string; letter: Letter }
  | { type: "open-gate"; gate: Gate }
  /** The gate answers with its outcome, which is the timeout only if no decision came first. */
  | { type: "expire-gate"; id: string; ticket: string }
  | { type: "close-gate"; id: string; ticket: string; decided: boolean };
