/** What a run's state shows to the outside. None of it needs the definition. */

import type { RunSummary, RunView, StepView } from "../protocol/runs.ts";
import { addressOf } from "./addresses.ts";
import { viewOfStep } from "./machine.ts";
import { prefixOf, ticketOf } from "./place.ts";
import type { Flight, RunState, StepState } from "./state.ts";

/** `createdAt` and `id` come first: listings sort by the text of the summary. */
export function summaryOf(state: RunState): RunSummary {
  const { createdAt, id, workflow, hash, status, key, principal, parent, ancestors, finishedAt, error, cause } = state;
  const waitsFor = status === "pending" ? state.waitsFor : undefined;
  return {
    createdAt,
    id,
    workflow,
    hash,
    status,
    key,
    principal,
    parent,
    ancestors,
    conversation: state.conversation,
    finishedAt,
    error,
    cause,
    tokens: state.tokens,
    retryOf: state.retryOf,
    retriedAs: state.retriedAs,
    waitsFor,
  };
}

/** On these, a step goes on when it wakes. On the others a wake is only a poll or a reminder. */
const TIMED: Flight["on"][] = ["sleep", "retry", "policy"];

function waitOf({ timers }: RunState, scope: string, step: StepState): Pick<StepView, "waitsFor" | "dueAt"> {
  const { status, flight } = step;
  if (status !== "suspended" || !flight) return {};
  const ticket = ticketOf(scope, step);
  const isTimed = TIMED.includes(flight.on);
  const ending = timers.find(
    (timer) => "ticket" in timer && timer.ticket === ticket && (isTimed || timer.purpose === "timeout"),
  );
  if (flight.on === "retry") return { waitsFor: "its next attempt", dueAt: ending?.at };
  if (flight.on === "policy") return { waitsFor: "a token of its rate", dueAt: ending?.at };
  return { waitsFor: flight.waitsFor, dueAt: ending?.at };
}

function viewWithAddress(run: RunState, scope: string, step: StepState): StepView {
  const view = viewOfStep(step, prefixOf(scope) + step.id);
  return Object.assign(view, waitOf(run, scope, step), addressOf(run, scope, step), {
    compensation: step.compensation,
  });
}

export const viewOf = (state: RunState): RunView => ({
  ...summaryOf(state),
  start: state.start,
  inputs: state.inputs,
  output: state.output,
  steps: state.scopes[""]?.steps.map((step) => viewWithAddress(state, "", step)) ?? [],
  compensation: state.compensation,
  pauses: state.pauses,
  breakpoint: state.breakpoint,
  inlineMaxBytes: state.settings.inlineMaxBytes,
});

/** The body steps that are under way. The history has those that have ended. */
export const openInstancesOf = (state: RunState): StepView[] =>
  Object.entries(state.scopes).flatMap(([key, { owner, steps }]) =>
    steps.filter(({ flight }) => owner && flight).map((step) => viewWithAddress(state, key, step)),
  );
