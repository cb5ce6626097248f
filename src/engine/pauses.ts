/**
 * A paused run begins no step and no retry. All else goes on: it takes results, answers and signals, and its timers fire.
 *
 * A run learns that the deployment is paused only when it has a step to begin. It then parks, and stays so until
 * it is released, since a process may take a second to see either change.
 */
import { letter } from "../protocol/letters.ts";
import { type Asker, PARKING_KEYS, type Pause, type PauseEvent } from "../protocol/pauses.ts";
import { sha256 } from "../values/text.ts";
import type { Machine } from "./machine.ts";
import { gateIdOf, type Place } from "./place.ts";
import { requeue } from "./scheduler.ts";
import type { RunState } from "./state.ts";
import { addTimer } from "./timers.ts";

export const isPaused = ({ pauses }: RunState): boolean => pauses !== undefined;

const isRequested = (pause: Pause): pause is Extract<Pause, { cause: "request" | "breakpoint" }> =>
  pause.cause === "request" || pause.cause === "breakpoint";

const stepOf = (pause: Pause): string | undefined => ("step" in pause ? pause.step : undefined);

function addPause({ state, history, now }: Machine, pause: Pause): void {
  const { cause, by, reason } = pause;
  state.pauses = [...(state.pauses ?? []), pause];
  history.push({ at: now, type: "paused", cause, step: stepOf(pause), by, reason });
}

/** Without an asker, the pause has lost its point, and nobody has resumed the run. */
function lift({ state, history, now }: Machine, isLifted: (pause: Pause) => boolean, asker?: Asker): void {
  for (const pause of state.pauses?.filter(isLifted) ?? []) {
    state.pauses = state.pauses?.filter((other) => other !== pause);
    if (asker) history.push({ at: now, type: "resumed", cause: pause.cause, step: stepOf(pause), ...asker });
    if (pause.cause === "deployment" && pause.deadlineInMs !== undefined && !state.unwinding)
      addTimer(state, { at: now + pause.deadlineInMs, purpose: "deadline" });
  }
  if (!state.pauses?.length) delete state.pauses;
}

function nextNumber(state: RunState): number {
  state.pauseRequests = (state.pauseRequests ?? 0) + 1;
  return state.pauseRequests;
}

export function onPauseEvent(machine: Machine, event: PauseEvent): void {
  const { state, history, now: at } = machine;
  const asker = { by: event.by, reason: event.reason };
  if (machine.hasEnded) return;
  switch (event.type) {
    case "pause":
      if (!state.pauses?.some(({ cause }) => cause === "request"))
        addPause(machine, { cause: "request", number: nextNumber(state), at, ...asker });
      return;
    case "break":
      state.breakpoint = { number: nextNumber(state), step: event.step, ...asker };
      history.push({ at, type: "breakpoint.set", step: event.step, ...asker });
      return;
    case "resume":
      if (state.breakpoint?.number === event.number) {
        history.push({ at, type: "breakpoint.removed", step: state.breakpoint.step, ...asker });
        delete state.breakpoint;
      }
      lift(machine, (one) => isRequested(one) && one.number === event.number, asker);
      return;
    case "release":
      state.released = Math.max(state.released ?? 0, event.number);
      lift(machine, (one) => one.cause === "deployment" && one.number <= event.number, asker);
      return;
    default:
      event satisfies never;
  }
}

/** For a step that is about to begin. If so, the run is paused, and the step is first in line again. */
export function stopsAtBreakpoint(machine: Machine, place: Place): boolean {
  const { state, now } = machine;
  const { breakpoint } = state;
  if (!breakpoint || place.state.attempt || ![place.step.site, place.id].includes(breakpoint.step)) return false;
  delete state.breakpoint;
  addPause(machine, { ...breakpoint, cause: "breakpoint", step: place.id, at: now });
  requeue(machine, place);
  return true;
}

/** For a run that has a step to begin. */
export function mustHold(machine: Machine): boolean {
  const { state, ambient, now } = machine;
  if (isPaused(state)) return true;
  if (!ambient.pause || ambient.pause.number <= (state.released ?? 0)) return false;
  // Or a pause would fail the very runs that were accepted during it.
  const deadline = state.timers.find(({ purpose }) => purpose === "deadline");
  state.timers = state.timers.filter((timer) => timer !== deadline);
  addPause(machine, { ...ambient.pause, cause: "deployment", at: now, deadlineInMs: deadline && deadline.at - now });
  const key = String(Number.parseInt(sha256(state.id).slice(0, 4), 16) % PARKING_KEYS);
  machine.tell([letter("Parking", key, "park", { run: state.id, number: ambient.pause.number })]);
  return true;
}

export function beginStepPause(machine: Machine, { id, ticket }: Place, reason: string | null, forMs?: number): void {
  const { state, now: at } = machine;
  const until = forMs === undefined ? undefined : at + forMs;
  addPause(machine, { cause: "step", step: id, ticket, wait: gateIdOf(state, ticket), until, at, by: null, reason });
}

export const endStepPause = (machine: Machine, ticket: string, asker?: Asker): void =>
  lift(machine, (pause) => pause.cause === "step" && pause.ticket === ticket, asker);

/** A run that is cancelled undoes its steps at once, unless the whole deployment is paused. */
export const dropRequestedPauses = (machine: Machine): void => lift(machine, isRequested);
