/** A gate is a step that waits for people. Its ballots are numbered, and `outcomeOf` reads them in that order. */

import type { Json, JsonObject } from "../values/json.ts";
import type { Audience } from "./principals.ts";
import type { PublicUrls } from "./webhooks.ts";

export interface GateTerms {
  kind: "approval" | "human";
  question: string;
  details: Json;
  schema: JsonObject | boolean | null;
  to: Audience | null;
  required: number;
  allowInitiator: boolean;
}

export interface Gate extends GateTerms {
  id: string;
  run: string;
  workflow: string;
  step: string;
  ticket: string;
  initiator: string | null;
  openedAt: number;
  deadlineAt: number | null;
}

export type Vote = { by: string; at: number; via?: "a2a" } & (
  | { type: "approve" | "deny"; comment: string | null }
  | { type: "answer"; answer: Json; override: boolean }
);

export type Ballot = Vote | { type: "timeout" } | { type: "withdrawn" };

export type GateOutcome = { type: "decided"; votes: Vote[] } | { type: "timeout" } | { type: "withdrawn" };

export type Casting = Pick<Gate, "run" | "ticket" | "required" | "deadlineAt"> &
  /** A vote has these, for the audit trail. */
  Partial<Pick<Gate, "workflow" | "step">> & { ballot: Ballot };

export type CastResult =
  | { type: "counted"; votes: Vote[]; decided: boolean }
  | { type: "repeated" }
  | { type: "closed"; outcome: GateOutcome["type"] };

export const isVote = (ballot: Ballot): ballot is Vote => "by" in ballot;

/** Undefined while the gate is open. No ballot is ever counted after the one that closes it. */
export function outcomeOf(ballots: Ballot[], required: number): GateOutcome | undefined {
  const last = ballots.at(-1);
  if (!last || !isVote(last)) return last;
  if (last.type === "approve" && ballots.length < required) return undefined;
  return { type: "decided", votes: ballots.filter(isVote) };
}

/** Why a ballot cannot follow the ones before it. Someone who approved may still deny while the gate is open. */
export function refusalOf(ballot: Ballot, before: Ballot[], required: number): CastResult | undefined {
  const outcome = outcomeOf(before, required);
  if (outcome) return { type: "closed", outcome: outcome.type };
  const repeats = ballot.type === "approve" && before.some((other) => isVote(other) && other.by === ballot.by);
  return repeats ? { type: "repeated" } : undefined;
}

/** What an answer is checked against. The question and its details may be large, and are the run's data. */
export const withoutQuestion = (gate: Gate): Gate => ({ ...gate, question: "", details: null });

export const runOfGate = (id: string): string => id.split(".", 1)[0] ?? "";

/** Its page in the console. */
export const gateUrl = ({ urls }: { urls?: PublicUrls }, id: string): string =>
  `${urls?.gateway ?? ""}/approvals/${id}`;

export const ballotName = (index: number): string => `ballot-${index}`;
