/** A retry is a new run that goes over an ended one again, and takes each finished step's outcome from that. */
import type { TurnedAway } from "./admission.ts";
import type { Principal } from "./principals.ts";
import { hasEnded, type RunSettings, type RunSummary, type RunView } from "./runs.ts";
import type { SpanLink } from "./spans.ts";
import type { Log, Stored } from "./stored.ts";

/** What a step's entry in the history holds for a retry alone. No interface shows it. */
export interface Trace {
  ticket: string;
  /** Where neither the entry nor the run's last state has it. */
  output?: Stored;
  shown?: Stored;
  /** The variable that the output went to. */
  write?: { name: string; mode?: "overwrite" | "append" | "merge" | "union" };
  goto?: string;
  /** Its guard has declined it, for this many times in its pass. A step has a new pass only once it has begun. */
  declined?: number;
  /** A fan-out's elements. */
  items?: Log;
  /** A digest of what a gate asked, and of whom. */
  asked?: string;
  /** Which run did the work. The first is 0, its retry 1, and so on. */
  ranIn?: number;
  /** Which run gave the step its idempotency key. */
  keyedIn?: number;
}

/** What a retry has of the runs before it. */
export interface Inheritance {
  /** 1 for the retry of a first run. */
  generation: number;
  /** The first run. Idempotency keys are made from its id. */
  origin: string;
  /** Pages of precedents in the order of their instances, each with its first. */
  shelves: [first: string, page: Stored][];
}

/** Its pages are with the new run before that starts. */
export type RetryStart = Inheritance & { of: string; by: string; inputs: Stored; payload?: Stored };

export interface RetryOrder {
  /** Of the new run, and of the definition that it goes by. */
  id: string;
  hash: string;
  from?: string;
  by: Principal;
  settings: RunSettings;
  parentSpan?: SpanLink;
}

export type RetryRefusal = { refused: "missing" | "conflict" | "unfit"; message: string };

export type RetryReply = RunView | TurnedAway | RetryRefusal;

/** `copies` name pages of the run `from`, and `pages` are new. */
export type Bequest = { from: string; copies: string[]; pages: [page: string, text: string][] };

export function barToRetrying({ status, retriedAs }: RunSummary): string | undefined {
  if (!hasEnded(status)) return `the run is ${status}; only a run that has ended can be retried`;
  // Two retries of one run would each do what is left, and each undo what they share.
  return retriedAs && `the run has already been retried as ${retriedAs}; retry that run`;
}
