/**
 * A part is work that several kinds share, such as the call of a tool. While it is under way it takes the attempt's
 * events, and the step's own kind hears only how it ended. Each part waits under a ticket of its own, so nothing that
 * comes late is taken for a later part's.
 */
import type { Action, Failure, Success } from "../kinds/kind.ts";
import { PARTS } from "../kinds/registry.ts";
import { act, ask, timedOut } from "./attempts.ts";
import type { Machine } from "./machine.ts";
import { remember } from "./models/talk.ts";
import type { Place } from "./place.ts";
import type { Flight } from "./state.ts";
import { clearWake } from "./timers.ts";

export function beginPart(machine: Machine, place: Place, action: Extract<Action, { type: "part" }>): Promise<void> {
  const flight = place.state.flight as Flight;
  if (action.say) remember(machine, place, action.say);
  if (flight.timeoutMs) flight.deadlineAt ??= machine.now + flight.timeoutMs;
  flight.parts = (flight.parts ?? 0) + 1;
  flight.part = { name: action.part, memo: action.memo };
  return ask(machine, place, (context) => PARTS[action.part].begin(action.input, context));
}

/** Gives the attempt back to the step's own kind, with its memo. */
export function leavePart(machine: Machine, place: Place): void {
  const flight = place.state.flight as Flight;
  if (!flight.part) return;
  if (flight.on === "gate") {
    machine.closeGate(place, true);
    Object.assign(flight, { on: "retry", mail: undefined });
  }
  machine.tell(flight.abandon);
  clearWake(machine.state, place);
  flight.memo = flight.part.memo;
  delete flight.abandon;
  delete flight.part;
}

export async function endPart(machine: Machine, place: Place, ending: Success | Failure): Promise<void> {
  if (ending.type === "done") machine.tell(ending.tell);
  const outcome = ending.type === "done" ? { type: ending.type, output: ending.output } : ending;
  leavePart(machine, place);
  const { memo, deadlineAt = Number.POSITIVE_INFINITY } = place.state.flight as Flight;
  if (ending.type === "fail" && machine.now >= deadlineAt) return act(machine, place, timedOut(place));
  const { kind, literals } = place.step;
  return ask(machine, place, (context) => (memo === null ? outcome : kind.onPart?.(outcome, memo, context, literals)));
}
