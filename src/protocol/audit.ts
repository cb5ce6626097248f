/** The audit trail. A run's start is read from its summary; every other act is sent to the keeper of its day. */
import { type Letter, letter } from "./letters.ts";

export const ACTIONS = [
  ...["run.started", "run.retried", "run.cancelled", "run.paused", "run.resumed"],
  ...["breakpoint.set", "breakpoint.removed", "gate.approved", "gate.denied", "gate.answered"],
  ...["workflow.created", "workflow.changed", "workflow.deleted", "workflow.armed", "workflow.disarmed"],
  ...["deployment.paused", "deployment.resumed"],
] as const;

export type AuditAction = (typeof ACTIONS)[number];

export interface Act {
  at: number;
  action: AuditAction;
  /** A principal, or null for the configuration. */
  by: string | null;
  workflow?: string;
  run?: string;
  details?: Record<string, string | boolean | null | undefined>;
}

export type Recorded = Act & { id: string };

export const dayOf = (at: number): string => new Date(at).toISOString().slice(0, 10);

/** For acts that were done together. */
export const recording = (acts: Act[]): Letter[] =>
  acts[0] ? [letter("Audit", dayOf(acts[0].at), "record", { acts })] : [];

/** Each act is a state key that starts with this, and goes on with its time and its id. */
export const ACT_PREFIX = "act/";
export const actKey = (at: number, id: string): string => `${ACT_PREFIX}${at}/${id}`;

export interface AuditServices {
  /** Keyed by day, in UTC. */
  Audit: { record(batch: { acts: Act[] }): null; trim(expired: { keys: string[] }): null; forget(none: null): null };
}
