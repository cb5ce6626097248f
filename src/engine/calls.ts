/** The calls of one attempt. Each has a round of its own in its ticket, so no result is taken for a later call's. */
import { type Call, type CallRequest, type CallResult, PATIENCE_MS } from "../protocol/calls.ts";
import type { Stored } from "../protocol/stored.ts";
import type { Json } from "../values/json.ts";
import { DEFAULT_STEP_TIMEOUT_MS, MAX_CALL_MS, MAX_GATHERED_BYTES } from "../values/limits.ts";
import { takeOff } from "./attempts.ts";
import { isDurable } from "./durability.ts";
import type { Machine } from "./machine.ts";
import { attemptOf, type Place } from "./place.ts";
import type { Flight } from "./state.ts";
import { setTimer } from "./timers.ts";

const MIN_PAUSE_MS = 500;
const MAX_PAUSE_MS = 15_000;

export function sendCall(
  machine: Machine,
  place: Place,
  request: Pick<CallRequest, "call" | "timeoutMs" | "atMostOnce" | "slow">,
): void {
  const { id: run, hash, parentSpan } = machine.state;
  const flight = place.state.flight as Flight;
  flight.round = (flight.round ?? 0) + 1;
  const site = `${hash}.${place.step.site}`;
  machine.commands.push({ type: "call", request: { run, ticket: place.callTicket, site, parentSpan, ...request } });
}

export function callTimeoutOf({ now, state }: Machine, { timeoutMs, deadlineAt }: Partial<Flight> = {}): number {
  const leftMs = deadlineAt ? Math.max(1, deadlineAt - now) : timeoutMs;
  return Math.min(leftMs ?? state.settings.stepTimeoutMs ?? DEFAULT_STEP_TIMEOUT_MS, MAX_CALL_MS);
}

export function makeCall(machine: Machine, place: Place, call: Call, memo: unknown, slow?: true): void {
  const timeoutMs = callTimeoutOf(machine, takeOff(machine, place, "call", memo));
  const atMostOnce = place.step.onReplay !== "retry" || !isDurable(machine);
  sendCall(machine, place, { call, timeoutMs, atMostOnce, slow });
}

/** The step whose latest call has this ticket. */
export function findCaller(machine: Machine, ticket: string): Place | undefined {
  const place = machine.find(attemptOf(ticket));
  return place?.callTicket === ticket ? place : undefined;
}

export const storeCall = ({ data }: Machine, call: Call): Stored =>
  data.store(call as unknown as Json, MAX_GATHERED_BYTES);

export const readCall = ({ data }: Machine, stored: Stored): Promise<Call> =>
  data.load(() => data.read(stored) as unknown as Call);

/** Keeps a call that its process was not configured to make, to send it again. False if the result stands. */
export function postpones(machine: Machine, place: Place, result: CallResult): boolean {
  const { now } = machine;
  const flight = place.state.flight as Flight;
  const since = flight.unsent?.since ?? now;
  flight.unsent = undefined;
  if (result.type !== "error" || !result.unsent || now >= since + PATIENCE_MS) return false;
  flight.on = "configuration";
  flight.unsent = { since, call: storeCall(machine, result.unsent) };
  place.state.error = result.error;
  machine.setStatus(place, "suspended");
  const pauseMs = Math.min(Math.max(MIN_PAUSE_MS, now - since), MAX_PAUSE_MS, since + PATIENCE_MS - now);
  setTimer(machine.state, place, "wake", now + pauseMs);
  return true;
}

/** As an effect, which may land on another replica than the run's slices do. */
export async function resend(machine: Machine, place: Place): Promise<void> {
  const { unsent, memo } = place.state.flight as Required<Flight>;
  place.state.error = undefined;
  makeCall(machine, place, await readCall(machine, unsent.call), memo, true);
}
