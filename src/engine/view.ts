/** What a run's state shows to the outside. None of it needs the definition. */

import type { RunSummary, RunView, StepView } from "../protocol/runs.ts";
import { addressOf } from "./addresses.ts";
import { viewOfStep } from "./machine.ts";
import { prefixOf } from "./place.ts";
import type { RunState, StepState } from "./state.ts";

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

const viewWithAddress = (run: RunState, scope: string, step: StepState): StepView => ({
  ...viewOfStep(step, prefixOf(scope) + step.id),
  ...addressOf(run, scope, step),
  compensation: step.compensation,
});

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
