/**
 * An attempt of a step with policies passes their checks before its kind's action is carried out.
 *
 * 1. Each check is one question to a keeper. The cache comes first, and an open breaker takes no token.
 * 2. The action is not kept meanwhile. The step is queued again and rendered afresh, within a slice's budget.
 * 3. A keeper hears the outcome within the slice that has it, so whatever follows the step finds it there.
 */
import type { Action, Success } from "../../kinds/kind.ts";
import type { Letter } from "../../protocol/letters.ts";
import type { Json } from "../../values/json.ts";
import type { Machine } from "../machine.ts";
import type { Place } from "../place.ts";
import { requeue } from "../scheduler.ts";
import type { Flight } from "../state.ts";
import { breakerCheck, breakerReport } from "./breaker.ts";
import { cacheCheck, cacheEntry } from "./cache.ts";
import { isTokenStale, rateCheck } from "./rate.ts";

export interface Check {
  question(machine: Machine, place: Place, clearance: Clearance): Letter;
  /** Says whether the attempt goes on now. If not, the check has ended it or set its timer. */
  hear(machine: Machine, place: Place, clearance: Clearance, reply: Json): boolean | Promise<boolean>;
}

const ORDER = ["cache", "breaker", "rate"] as const;
type CheckName = (typeof ORDER)[number];

const checkNamed = (name: CheckName): Check => ({ cache: cacheCheck, breaker: breakerCheck, rate: rateCheck })[name];

export interface Clearance {
  /** Those still to pass, in order. */
  checks: CheckName[];
  /** The action has been carried out, so its outcome counts. */
  granted?: true;
  heldAt?: number;
  cacheKey?: string;
  tokenDueAt?: number;
  /** Gives back what the attempt holds and has not used. */
  undo: { probe?: Letter; token?: Letter };
}

const clearanceOf = ({ state }: Place): Clearance => state.flight?.clearance as Clearance;

function askNext(machine: Machine, place: Place): void {
  const clearance = clearanceOf(place);
  const [name] = clearance.checks;
  if (!name) return requeue(machine, place);
  machine.commands.push({
    type: "ask",
    ticket: place.ticket,
    letter: checkNamed(name).question(machine, place, clearance),
  });
}

/** False if the action is to be carried out now. */
export function holdsBack(machine: Machine, place: Place, action: Action, cacheKey?: string): boolean {
  const { policies = {} } = place.step;
  if (action.type === "fail") return false;
  const flight = place.state.flight as Flight;
  flight.clearance ??= { checks: ORDER.filter((name) => policies[name]), undo: {} };
  const { clearance } = flight;
  // Each time, since what the step renders may have changed while it waited.
  clearance.cacheKey = cacheKey;
  if (isTokenStale(machine, clearance)) clearance.checks.push("rate");
  if (!clearance.checks.length) {
    clearance.granted = true;
    delete clearance.undo.token;
    return false;
  }
  flight.on = "policy";
  clearance.heldAt = machine.now;
  place.state.status = "running";
  askNext(machine, place);
  return true;
}

export function countCheckedTime({ now }: Machine, place: Place): void {
  place.state.checkedMs = (place.state.checkedMs ?? 0) + now - (clearanceOf(place).heldAt ?? now);
}

export async function hearCheck(machine: Machine, place: Place, reply: Json): Promise<void> {
  const clearance = clearanceOf(place);
  const name = clearance.checks.shift();
  if (name && (await checkNamed(name).hear(machine, place, clearance, reply))) askNext(machine, place);
}

/** Tells the keepers how the attempt has ended. Without a `success`, it has failed. */
export function reportOutcome(machine: Machine, place: Place, success?: Success): void {
  const clearance = place.state.flight?.clearance;
  if (!clearance?.granted) return;
  delete clearance.undo.probe;
  const letters = [
    breakerReport(machine, place, success !== undefined),
    success && cacheEntry(place, clearance, success),
  ];
  for (const letter of letters)
    if (letter) machine.commands.push({ type: "ask", ticket: `${place.ticket} ${letter.service}`, letter });
}
