/** A pool has a number of slots for live runs: those of a workflow, of one of its keys, or of the whole deployment. */

export const DEPLOYMENT_POOL = "*";

export const PRIORITIES = ["high", "normal", "low"] as const;
export const OVERFLOWS = ["queue", "drop", "replace"] as const;
/** In the order in which they are served. */
export const LANES = ["child", ...PRIORITIES] as const;

export type Priority = (typeof PRIORITIES)[number];
export type Overflow = (typeof OVERFLOWS)[number];
export type Lane = (typeof LANES)[number];
export type QueuePlace = { lane: Lane; at: number };

export interface Claim {
  run: string;
  ancestors: string[];
  limit: number;
  /** When the run was made. The newest limit stands. */
  asOf: number;
  now: number;
  /** With `pass`, the run goes on without a slot. */
  overflow: Overflow | "pass";
  lane: Lane;
}

export type Verdict = { type: "seated" | "passed" | "dropped" | "full" } | { type: "queued"; place: QueuePlace };

/** Why a start made no run. */
export type TurnedAway = { turnedAway: "dropped" | "full"; message: string };

export interface AdmissionServices {
  /** Keyed by `DEPLOYMENT_POOL`, by a workflow's name, or by that and the hash of a run's key. */
  Pool: {
    take(claim: Claim): Verdict;
    /** Gives out the slots that are free, and says of each run whether it has one. It queues none, and drops none. */
    seat(claims: Claim[]): boolean[];
    /** As `release`, for several runs that are in no queue. */
    unseat(runs: string[]): null;
    /** Of a run that has ended, whether it had a slot or was still queued. */
    release(holder: { run: string; place?: QueuePlace }): null;
    /** With null, there is no limit any more. */
    resize(terms: { limit: number | null }): null;
    /** Goes on admitting, where there was room for too many at once. */
    drain(none: null): null;
    patrol(timer: { at: number }): null;
  };
  /** The runs that wait for the pool of the same key. The pool numbers their places. */
  Queue: {
    put(entry: { run: string; place: QueuePlace }): null;
    remove(entry: { run: string; place: QueuePlace }): boolean;
    /** Takes out up to `count` runs, going over at most `span` places, and says how many it has gone over. */
    pull(order: { from: QueuePlace; step: 1 | -1; span: number; count: number }): { runs: string[]; passed: number };
  };
}
