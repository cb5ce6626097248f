import type { JsonObject } from "../values/json.ts";
import type { Ending } from "./runs.ts";

/** One start of one definition. */
export type StartRef = { workflow: string; hash: string; start: string };

/** What the catalog asks of the keeper behind a start. */
export interface Armable {
  /** It also comes for a start that is armed already: with a new `hash`, or after a restart. */
  arm(start: StartRef): null;
  disarm(start: StartRef): null;
}

interface Timed extends Armable {
  tick(timer: { at: number }): null;
  /** When it fires next, if that is known. */
  next(none: null): number | null;
}

export const EVENT_NAMES = [
  "workflow.finished",
  "workflow.failed",
  "human.asked",
  "human.answered",
  "lifecycle.shutdown",
] as const;

export type EventName = (typeof EVENT_NAMES)[number];

/** The chain of events behind a run, by workflow: those it must not start, and all that it has started. */
export type Lineage = {
  causes: string[];
  started: string[];
  /** How many `message` steps are in the chain. */
  messageDepth?: number;
};

export interface TriggerServices {
  /** Keyed by `<workflow>/<start>`. */
  Once: Armable;
  Schedule: Timed;
  Loop: Timed & { ended(run: { value: Ending }): null };
  /** Keyed by the event's name. `announce` gives the runs that it started. */
  Event: Armable & { announce(event: { payload: JsonObject; lineage: Lineage }): string[] };
  /** Keyed by the definition's hash. */
  Roster: {
    load(none: null): null;
    unload(none: null): null;
    join(member: { run: string }): null;
    leave(member: { run: string }): null;
    expire(timer: { at: number }): null;
  };
}
