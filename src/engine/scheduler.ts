/** Decides which steps of a scope run, and when. The top level and every body go by these same rules. */

import { downstreamOf, type Step } from "../language/definition.ts";
import { isSettled } from "../protocol/runs.ts";
import { MAX_SEND_BACKS } from "../values/limits.ts";
import { issueTokens } from "./callbacks.ts";
import type { Machine } from "./machine.ts";
import type { Place, Scope } from "./place.ts";
import type { StepState } from "./state.ts";

export const hasFailed = ({ status }: Pick<StepState, "status">): boolean =>
  status === "failed" || status === "timeout";
export const isLive = ({ status }: StepState): boolean => status === "done" || status === "skipped";
export const isBusy = ({ queued, flight }: StepState): boolean => Boolean(queued || flight);
const mayYetRoute = ({ status, blocked }: StepState): boolean => !isSettled(status) && !blocked;

/** A target that its router passed over still runs if it depends on a step of the arm that was chosen. */
function armsMeetAt(step: Step, scope: Scope): boolean {
  const ordinary = step.needs.filter((need) => !step.routers.includes(need));
  if (!ordinary.length) return false;
  return step.routers.some((router) => {
    const chosen = scope.graph.byId.get(scope.stateOf(router).took ?? "");
    const arm = chosen && chosen !== step && downstreamOf(chosen);
    return arm && ordinary.some((need) => arm.has(need));
  });
}

/** A failure that it depends on, even through steps that have not run, stops every edge but that failure's own. */
function isBarred(step: Step, scope: Scope): boolean {
  const upstream = new Set(step.needs);
  for (const need of upstream) {
    const state = scope.stateOf(need);
    if (hasFailed(state) && state.took !== step.id) return true;
    if (!state.attempt && !state.routed) for (const further of need.needs) upstream.add(further);
  }
  return false;
}

function verdictOn(step: Step, scope: Scope): "run" | "wait" | "prune" | "block" {
  const { status, queued, blocked, routed } = scope.stateOf(step);
  if (status !== "pending" || blocked) return "wait";
  if (routed && isBarred(step, scope)) return "block";
  if (queued) return "wait";
  if (routed) return "run";
  const needs = step.needs.map((need) => scope.stateOf(need));
  const mayBeRouted = step.routers.some((router) => mayYetRoute(scope.stateOf(router)));
  if (needs.some((need) => need.blocked || hasFailed(need))) return mayBeRouted ? "wait" : "block";
  if (step.routedOnly && mayBeRouted) return "wait";
  if (step.routedOnly && !armsMeetAt(step, scope)) return "prune";
  if (needs.some(({ status }) => !isSettled(status))) return "wait";
  if (!needs.length || needs.some(isLive)) return "run";
  return mayBeRouted ? "wait" : "prune";
}

export function enqueue(machine: Machine, { scope, step, state }: Place): void {
  state.queued = true;
  machine.state.ready.push([scope.key, step.index]);
}

/** Ahead of the steps that have not had their first turn. */
export function requeue(machine: Machine, { scope, step, state }: Place): void {
  state.queued = true;
  machine.state.ready.unshift([scope.key, step.index]);
}

/** Looks again at some steps, and at all that their pruning or blocking reaches. */
export function review(machine: Machine, scope: Scope, steps: Iterable<Step>): void {
  const unreviewed = [...steps];
  for (const step of unreviewed) {
    const verdict = verdictOn(step, scope);
    if (verdict === "wait") continue;
    if (verdict === "run") {
      enqueue(machine, scope.at(step));
      continue;
    }
    if (verdict === "prune") machine.setStatus(scope.at(step), "pruned");
    else Object.assign(scope.stateOf(step), { blocked: true, queued: undefined, routed: undefined });
    for (const follower of step.followers) unreviewed.push(follower);
  }
}

function startAfresh(machine: Machine, scope: Scope, steps: Iterable<Step>): void {
  for (const step of steps) {
    const { id, kind, pass, attempt, sentBack, flight, token, held, heritage, declined, begunBefore } =
      scope.stateOf(step);
    if (flight) machine.cancelStep(scope.at(step));
    scope.state.steps[step.index] = {
      id,
      kind,
      status: "pending",
      attempt: 0,
      pass: attempt || begunBefore ? pass + 1 : pass,
      declined: attempt || begunBefore ? undefined : declined,
      sentBack,
      heritage: heritage && { ranIn: 0, keyedIn: 0, newest: heritage.newest },
      ...(token && !attempt && { token, held }),
    };
  }
  issueTokens(machine, scope, steps);
}

/** Counts one more return along an edge, and says whether it is allowed. */
function maySendBack({ state }: Place, target: string): boolean {
  const counts = new Map(state.sentBack);
  const times = (counts.get(target) ?? 0) + 1;
  state.sentBack = [...counts.set(target, times)];
  return times <= MAX_SEND_BACKS;
}

/** Takes a routing edge from a step that has just settled. False if a failure bars the target. */
export function route(machine: Machine, router: Place, targetId: string, failure?: string): boolean {
  const { scope, state } = router;
  const named = scope.graph.byId.get(targetId) as Step;
  const target = named.guard ?? named;
  const before = scope.stateOf(target);
  state.took = target.id;
  if (isBarred(target, scope)) return false;
  let reset: Iterable<Step> = [];
  if (isSettled(before.status) || before.blocked) {
    if (!maySendBack(router, targetId)) {
      machine.end(
        "failed",
        `step "${router.id}" sent the run back to "${targetId}" more often than the limit of ${MAX_SEND_BACKS} times`,
      );
      return true;
    }
    reset = downstreamOf(target);
    startAfresh(machine, scope, reset);
  }
  // A target that is already under way is not started a second time.
  if (!scope.stateOf(target).attempt) scope.stateOf(target).routed = { source: state.output, failure };
  review(machine, scope, [target, ...reset, ...router.step.followers]);
  return true;
}
