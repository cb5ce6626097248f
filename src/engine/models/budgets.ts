/** Before each model call, the run's budget and then the deployment's say whether it may go. */
import { fail } from "../../kinds/kind.ts";
import { type Admitted, admitCall, BUDGET_KEY, chargeCall, emptyLedger } from "../../protocol/budgets.ts";
import { letter } from "../../protocol/letters.ts";
import { act } from "../attempts.ts";
import type { Machine } from "../machine.ts";
import type { Place } from "../place.ts";
import type { Flight } from "../state.ts";
import { setTimer } from "../timers.ts";
import { breakOffTalk, callModel, talkOf } from "./talk.ts";

/** A held call asks again this often, so that a budget which is raised takes effect before its window ends. */
const MAX_HOLD_MS = 600_000;

/** `admittedAt` says when each budget counted the `reserved` tokens. */
export type Claim = {
  reserved: number;
  admittedAt?: { run?: number; deployment?: number };
  degradedTo?: string;
  heldSince?: number;
};

export async function seekAllowance(machine: Machine, place: Place): Promise<void> {
  const { definition, state: run, now } = machine;
  const flight = place.state.flight as Flight;
  const { claim } = talkOf(place);
  const { reserved, admittedAt = {} } = claim;
  flight.on = "budget";
  if (definition.budget && !admittedAt.run) {
    run.ledger ??= emptyLedger();
    const allowance = admitCall(definition.budget, run.ledger, reserved, now, "limits.budget");
    return hearAllowance(machine, place, { ...allowance, at: now }, "run");
  }
  if (run.settings.budget && !admittedAt.deployment) {
    const question = letter("Budget", BUDGET_KEY, "admit", { reserved });
    return void machine.commands.push({ type: "ask", ticket: place.ticket, letter: question });
  }
  if (flight.deadlineAt && claim.heldSince) flight.deadlineAt += now - claim.heldSince;
  await callModel(machine, place);
}

export async function hearAllowance(
  machine: Machine,
  place: Place,
  allowance: Admitted,
  from: "run" | "deployment",
): Promise<void> {
  const { now } = machine;
  const { claim } = talkOf(place);
  switch (allowance.type) {
    case "go":
      claim.admittedAt = { ...claim.admittedAt, [from]: allowance.at };
      claim.degradedTo ??= allowance.model;
      delete place.state.error;
      return seekAllowance(machine, place);
    case "wait": {
      const { until } = allowance;
      const setting = from === "run" ? "limits.budget" : "intelligence.budget";
      const reason = `${setting} holds its next model call until ${new Date(until).toISOString()}`;
      claim.heldSince ??= now;
      if (place.state.error !== reason) {
        place.state.error = reason;
        machine.setStatus(place, "suspended");
      }
      return setTimer(machine.state, place, "wake", from === "run" ? until : Math.min(until, now + MAX_HOLD_MS));
    }
    case "stop": {
      const { error, final, until = now } = allowance;
      settleClaim(machine, claim, 0);
      breakOffTalk(place);
      return act(machine, place, { ...fail(error), final, retryAfterMs: until - now, cause: "limit" });
    }
  }
}

/** Puts what a call has cost in place of what was reserved for it. */
export function settleClaim(machine: Machine, { reserved, admittedAt = {} }: Claim, tokens: number): void {
  const { definition, state, now } = machine;
  const { run, deployment } = admittedAt;
  if (run && definition.budget && state.ledger)
    chargeCall(definition.budget, state.ledger, { tokens, reserved, at: run }, now);
  if (deployment) machine.tell([letter("Budget", BUDGET_KEY, "charge", { tokens, reserved, at: deployment })]);
}
