/**
 * A part is work that several kinds share, such as the call of a tool. While it is under way it takes the attempt's
 * events, and the step's own kind hears only how it ended. Each part waits under a ticket of its own, so nothing that
 * comes late is taken for a later part's.
 */
import type { Action, Failure, Success } from "../kinds/kind.ts";
import { PARTS } from "../kinds/registry.ts";
import { ask } from "./attempts.ts";
import type { Machine } from "./machine.ts";
import type { Place } from "./place.ts";
import type { Flight } from "./state.ts";
import { clearWake } from "./timers.ts";

export function beginPart(machine: Machine, place: Place, action: Extract<Action, { type: "part" }>): Promise<void> {
  const flight = place.state.flight as Flight;
  flight.parts = (flight.parts ?? 0) + 1;
  flight.part = { name: action.part, memo: action.memo };
  return ask(machine, place, (context) => PARTS[action.part].begin(action.input, context));
}

/** Gives the attempt back to the step's own kind, with its memo. */
export function leavePart(machine: Machine, place: Place): void {
  const flight = place.state.flight as Flight;
  if (!flight.part) return;
  machine.tell(flight.abandon);
  clearWake(machine.state, place);
  flight.memo = flight.part.memo;
  delete flight.abandon;
  delete flight.part;
}

export function endPart(machine: Machine, place: Place, ending: Success | Failure): Promise<void> {
  if (ending.type === "done") machine.tell(ending.tell);
  const outcome = ending.type === "done" ? { type: ending.type, output: ending.output } : ending;
  leavePart(machine, place);
  const { memo } = place.state.flight as Flight;
  return ask(machine, place, (context) => (memo === null ? outcome : place.step.kind.onPart?.(outcome, memo, context)));
}
