import type { Place } from "./place.ts";
import type { RunState, Timer } from "./state.ts";

type Purpose = "wake" | "timeout";

export function addTimer({ timers }: RunState, timer: Timer): void {
  timers.splice(timers.findLastIndex(({ at }) => at <= timer.at) + 1, 0, timer);
}

/** A step has at most one timer for each purpose; a second one is not set. */
export function setTimer(run: RunState, { state: { flight }, ticket }: Place, purpose: Purpose, at: number): void {
  if (!flight || flight.timers?.includes(purpose)) return;
  flight.timers = [...(flight.timers ?? []), purpose];
  addTimer(run, { at, purpose, ticket });
}

export function clearTimers(run: RunState, { state, ticket }: Place): void {
  if (state.flight?.timers?.length)
    run.timers = run.timers.filter((timer) => !("ticket" in timer && timer.ticket === ticket));
}

export const takeDueTimer = ({ timers }: RunState, now: number): Timer | undefined =>
  timers[0] && timers[0].at <= now ? timers.shift() : undefined;
