/**
 * The end of a run that has steps to undo.
 *
 * 1. Its steps are cancelled as at any end, but the run stays live, and nobody hears of the end yet.
 * 2. It waits for the calls that it aborted to report. One that had its reply by then is done after all.
 * 3. The compensations run one at a time, each in a scope of its own, last done first.
 */
import { PARTS } from "../kinds/registry.ts";
import type { CallResult } from "../protocol/calls.ts";
import type { CompensationTally, StepView } from "../protocol/runs.ts";
import { MAX_GATHERED_BYTES } from "../values/limits.ts";
import { shorten } from "../values/text.ts";
import { issueTokens } from "./callbacks.ts";
import { freshSteps, MAX_ERROR_LENGTH, type Machine, viewOfStep } from "./machine.ts";
import type { Place, Scope } from "./place.ts";
import { review } from "./scheduler.ts";
import type { Conclusion, Flight } from "./state.ts";
import { addTimer } from "./timers.ts";
import { keepUndo, type Undo } from "./undos.ts";

/** An aborted call reports at once, unless its invocation is gone. */
const REPORTS_WITHIN_MS = 5000;

type Aborted = { undo: Undo; step: StepView } & Pick<Flight, "memo" | "part">;

export interface Unwinding {
  conclusion: Conclusion;
  /** By ticket, the calls that have yet to report. */
  aborted: Record<string, Aborted | null>;
  /** The key of the scope of the compensation that is under way. */
  scope?: string;
  firstFailure?: string;
}

const tallyOf = ({ state }: Machine): CompensationTally => state.compensation as CompensationTally;
const isReporting = ({ aborted }: Unwinding): boolean => Object.keys(aborted).length > 0;

function callsInFlight(machine: Machine): Unwinding["aborted"] {
  const places = Object.keys(machine.state.scopes).flatMap((key) => {
    const scope = machine.scope(key) as Scope;
    return scope.graph.steps.map((step) => scope.at(step));
  });
  const abortedAt = ({ id, state }: Place): Aborted | null =>
    state.undo
      ? { undo: state.undo, step: viewOfStep(state, id), memo: state.flight?.memo, part: state.flight?.part }
      : null;
  const calling = places.filter(({ state }) => state.flight?.on === "call");
  return Object.fromEntries(calling.map((place) => [place.callTicket, abortedAt(place)]));
}

/** False if there is nothing to undo. */
export function startUnwinding(machine: Machine, conclusion: Conclusion): boolean {
  const { state, now } = machine;
  const { status, reason, by } = conclusion;
  if (status === "completed" || !machine.definition.compensations.size) return false;
  const aborted = callsInFlight(machine);
  const left = state.undos?.length ?? 0;
  if (!left && !Object.values(aborted).some(Boolean)) return false;
  machine.halt();
  state.unwinding = { conclusion, aborted };
  state.compensation = { endsAs: status, left, done: 0, failed: 0 };
  machine.history.push({ at: now, type: "compensating", status, reason, by });
  if (isReporting(state.unwinding)) addTimer(state, { at: now + REPORTS_WITHIN_MS, purpose: "reports" });
  return true;
}

function takeLateReply(machine: Machine, { undo, step, memo, part }: Aborted, result: CallResult): void {
  const { definition, data, now, top } = machine;
  const owner = definition.compensations.get(undo.site);
  // Only a part that ends the attempt can have left the step done.
  const listener = !part ? owner?.kind : part.memo === null ? PARTS[part.name] : undefined;
  const action = result.type === "reply" ? listener?.onReply?.(result.value, memo) : undefined;
  if (!owner || action?.type !== "done") return;
  const outcome = { status: "done", output: data.store(action.output, MAX_GATHERED_BYTES), finishedAt: now } as const;
  if (top.graph.byId.has(undo.site)) Object.assign(top.stateOf(owner), outcome);
  machine.history.push({ at: now, type: "step", step: { ...step, ...outcome } });
  keepUndo(machine, undo, { ...step, ...outcome, id: owner.id });
  tallyOf(machine).left++;
}

export function stopAwaitingReports({ state }: Machine): void {
  if (state.unwinding) state.unwinding.aborted = {};
  state.timers = state.timers.filter(({ purpose }) => purpose !== "reports");
}

/** False if the result is not that of an aborted call. */
export function takeReport(machine: Machine, ticket: string, result: CallResult): boolean {
  const { unwinding } = machine.state;
  const aborted = unwinding?.aborted[ticket];
  if (!unwinding || aborted === undefined) return false;
  delete unwinding.aborted[ticket];
  if (aborted) takeLateReply(machine, aborted, result);
  if (!isReporting(unwinding)) stopAwaitingReports(machine);
  return true;
}

export const canUnwind = ({ state: { unwinding } }: Machine): boolean =>
  unwinding !== undefined && unwinding.scope === undefined && !isReporting(unwinding);

/** Opens the next compensation, or ends the run. */
export async function unwind(machine: Machine): Promise<void> {
  const { state, data, definition } = machine;
  const { undos, unwinding } = state;
  const { left } = tallyOf(machine);
  if (!left || !undos || !unwinding) return finishUnwinding(machine);
  const undoes = await data.load(() => data.entry(undos, left - 1) as unknown as Undo);
  const { graph } = definition.compensations.get(undoes.site)?.compensation ?? definition;
  unwinding.scope = `${undoes.ticket}/`;
  // A run that failed at its limit of steps has not used up those of its compensations.
  state.executions = 0;
  const owner = { ticket: undoes.ticket, slot: null };
  const scope = machine.addScope(unwinding.scope, { owner, undoes, steps: freshSteps(graph) });
  issueTokens(machine, scope, graph.steps);
  review(machine, scope, graph.steps);
}

/** Closes the compensation that is under way, if there is one. With an `error`, it has failed. */
export function endCompensation(machine: Machine, error?: string): void {
  const { unwinding } = machine.state;
  const scope = unwinding?.scope === undefined ? undefined : machine.scope(unwinding.scope);
  if (!unwinding || !scope) return;
  machine.closeScope(scope);
  delete unwinding.scope;
  const tally = tallyOf(machine);
  tally.left--;
  tally[error === undefined ? "done" : "failed"]++;
  unwinding.firstFailure ??= error;
}

/** Also gives up on the compensations that are left. */
export function finishUnwinding(machine: Machine): void {
  const { state } = machine;
  const { conclusion, scope, firstFailure } = state.unwinding as Unwinding;
  const { left, failed } = tallyOf(machine);
  if (scope !== undefined) machine.closeScope(machine.scope(scope) as Scope);
  delete state.unwinding;
  const counted = (count: number): string => `${count} compensation${count === 1 ? "" : "s"}`;
  const notes = [
    conclusion.reason && shorten(conclusion.reason, failed || left ? MAX_ERROR_LENGTH / 2 : MAX_ERROR_LENGTH),
    left && `${counted(left)} did not run to the end`,
    failed && `${counted(failed)} failed${failed > 1 ? ", the first" : ""}: ${firstFailure}`,
  ];
  machine.conclude({ ...conclusion, reason: notes.filter(Boolean).join("; ") || undefined });
}
