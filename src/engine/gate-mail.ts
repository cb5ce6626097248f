/** The mail that tells of an open gate, and its reminders. What becomes of a mail goes to the history, and no further. */
import { draftGateMail, type GateNotify } from "../kinds/waits/gate-notify.ts";
import type { CallResult, MailCall, MailReceipt } from "../protocol/calls.ts";
import { type Gate, gateUrl } from "../protocol/gates.ts";
import type { Stored } from "../protocol/stored.ts";
import { messageOf, sha256, shorten } from "../values/text.ts";
import { readCall, sendCall, storeCall } from "./calls.ts";
import { compute } from "./compute.ts";
import { MAX_ERROR_LENGTH, type Machine } from "./machine.ts";
import { gateIdOf, type Place } from "./place.ts";
import type { Flight } from "./state.ts";
import { setTimer } from "./timers.ts";

const TIMEOUT_MS = 60_000;
const RETRY_DELAYS_MS = [5000, 30_000, 300_000, 1_800_000];

export interface GateMail extends Pick<Gate, "openedAt" | "deadlineAt"> {
  call: Stored;
  everyMs?: number;
  /** Which mail is under way or comes next; 0 is the first. */
  reminder: number;
  failures: number;
  sending?: boolean;
}

const mailOf = ({ state }: Place): GateMail => state.flight?.mail as GateMail;

function record(machine: Machine, place: Place, reminder: number, outcome: MailReceipt | string): void {
  const about = { at: machine.now, gate: gateIdOf(machine.state, place.waitTicket), step: place.id, reminder };
  machine.history.push(
    typeof outcome === "string"
      ? { ...about, type: "gate.mail_failed", error: shorten(outcome, MAX_ERROR_LENGTH) }
      : { ...about, type: "gate.mailed", ...outcome },
  );
}

export async function mailGate(machine: Machine, place: Place, gate: Gate, notify: GateNotify): Promise<void> {
  const url = gateUrl(machine.state.settings, gate.id);
  const draft = await compute(machine, place, (context) => draftGateMail(notify, gate, url, context));
  if ("error" in draft) return record(machine, place, 0, messageOf(draft.error));
  const { openedAt, deadlineAt } = gate;
  const call = storeCall(machine, draft.value);
  const flight = place.state.flight as Flight;
  flight.mail = { call, openedAt, deadlineAt, everyMs: notify.remind_every, reminder: 0, failures: 0 };
  await sendGateMail(machine, place);
}

export async function sendGateMail(machine: Machine, place: Place): Promise<void> {
  const mail = mailOf(place);
  if (mail.deadlineAt !== null && machine.now >= mail.deadlineAt) return;
  const first = (await readCall(machine, mail.call)) as MailCall;
  const id = sha256(`${first.id} ${mail.reminder}`).slice(0, 32);
  const call = { ...first, id, subject: mail.reminder ? `Reminder: ${first.subject}` : first.subject };
  mail.sending = true;
  sendCall(machine, place, { call, timeoutMs: TIMEOUT_MS, atMostOnce: false, slow: true });
}

/** Reminders keep to the times that the gate's opening sets, and those missed in an outage are not made up. */
function nextReminderAt({ openedAt, everyMs }: GateMail, now: number): number {
  return everyMs ? now + everyMs - ((now - openedAt) % everyMs) : Number.POSITIVE_INFINITY;
}

export function onGateMailResult(machine: Machine, place: Place, result: CallResult): void {
  const mail = mailOf(place);
  mail.sending = false;
  const failure = result.type === "error" ? result : { error: "a crash interrupted the call", final: false };
  record(machine, place, mail.reminder, result.type === "reply" ? (result.value as MailReceipt) : failure.error);

  const delayMs = result.type === "reply" || failure.final ? undefined : RETRY_DELAYS_MS[mail.failures];
  const retryAt = machine.now + (delayMs ?? Number.POSITIVE_INFINITY);
  const remindAt = nextReminderAt(mail, machine.now);
  if (retryAt < remindAt) mail.failures++;
  else Object.assign(mail, { reminder: mail.reminder + 1, failures: 0 });
  const at = Math.min(retryAt, remindAt);
  if (Number.isFinite(at)) setTimer(machine.state, place, "wake", at);
}
