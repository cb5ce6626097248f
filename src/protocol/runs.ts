import type { Json, JsonObject } from "../values/json.ts";
import type { Budget } from "./budgets.ts";
import type { CallResult, MailReceipt } from "./calls.ts";
import type { GateOutcome, Vote } from "./gates.ts";
import type { Letter } from "./letters.ts";
import type { Breakpoint, Pause, PauseEntry, PauseEvent } from "./pauses.ts";
import type { Principal } from "./principals.ts";
import type { RetryStart, Trace } from "./retries.ts";
import type { SpanLink } from "./spans.ts";
import type { Stored } from "./stored.ts";
import type { Lineage } from "./triggers.ts";
import type { PublicUrls } from "./webhooks.ts";

export const END_STATUSES = ["completed", "failed", "refused", "cancelled", "stalled"] as const;
export const RUN_STATUSES = ["pending", "running", "suspended", "paused", ...END_STATUSES] as const;
const SETTLED_STATUSES = ["done", "skipped", "pruned", "failed", "timeout", "cancelled"] as const;
export const STEP_STATUSES = ["pending", "running", "suspended", ...SETTLED_STATUSES] as const;

export type EndStatus = (typeof END_STATUSES)[number];
export type RunStatus = (typeof RUN_STATUSES)[number];
export type SettledStatus = (typeof SETTLED_STATUSES)[number];
export type StepStatus = (typeof STEP_STATUSES)[number];

export const hasEnded = (status: RunStatus): status is EndStatus => END_STATUSES.includes(status as EndStatus);
export const isSettled = (status: StepStatus): status is SettledStatus =>
  status !== "pending" && status !== "running" && status !== "suspended";

/** What a run takes from the configuration. It keeps them, so a later change cannot alter a replay. */
export interface RunSettings {
  instance: string;
  maxSteps: number;
  maxTokens?: number;
  /** For a run whose workflow has no deadline. */
  deadlineMs?: number;
  /** For a call whose step has no timeout. */
  stepTimeoutMs?: number;
  /** The deployment's. A run only learns from it that there is one to ask. */
  budget?: Budget;
  inlineMaxBytes: number;
  fanOut: number;
  maxMessageDepth?: number;
  /** The hash of the definition of the agent's turns, if there is an agent. */
  turn?: string;
  /** Of all workflows together. */
  maxRuns?: number;
  /** The run is not durable, unless its definition says so. */
  ephemeral?: true;
  /** How long the run is kept once it has ended. */
  retentionMs?: number;
  /** Unknown only until a gateway has started. */
  urls?: PublicUrls;
}

export interface StartRequest {
  id: string;
  hash: string;
  start: string;
  payload: Json;
  inputs: Json;
  key: string | null;
  principal: string | null;
  settings: RunSettings;
  /** The driver adds 128 bits from `crypto` if the definition has a callback. */
  secret?: string;
  /** With this, the run is `pending` until an `admit` event. It ends the words "waits for". */
  waitsFor?: string;
  /** The principal's role, labels and grants, as they were at the start. */
  actor?: Principal;
  /** For a run that a message has started. */
  conversation?: string;
  /** For a child run: the runs above it, from the first down to its parent. */
  ancestors?: string[];
  /** For a run that an event led to, or the child of one. */
  lineage?: Lineage;
  /** Blank letters, by any name, that the run fills with its `Ending` and sends. */
  subscribers?: Record<string, Letter>;
  /** It has the inputs and the payload. */
  retry?: RetryStart;
  /** The span of the request or the step that starts it. */
  parentSpan?: SpanLink;
}

/** `lost` says why the output could not come along. */
export type Ending = Pick<RunSummary, "workflow" | "error" | "principal" | "tokens"> & {
  run: string;
  status: EndStatus;
  output: Json;
  lost?: string;
};

/**
 * A ticket names one attempt of one step instance, so a late or repeated event matches nothing.
 * A `bypassed` result comes from the process that made a detached call, not from the effect that guards it.
 * An `aborted` one comes from an effect that was cancelled.
 */
