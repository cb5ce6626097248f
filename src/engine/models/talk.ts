/** A step's exchange with a model. Each call is an effect of its own, and the messages are in pages beside the state. */
import { type Consult, failForGood } from "../../kinds/kind.ts";
import type { CallResult } from "../../protocol/calls.ts";
import { type ModelCall, type ModelMessage, type ModelReply, tokensIn } from "../../protocol/model-calls.ts";
import type { Log, Stored } from "../../protocol/stored.ts";
import { asText, type Json } from "../../values/json.ts";
import { inMib, MAX_GATHERED_BYTES, MAX_REQUEST_BYTES } from "../../values/limits.ts";
import { shorten } from "../../values/text.ts";
import { act, ask, timedOut } from "../attempts.ts";
import { makeCall } from "../calls.ts";
import { emptyLog } from "../data.ts";
import { MAX_ERROR_LENGTH, type Machine } from "../machine.ts";
import type { Place } from "../place.ts";
import type { Flight } from "../state.ts";
import { clearTimers } from "../timers.ts";
import { type Claim, seekAllowance, settleClaim } from "./budgets.ts";
import { countTokens, stopsAtLimit } from "./tokens.ts";

export interface Talk {
  /** The call, but for its messages. */
  head: Stored;
  headBytes: number;
  messages: Log;
  /** In place of the head's. */
  model?: string;
  maxTokens?: Consult["maxTokens"];
  /** Of the call that is held or under way. */
  claim: Claim;
}

type Head = Omit<ModelCall, "messages">;

export const talkOf = ({ state }: Place): Talk => state.flight?.talk as Talk;

/** Adds to the messages. The history gets a line for each call of a tool, and for each result. */
export function remember(machine: Machine, place: Place, messages: ModelMessage[]): void {
  const { data, history, now: at } = machine;
  const about = (id: string, name: string) => ({
    at,
    step: place.id,
    call: shorten(id, 100),
    tool: shorten(name, 130),
  });
  for (const message of messages) {
    data.append(talkOf(place).messages, message as Json);
    if (message.role === "tool") {
      const error = message.isError ? shorten(message.content, MAX_ERROR_LENGTH) : null;
      history.push({ type: "tool.answered", ...about(message.id, message.name), error });
    } else if (message.role === "assistant") {
      for (const { id, name, args } of message.uses ?? [])
        history.push({ type: "tool.asked", ...about(id, name), arguments: shorten(asText(args), MAX_ERROR_LENGTH) });
    }
  }
}

/** For an attempt that begins. It asks again what the last one got no answer to, if anything. */
export function takeUpTalk({ state }: Place): Consult | undefined {
  const { unanswered, flight } = state;
  if (!unanswered || !flight) return undefined;
  state.unanswered = undefined;
  flight.talk = unanswered.talk;
  return { type: "consult", memo: unanswered.memo };
}

/** The model call that is held or under way will get no answer. */
export function breakOffTalk(place: Place): void {
  place.state.unanswered = { talk: talkOf(place), memo: place.state.flight?.memo };
}

export async function consult(machine: Machine, place: Place, action: Consult): Promise<void> {
  const { call, say = [], model, maxTokens, memo } = action;
  const { data, now } = machine;
  const flight = place.state.flight as Flight;
  const { messages = [], ...head } = call ?? {};
  const added = [...messages, ...say];
  const headBytes = call ? JSON.stringify(head).length : talkOf(place).headBytes;
  const bytes = headBytes + (flight.talk?.messages.bytes ?? 0) + JSON.stringify(added).length;
  if (bytes > MAX_REQUEST_BYTES) {
    const error = `what the model is to read is over the limit of ${inMib(MAX_REQUEST_BYTES)}`;
    return act(machine, place, failForGood(error));
  }
  const claim = { reserved: tokensIn(bytes) };
  flight.talk ??= { head: data.store(head, MAX_GATHERED_BYTES), headBytes, messages: emptyLog(), maxTokens, claim };
  Object.assign(flight.talk, { claim }, model && { model });
  remember(machine, place, added);
  // Whoever makes a call enforces its timeout, and a budget's wait does not count against that.
  clearTimers(machine.state, place);
  Object.assign(flight, { memo, timers: [] });
  if (flight.timeoutMs) flight.deadlineAt ??= now + flight.timeoutMs;
  if (!(await stopsAtLimit(machine, place, 1))) await seekAllowance(machine, place);
}

/** Once the budgets have let it go. */
export async function callModel(machine: Machine, place: Place): Promise<void> {
  const { data } = machine;
  const { head, messages, model, claim } = talkOf(place);
  const read = await data.load(() => ({
    ...(data.read(head) as unknown as Head),
    messages: data.entries(messages) as ModelMessage[],
  }));
  const other = claim.degradedTo ?? model;
  const call = other ? { ...read, model: other, effort: undefined } : read;
  makeCall(machine, place, call, place.state.flight?.memo, true);
}

/** False if the result is no model's, or is one that ends the attempt as it would any other call's. */
export async function hearModel(machine: Machine, place: Place, result: CallResult): Promise<boolean> {
  const { step, state } = place;
  const { talk, part, memo, deadlineAt } = state.flight as Flight;
  if (!talk || part) return false;
  if (result.type !== "reply") {
    breakOffTalk(place);
    // A call that was cut short may well have been paid for, so what was reserved for it stays spent.
    const isCutShort = result.type === "interrupted" || result.timedOut;
    if (!isCutShort) settleClaim(machine, talk.claim, 0);
    if (result.type !== "error" || !result.timedOut || !deadlineAt) return false;
    await act(machine, place, timedOut(place));
    return true;
  }
  const reply = result.value as ModelReply;
  settleClaim(machine, talk.claim, reply.tokens);
  countTokens(machine, place, reply.tokens);
  if (await stopsAtLimit(machine, place, 0)) return true;
  await ask(machine, place, (context) => {
    const call = machine.data.read(talk.head) as unknown as Head;
    return step.kind.onAnswer?.({ ...reply, call }, memo, context, step.literals);
  });
  return true;
}
