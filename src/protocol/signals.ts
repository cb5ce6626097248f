import type { Json } from "../values/json.ts";
import { MAX_SIGNAL_BYTES } from "../values/limits.ts";
import { text } from "../values/shapes.ts";
import { checkFits } from "../values/size.ts";
import { messageOf } from "../values/text.ts";
import { keyOf } from "./keys.ts";
import { type Letter, letter, type Waiter } from "./letters.ts";
import type { Armable, StartRef } from "./triggers.ts";

const MAX_NAME_LENGTH = 256;

export const signalName = text.refine((name) => name.length > 0 && name.length <= MAX_NAME_LENGTH, {
  error: `a signal's name must have 1 to ${MAX_NAME_LENGTH} characters`,
});

/** What a wait hears. `from` is the principal or the run that sent it. */
export type Signal = { signal: string; payload: Json; from: string | null };

export interface Sending extends Signal {
  /** Without it, the signal is a broadcast. */
  run?: string;
  /** Set if the sender can reach only the runs of this principal. */
  onlyOf?: string;
  /** Set if a principal sent it. */
  principal?: string;
}

export type SignalRefusal = { reason: "unfit" | "missing" | "ended" | "full"; message: string };
export type Delivery = { delivered: number } | SignalRefusal;

/** One armed wait. `id` is the key of its promise. */
export type Listener = { id: string; waiter: Waiter; deadlineAt?: number };

export interface SignalServices {
  /** Keyed by `signalKey`. It knows the armed waits of one name. */
  Signal: {
    send(sending: Sending): Delivery;
    /** Sends for a step, which hears the `Delivery`. */
    relay(request: { sending: Sending; waiter: Waiter }): null;
    /** False if there is no room for another. */
    add(listener: Listener): boolean;
    remove(listener: Listener): null;
    takeAll(none: null): Listener[];
  };
  /** Keyed by `signalKey`. */
  SignalStart: Armable & { list(none: null): StartRef[] };
  /** Keyed by run id. */
  Mailbox: {
    post(signal: Signal): Delivery;
    /** Gives the oldest signal that is held, or arms the wait. */
    listen(wait: { name: string; listener: Listener }): Signal | SignalRefusal | null;
    leave(wait: { name: string; listener: Listener; heard: boolean }): null;
    close(ending: { value: Json }): null;
  };
}

/** A name is any text, which a key is not. */
export const signalKey = (name: string): string => keyOf(name);

/** Sends a signal from a keeper; the reply is a `Delivery`. */
export const signalLetter = (sending: Sending): Letter => letter("Signal", signalKey(sending.signal), "send", sending);

export function faultInSignal({ signal, payload }: Signal): string | undefined {
  const name = signalName.safeParse(signal);
  if (name.error) return name.error.issues[0]?.message;
  try {
    checkFits({ payload }, MAX_SIGNAL_BYTES);
  } catch (error) {
    return `the signal's payload does not fit: ${messageOf(error)}`;
  }
}