export type RunEvent =
  | PauseEvent
  | { type: "continue" }
  | { type: "admit"; pool?: string }
  /** It has lost its place in the pool's queue. */
  | { type: "evict"; pool: string }
  /** An invocation that it needed was killed in Restate. */
  | { type: "lost" }
  /** For a run that is not durable: its process is gone. */
  | { type: "crashed" }
  | { type: "alarm"; at: number }
  | { type: "result"; ticket: string; result: CallResult; bypassed?: true; aborted?: true }
  | { type: "gate"; ticket: string; outcome: GateOutcome }
  | { type: "heard"; ticket: string; value: Json }
  | { type: "expired"; ticket: string }
  /** A run that has ended fills the blank at once, and one that is unknown or out of reach fills it with null. */
  | { type: "subscribe"; name: string; blank: Letter; onlyOf?: string }
  | { type: "unsubscribe"; name: string }
  /** With `abandons`, no more compensations run. */
  | { type: "cancel"; by: string | null; reason: string | null; abandons?: boolean };

/** What ended a failed run, if it was more than a step's own error. `model`: one could not be reached. */
export type Cause = "deadline" | "limit" | "model";

export interface RunSummary {
  createdAt: number;
  id: string;
  workflow: string;
  hash: string;
  status: RunStatus;
  key: string | null;
  principal: string | null;
  parent: string | null;
  /** From the first run down to the parent. */
  ancestors: string[];
  /** The conversation of the message that started it. */
  conversation?: string;
  finishedAt: number | null;
  error: string | null;
  cause: Cause | null;
  /** Of its model calls, if it has made any. */
  tokens?: number;
  /** The run that this one retries, and the one that retries this. */
  retryOf?: string;
  retriedAs?: string;
  /** Only while it is `pending`. */
  waitsFor?: string;
}

/** How far the compensations of a run have come. */
export type CompensationTally = { endsAs: EndStatus; left: number; done: number; failed: number };

export interface StepView {
  id: string;
  kind: string;
  status: StepStatus;
  attempt: number;
  output?: Stored;
  error?: string;
  startedAt?: number;
  finishedAt?: number;
  /** Of all its attempts and its bodies. */
  tokens?: number;
  /** The run that a `workflow` step, a `subagent` step or a tool has started. */
  child?: string;
  /** A retry took its outcome from an earlier run. */
  kept?: true;
  /** For a top-level step: how its latest compensation stands. */
  compensation?: StepView;
  /** While it is suspended: what for, and when it goes on if nothing comes first. */
  waitsFor?: string;
  dueAt?: number;
  /** A gate's page. */
  url?: string;
  /** Whoever has it can end the wait, so it is kept apart from `url`. */
  callbackUrl?: string;
}

export interface RunView extends RunSummary {
  start: string;
  inputs: Stored;
  output?: Stored;
  steps: StepView[];
  compensation?: CompensationTally;
  pauses?: Pause[];
  breakpoint?: Breakpoint;
  inlineMaxBytes: number;
  /** From `view` and `follow`, for whoever follows it from here on. */
  historyPages?: number;
}

export type HistoryEntry = { at: number } & (
  | { type: "run"; status: RunStatus; reason?: string; by?: string }
  /** The run takes this status once its compensations have run. */
  | { type: "compensating"; status: EndStatus; reason?: string; by?: string }
  | PauseEntry
  /** An attempt's first entry has `input`: the beginning of each field that the run filled in. */
  | { type: "step"; step: StepView; trace?: Trace; input?: JsonObject }
  | { type: "checkpoint"; step: string; name: string | null }
  | { type: "gate.opened"; gate: string; step: string; question: string }
  | { type: "cache.hit"; step: string }
  /** `call` is the model's id for it, and `arguments` is the start of their JSON. */
  | { type: "tool.asked"; step: string; call: string; tool: string; arguments: string }
  | { type: "tool.answered"; step: string; call: string; tool: string; error: string | null }
  /** `reminder` is 0 for the first mail. */
  | ({ type: "gate.mailed"; gate: string; step: string; reminder: number } & MailReceipt)
  | { type: "gate.mail_failed"; gate: string; step: string; reminder: number; error: string }
  | { type: "gate.decided"; gate: string; step: string; votes: Vote[] }
);

/** History is kept in numbered pages of at most this many entries. */
export const HISTORY_PAGE_ENTRIES = 1000;
