/** What a run's state shows to the outside. None of it needs the definition. */
import type { RunSummary, RunView, StepView } from "../protocol/runs.ts";
import { viewOfStep } from "./machine.ts";
import { prefixOf } from "./place.ts";
import type { RunState } from "./state.ts";

/** `createdAt` and `id` come first: listings sort by the text of the summary. */
export function summaryOf(state: RunState): RunSummary {
  const { createdAt, id, workflow, hash, status, key, principal, parent, ancestors, finishedAt, error, cause } = state;
  return { createdAt, id, workflow, hash, status, key, principal, parent, ancestors, finishedAt, error, cause };
}

export const viewOf = (state: RunState): RunView => ({
  ...summaryOf(state),
  inputs: state.inputs,
  output: state.output,
  steps: state.scopes[""]?.steps.map((step) => viewOfStep(step, step.id)) ?? [],
  inlineMaxBytes: state.settings.inlineMaxBytes,
});

/** The body steps that are under way. The history has those that have ended. */
export const openInstancesOf = ({ scopes }: RunState): StepView[] =>
  Object.entries(scopes).flatMap(([key, { owner, steps }]) =>
    steps.filter(({ flight }) => owner && flight).map((step) => viewOfStep(step, prefixOf(key) + step.id)),
  );
