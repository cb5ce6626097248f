/** Who may do what. Every interface goes through the operations, and they all ask here. */
import type { A2aTerms } from "../kinds/a2a/start.ts";
import type { Definition, Step } from "../language/definition.ts";
import { barToFiring } from "../language/starts.ts";
import type { Gate } from "../protocol/gates.ts";
import { admits, isGranted, type Principal } from "../protocol/principals.ts";
import type { RunSummary } from "../protocol/runs.ts";
import { Refusal } from "./refusal.ts";

export const isOperator = ({ role }: Principal): boolean => role === "operator";

export function requireOperator(principal: Principal, action: string): void {
  if (!isOperator(principal)) throw new Refusal("forbidden", `only an operator may ${action}`);
}

/** `deed` ends the words "an agent never". No grant changes that. */
export function refuseAgent({ role }: Principal, deed: string): void {
  if (role === "agent") throw new Refusal("forbidden", `an agent never ${deed}`);
}

export const hasGrant = (principal: Principal, grant: string): boolean =>
  isOperator(principal) || isGranted(principal, grant);

export function requireGrant(principal: Principal, grant: string): void {
  if (!hasGrant(principal, grant)) throw new Refusal("forbidden", `this needs the grant ${grant}`);
}

export const maySeeWorkflow = (principal: Principal, { access }: Definition): boolean =>
  isOperator(principal) || admits(access ?? {}, principal);

export const mayFire = (principal: Principal, start: Step): boolean =>
  isOperator(principal) || !barToFiring(start, principal);

export function requireFiring(principal: Principal, start: Step): void {
  const bar = !isOperator(principal) && barToFiring(start, principal);
  if (bar) throw new Refusal("forbidden", bar);
}

export const admitsRole = ({ roles }: A2aTerms, { role }: Principal): boolean => roles?.includes(role) ?? true;

/** A grant that names the command stands in for the workflow's `access`. Nothing stands in for the start's `roles`. */
export const mayCommand = (principal: Principal, definition: Definition, terms: A2aTerms): boolean =>
  isOperator(principal) ||
  (admitsRole(terms, principal) &&
    (maySeeWorkflow(principal, definition) || (terms.command !== undefined && isGranted(principal, terms.command))));

export const maySeeRun = (principal: Principal, run: Pick<RunSummary, "principal">): boolean =>
  isOperator(principal) || run.principal === principal.id;

/** The principal whose runs alone they reach. An operator reaches everyone's. */
export const onlyOf = (principal: Principal): string | undefined => (isOperator(principal) ? undefined : principal.id);

/** Whoever has a callback's URL can end its wait. */
export const maySeeCallbacks = ({ role }: Principal): boolean => role !== "agent";

const isAddressed = (principal: Principal, { to }: Gate): boolean =>
  principal.role !== "agent" && to !== null && admits(to, principal);

export const maySeeGate = (principal: Principal, gate: Gate): boolean =>
  isOperator(principal) || gate.initiator === principal.id || isAddressed(principal, gate);

/** Why someone who sees a gate may not answer it. */
export function barToAnswering(principal: Principal, gate: Gate): string | undefined {
  if (principal.role === "agent") return "an agent never answers a gate";
  if (!gate.allowInitiator && gate.initiator === principal.id)
    return "whoever started the run may not answer this gate (allow_initiator: false)";
  const mayOverride = gate.kind === "human" && isOperator(principal);
  return gate.to && !isAddressed(principal, gate) && !mayOverride
    ? "this gate is addressed to someone else"
    : undefined;
}

export const isOverride = (principal: Principal, gate: Gate): boolean =>
  gate.to !== null && !isAddressed(principal, gate);
