import { z } from "zod";
import type { Json, JsonObject } from "../values/json.ts";
import { text } from "../values/shapes.ts";
import type { Waiter } from "./letters.ts";
import type { Armable, StartRef } from "./triggers.ts";

const MAX_LABEL_LENGTH = 256;

export const subject = z
  .string()
  .min(1)
  .max(MAX_LABEL_LENGTH)
  .refine((written) => !written.includes("*"), "an event's subject cannot hold *, which is for those who listen");

/** A subject, `prefix.*`, or `*` for all. */
export const subjectPattern = z
  .string()
  .max(MAX_LABEL_LENGTH)
  .regex(/^([^*]+|([^*]+\.)?\*)$/, { error: 'it must be a subject, such as "order.paid", or a prefix, as "order.*"' });

/** The patterns that match a subject, the narrowest first. */
export function patternsFor(subject: string): string[] {
  const prefixes = [...subject.matchAll(/\./g)].map(({ index }) => `${subject.slice(0, index)}.*`);
  return [subject, ...prefixes.reverse(), "*"];
}

/** As text, so that the number 7 and "7" are the same. */
export const label = text.pipe(z.string().min(1).max(MAX_LABEL_LENGTH));
export const correlation = z.preprocess((value) => (value === "" ? null : value), label.nullable());

export type StreamEvent = {
  id: string;
  seq: number;
  stream: string;
  subject: string;
  data: Json;
  correlation: string | null;
  ts: number;
};

/** `emitter` is the workflow whose step appends it. */
export type NewEvent = Pick<StreamEvent, "id" | "subject" | "data" | "correlation"> & { emitter?: string };

export type StreamRefusal = { type: "undeclared" | "full" | "unfit"; message: string };
/** A `duplicate` has the place and the time of the event that came first with its id. */
export type Appended = { type: "appended" | "duplicate"; seq: number; ts: number } | StreamRefusal;

export type Retention = { maxEvents: number; maxAgeMs: number };

export const undeclaredStream = (name: string): string => `stream "${name}" is not declared under \`streams:\``;

/** A step's place among those that wait on a stream. */
export type StreamWait = {
  waiter: Waiter;
  pattern: string;
  /** No event after this time is for it. */
  deadlineAt?: number;
  /** Its `match`, and the inputs that this names, so that the stream can pass over an event without waking the run. */
  sieve?: { cel: string; inputs: JsonObject };
  /** It has no `match`. */
  takesAny: boolean;
};

export interface StreamServices {
  /** Keyed by the stream's name. */
  Stream: {
    /** With null it takes no more events. Those that it has age out as before. */
    declare(retention: Retention | null): null;
    /** It answers once the event is durable. */
    append(event: NewEvent): Appended;
    /** Drops what has grown too old. */
    sweep(none: null): null;

    /** `reader` is the key of a `StreamReader`. One that is known keeps its offset. */
    join(terms: { reader: string; workflow: string; patterns: string[]; from: "new" | "earliest" }): null;
    /** The reader holds no event back from now on. Unless it is `gone`, its offset is kept. */
    leave(request: { reader: string; gone: boolean }): null;
    /** Moves the reader's offset past the events that it gives. Without `more`, the next event wakes the reader. */
    take(request: { reader: string; limit: number }): { events: StreamEvent[]; more: boolean };

    /** The waiter hears `{event}` for each event that may be the one, until it is forgotten. */
    watch(wait: StreamWait): StreamRefusal | null;
    /** With `expired`, the waiter is told so, after every event that came in time. */
    forget(request: { waiter: Waiter; expired: boolean }): null;
  };
  /** Keyed by `<workflow>/<start>/<kind>/<stream>`. It makes the runs of a `stream` or `correlate` start. */
  StreamReader: Armable & {
    /** No workflow has the start any more. Until then, disarming keeps its place in the stream. */
    forget(start: StartRef): null;
    /** There are events to read. */
    wake(none: null): null;
    /** Something that it holds is due. */
    tick(timer: { at: number }): null;
  };
  /** Writes to the server's log, for steps, which have none. */
  Log: { write(entry: { level: "info" | "warn"; message: string; fields?: Record<string, string> }): null };
}
