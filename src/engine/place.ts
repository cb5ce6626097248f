/**
 * Where a step instance is. A ticket such as `each#1@1[3]/get#2@1` names one attempt of it: each level
 * gives the step, its #pass and its @attempt. What stands before the last `/` is the key of its scope.
 * The ticket of an attempt's second call ends in `~2`, and so on. Its second part waits under `^2`.
 */
import type { Part, Slot } from "../kinds/kind.ts";
import { PARTS } from "../kinds/registry.ts";
import type { Graph, Step } from "../language/definition.ts";
import { sha256 } from "../values/text.ts";
import type { RunState, ScopeState, StepState } from "./state.ts";

/** What the scoped ids of a scope's steps start with, such as `each[3].`. */
export const prefixOf = (key: string): string =>
  key === "" ? key : key.replaceAll(/[#@]\d+/g, "").replaceAll("/", ".");

export const ticketOf = (scope: string, { id, pass, attempt }: StepState): string => `${scope}${id}#${pass}@${attempt}`;

export class Scope {
  readonly prefix: string;

  constructor(
    readonly key: string,
    readonly graph: Graph,
    readonly state: ScopeState,
    readonly owner?: Place,
  ) {
    this.prefix = prefixOf(key);
  }

  stateOf(step: Step): StepState {
    return this.state.steps[step.index] as StepState;
  }

  at(step: Step): Place {
    return new Place(this, step);
  }
}

export class Place {
  constructor(
    readonly scope: Scope,
    readonly step: Step,
  ) {}

  get state(): StepState {
    return this.scope.stateOf(this.step);
  }

  get id(): string {
    return this.scope.prefix + this.step.id;
  }

  get ticket(): string {
    return ticketOf(this.scope.key, this.state);
  }

  /** Of the attempt's latest call. */
  get callTicket(): string {
    const { round = 1 } = this.state.flight ?? {};
    return round > 1 ? `${this.ticket}~${round}` : this.ticket;
  }

  /** What the attempt is answered under while it waits. */
  get waitTicket(): string {
    const { part, parts } = this.state.flight ?? {};
    return part ? `${this.ticket}^${parts}` : this.ticket;
  }

  /** Who takes the attempt's events now: its kind, or the part that it has begun. */
  get listener(): Omit<Part, "begin"> {
    const { part } = this.state.flight ?? {};
    return part ? PARTS[part.name] : this.step.kind;
  }

  /** The same on every attempt and in every retry, unless it was compensated. It is new on every pass after the first. */
  idempotencyKey({ id, inheritance }: Pick<RunState, "id" | "inheritance">): string {
    const { keyedIn } = this.state.heritage ?? {};
    const run = (inheritance?.origin ?? id) + (keyedIn ? `+${keyedIn}` : "");
    return sha256(`${run}.${this.ticket.replaceAll(/@\d+|#1(?!\d)/g, "").replaceAll("/", ".")}`).slice(0, 32);
  }

  bodyKey(slot: Slot): string {
    return `${this.ticket}${slot === null ? "" : typeof slot === "number" ? `[${slot}]` : `{${slot}}`}/`;
  }

  bodyGraph(slot: Slot): Graph {
    return this.step.bodies.get(typeof slot === "string" ? slot : "") as Graph;
  }
}

/** The scope and those around it, the innermost first. */
export const enclosing = (scope: Scope): Scope[] => (scope.owner ? [scope, ...enclosing(scope.owner.scope)] : [scope]);

export const attemptOf = (ticket: string): string => ticket.replace(/[~^]\d+$/, "");

export function splitTicket(ticket: string): [scope: string, step: string] {
  const start = ticket.lastIndexOf("/") + 1;
  return [ticket.slice(0, start), ticket.slice(start, ticket.lastIndexOf("#"))];
}

/** An idempotency key gives a purged run's id to a new one, which must not meet the old one's ballots. */
export const gateIdOf = ({ id, createdAt }: RunState, ticket: string): string =>
  `${id}.${sha256(`${createdAt} ${ticket}`).slice(0, 12)}`;
