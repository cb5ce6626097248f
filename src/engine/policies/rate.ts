import { letter } from "../../protocol/letters.ts";
import type { Reservation } from "../../protocol/limiters.ts";
import type { Rate } from "../../values/duration.ts";
import type { Machine } from "../machine.ts";
import type { Place } from "../place.ts";
import { setTimer } from "../timers.ts";
import type { Check, Clearance } from "./clearance.ts";

const TOKEN_LIFE_MS = 10_000;

const keyOf = ({ state }: Machine, { step }: Place): string => `step/${state.workflow}/${step.site}`;
const rateOf = ({ step }: Place): Rate => step.policies?.rate as Rate;

/** After an outage or a pause, all the tokens that came due meanwhile would be used at once. */
export const isTokenStale = ({ now }: Machine, { tokenDueAt = now }: Clearance): boolean =>
  now > tokenDueAt + TOKEN_LIFE_MS;

export const rateCheck: Check = {
  question: (machine, place) => letter("Limiter", keyOf(machine, place), "reserve", rateOf(place)),
  hear(machine, place, clearance, reply) {
    const { dueAt, waitMs, span } = reply as Reservation;
    clearance.tokenDueAt = Math.max(dueAt, machine.now);
    clearance.undo.token = letter("Limiter", keyOf(machine, place), "refund", { rate: rateOf(place), span });
    if (!waitMs) return true;
    // It may open while the step waits.
    if (place.step.policies?.breaker) clearance.checks.push("breaker");
    machine.setStatus(place, "suspended");
    setTimer(machine.state, place, "wake", dueAt);
    return false;
  },
};
