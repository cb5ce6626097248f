/** What each event and each timer means for a run. */

import { failForGood } from "../kinds/kind.ts";
import type { Verdict } from "../protocol/admission.ts";
import type { Admitted } from "../protocol/budgets.ts";
import type { GateOutcome } from "../protocol/gates.ts";
import { filled } from "../protocol/letters.ts";
import { isOpenTo } from "../protocol/reach.ts";
import type { RunEvent } from "../protocol/runs.ts";
import { formatDuration } from "../values/duration.ts";
import { ADMISSION_TICKET, admit, evict, hearVerdict } from "./admission.ts";
import { announceAnswer } from "./announcements.ts";
import { act, ask, timedOut } from "./attempts.ts";
import { steer } from "./bodies.ts";
import { hold } from "./callbacks.ts";
import { findCaller, postpones, resend } from "./calls.ts";
import { settle } from "./conclusions.ts";
import { isDurable, onCrash } from "./durability.ts";
import { onGateMailResult, sendGateMail } from "./gate-mail.ts";
import type { Machine } from "./machine.ts";
import { hearAllowance, seekAllowance } from "./models/budgets.ts";
import { hearModel } from "./models/talk.ts";
import { leavePart } from "./parts.ts";
import { dropRequestedPauses, onPauseEvent } from "./pauses.ts";
import { attemptOf, gateIdOf, type Place } from "./place.ts";
import { hearCheck } from "./policies/clearance.ts";
import { enqueue, requeue } from "./scheduler.ts";
import type { Timer } from "./state.ts";
import { finishUnwinding, stopAwaitingReports, takeReport } from "./unwinding.ts";
import { expire, hear, hearReply } from "./waiting.ts";

type EventOf<Type> = Extract<RunEvent, { type: Type }>;

function findWaiter(machine: Machine, ticket: string): Place | undefined {
  const place = machine.find(attemptOf(ticket));
  return place?.waitTicket === ticket ? place : undefined;
}

export async function onEvent(machine: Machine, event: RunEvent): Promise<void> {
  const { state } = machine;
  const place = "ticket" in event ? findWaiter(machine, event.ticket) : undefined;
  const awaited = place?.state.flight?.on;
  switch (event.type) {
    case "continue":
    case "alarm":
      return;
    case "admit":
      return admit(machine, event.pool);
    case "evict":
      return evict(machine, event.pool);
    case "lost":
      return machine.end("cancelled", "an invocation that the run needed was killed or cancelled in Restate");
    case "crashed":
      return onCrash(machine);
    case "result":
      return takeReport(machine, event.ticket, event.result) ? undefined : onResult(machine, event);
    case "gate":
      return place && awaited === "gate" ? onGate(machine, place, event.outcome) : undefined;
    case "heard":
      if (event.ticket === ADMISSION_TICKET) return hearVerdict(machine, event.value as Verdict);
      if (place && awaited === "budget") return hearAllowance(machine, place, event.value as Admitted, "deployment");
      if (place && awaited === "policy") return hearCheck(machine, place, event.value);
      return place && awaited === "wait" ? hear(machine, place, event.value) : hold(machine, event.ticket, event.value);
    case "expired":
      return place && awaited === "wait" ? expire(machine, place) : undefined;
    case "subscribe":
      if (!isOpenTo(state, event.onlyOf)) return machine.tell([filled(event.blank, null)]);
      state.subscribers ??= {};
      state.subscribers[event.name] = event.blank;
      return;
    case "unsubscribe":
      delete state.subscribers?.[event.name];
      return;
    case "pause":
    case "break":
    case "resume":
    case "release":
      return onPauseEvent(machine, event);
    case "cancel":
      return onCancel(machine, event);
    default:
      event satisfies never;
  }
}

function onCancel(machine: Machine, { by, reason, abandons }: EventOf<"cancel">): void {
  const { state } = machine;
  dropRequestedPauses(machine);
  if (!state.unwinding)
    machine.end("cancelled", reason ?? (by === null ? "cancelled" : `cancelled by ${by}`), { by: by ?? undefined });
  if (state.unwinding && abandons) finishUnwinding(machine);
}

async function onResult(machine: Machine, { ticket, result, aborted }: EventOf<"result">): Promise<void> {
  const place = findCaller(machine, ticket);
  if (place?.state.flight?.mail?.sending) return onGateMailResult(machine, place, result);
  if (place?.state.flight?.on !== "call" || postpones(machine, place, result)) return;
  if (!aborted && (await hearModel(machine, place, result))) return;
  if (result.type === "reply") return hearReply(machine, place, result.value);
  if (aborted) return machine.end("cancelled", `the call of step "${place.id}" was cancelled in Restate`);
  if (result.type === "interrupted" && !isDurable(machine)) return onCrash(machine);
  const why = result.type === "error" ? result.error : "a crash interrupted the call";
  const instead = place.listener.onNoReply?.(why, place.state.flight?.memo);
  if (instead) return act(machine, place, instead);
  if (result.type === "error") return act(machine, place, { ...result, type: "fail" });
  if (place.step.onReplay === "skip") return settle(machine, place, "skipped");
  // Or a model would hear of it, and could ask for the call again.
  leavePart(machine, place);
  return act(machine, place, failForGood("a crash interrupted the call, and on_replay: fail forbids sending it again"));
}

async function onGate(machine: Machine, place: Place, outcome: GateOutcome): Promise<void> {
  if (outcome.type !== "decided") return act(machine, place, timedOut(place));
  const { votes } = outcome;
  const gate = gateIdOf(machine.state, place.waitTicket);
  machine.history.push({ at: machine.now, type: "gate.decided", gate, step: place.id, votes });
  announceAnswer(machine, gate, place.id, votes);
  return ask(machine, place, () => place.listener.onVotes?.(votes, place.step.literals));
}

export async function onTimer(machine: Machine, timer: Timer): Promise<void> {
  if (timer.purpose === "reports") return stopAwaitingReports(machine);
  if (!("ticket" in timer)) {
    const own = machine.definition.deadlineMs;
    const deadline = formatDuration(own ?? machine.state.settings.deadlineMs ?? 0);
    return machine.end("failed", `the run passed its deadline of ${deadline} (limits.${own ? "" : "run."}deadline)`, {
      cause: "deadline",
    });
  }
  const { ticket, purpose } = timer;
  const place = machine.find(ticket);
  const flight = place?.state.flight;
  if (!place || !flight) return;
  flight.timers = flight.timers?.filter((set) => set !== purpose);
  if (flight.mail && purpose === "wake") await sendGateMail(machine, place);
  else if (flight.on === "gate")
    machine.commands.push({
      type: "expire-gate",
      id: gateIdOf(machine.state, place.waitTicket),
      ticket: place.waitTicket,
    });
  else if (purpose === "timeout" && flight.expire) machine.tell([flight.expire]);
  else if (purpose === "timeout") await expire(machine, place);
  else if (flight.on === "retry") enqueue(machine, place);
  else if (flight.on === "budget") await seekAllowance(machine, place);
  else if (flight.on === "policy") requeue(machine, place);
  else if (flight.on === "configuration") await resend(machine, place);
  else if (flight.on === "bodies") await steer(machine, place);
  else await ask(machine, place, (context) => place.listener.onWake?.(flight.memo, context, place.step.literals));
}
