/** A step that waits to hear from a keeper or from another run. */

import type { Action } from "../kinds/kind.ts";
import type { Asker } from "../protocol/pauses.ts";
import type { Json } from "../values/json.ts";
import { act, ask, takeOff, timedOut } from "./attempts.ts";
import type { Machine } from "./machine.ts";
import { leavePart } from "./parts.ts";
import { beginStepPause, endStepPause } from "./pauses.ts";
import type { Place } from "./place.ts";
import { setTimer } from "./timers.ts";

export function wait(machine: Machine, place: Place, action: Extract<Action, { type: "wait" }>): void {
  const flight = takeOff(machine, place, "wait", action.memo, action.busy);
  flight.waitsFor = action.waitsFor ?? flight.waitsFor;
  flight.expire = action.expire ?? flight.expire;
  flight.leave = action.leave ?? flight.leave;
  flight.abandon = action.abandon ?? flight.abandon;
  flight.acknowledge = action.acknowledge ?? flight.acknowledge;
  if (action.watches && !flight.watches) {
    flight.watches = true;
    machine.state.watching = [...(machine.state.watching ?? []), place.ticket];
  }
  if (action.pauses) beginStepPause(machine, place, action.pauses.reason, action.wakeInMs);
  machine.tell(action.tell);
  if (action.ask) machine.commands.push({ type: "ask", ticket: place.waitTicket, letter: action.ask });
  if (action.wakeInMs !== undefined) setTimer(machine.state, place, "wake", machine.now + action.wakeInMs);
}

export function hear(machine: Machine, place: Place, value: Json): Promise<void> {
  const { step, state } = place;
  if (machine.state.pauses) endStepPause(machine, place.ticket, value as Asker);
  return ask(machine, place, async (context) => {
    const action = await place.listener.onHeard?.(value, state.flight?.memo, context, step.literals);
    if (state.flight && action?.type !== "wait") state.flight.abandon = state.flight.acknowledge;
    if (action?.child) state.child = action.child;
    return action;
  });
}

export function hearReply(machine: Machine, place: Place, value: Json): Promise<void> {
  const { flight } = place.state;
  return ask(machine, place, () => {
    const action = place.listener.onReply?.(value, flight?.memo);
    if (flight?.abandon && (action?.type === "done" || action?.type === "fail")) flight.abandon = undefined;
    return action;
  });
}

export async function expire(machine: Machine, place: Place): Promise<void> {
  const { step, state } = place;
  leavePart(machine, place);
  if (!step.kind.onTimeout) return act(machine, place, timedOut(place));
  return ask(machine, place, (context) => step.kind.onTimeout?.(state.flight?.memo, context) ?? timedOut(place));
}
