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

export function clearWake(run: RunState, { state: { flight }, ticket }: Place): void {
  if (!flight?.timers?.includes("wake")) return;
  flight.timers = flight.timers.filter((purpose) => purpose !== "wake");
  run.timers = run.timers.filter((timer) => timer.purpose !== "wake" || timer.ticket !== ticket);
}

/** Those of its bodies go in the same pass, or each body would search all the others'. */
export function clearTimers(run: RunState, place: Place): void {
  const { flight } = place.state;
  if (!flight?.timers?.length && !flight?.openCount) return;
  const { ticket } = place;
  run.timers = run.timers.filter((timer) => !("ticket" in timer && timer.ticket.startsWith(ticket)));
}

export const takeDueTimer = ({ timers }: RunState, now: number): Timer | undefined =>
  timers[0] && timers[0].at <= now ? timers.shift() : undefined;
