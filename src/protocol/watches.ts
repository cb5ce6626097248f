/** Watching an MCP server: for changes to its resources, and for its events. */
import { fingerprint, type Json, type JsonObject } from "../values/json.ts";
import { sha256 } from "../values/text.ts";
import type { CallRequest, CallResult } from "./calls.ts";
import type { Letter, Waiter } from "./letters.ts";
import type { EventGrant, Reading } from "./mcp-calls.ts";
import type { Ending } from "./runs.ts";
import type { StreamEvent } from "./streams.ts";
import type { Armable } from "./triggers.ts";

export type ResourceName = { server: string; uri: string };
export type EventName = { server: string; event: string; arguments: JsonObject };

export const keyOfWatch = (name: ResourceName | EventName): string => sha256(fingerprint(name));

/** `blank` is sent with each piece of news. Nothing from before `since` or after `deadlineAt` is for it. */
export type Listener = { name: string; blank: Letter; since: number; deadlineAt?: number };

/** An event of a grant without `into` is on no stream. */
export type ServerEvent = Omit<StreamEvent, "stream" | "seq"> & { stream: string | null; seq: number | null };

export type News =
  /** From now on, nothing is missed. */
  | { type: "watching"; lifetimeMs?: number }
  | { type: "fault"; message: string }
  | { type: "change"; content: Json }
  | { type: "event"; event: ServerEvent };

/** The answer to the call of this round. */
export type Answered = { round: number; value: CallResult };

interface Listened<Name> {
  listen(request: Name & { listener: Listener }): null;
  /** `expired` is then told so, after all news that came in time. */
  forget(request: { name: string; expired?: Waiter }): null;
}

export interface WatchServices {
  /** Makes a call for a keeper, and fills in `reply` with its result. */
  Courier: { call(errand: Pick<CallRequest, "call" | "timeoutMs"> & { reply: Letter }): null };
  /** Keyed by the server's name. */
  Watchlist: {
    add(resource: { uri: string }): null;
    drop(resource: { uri: string }): null;
    /** Asks the server again, unless a later round has. */
    refresh(after: { round: number }): null;
    answered(answer: Answered): null;
  };
  /** Keyed by `keyOfWatch`. */
  Resource: Listened<ResourceName> & {
    read(news: Pick<Reading, "at" | "content" | "fault"> & { changed: boolean }): null;
    unreachable(fault: { message: string }): null;
  };
  /** Keyed by `<workflow>/<start>/<keyOfWatch>`. It makes the runs of a `subscribe` start. */
  Subscriber: Armable & {
    hear(news: { value: News }): null;
    tick(timer: { at: number }): null;
    ended(run: { value: Ending }): null;
  };
  /** Keyed by `keyOfWatch`. */
  Subscription: Listened<EventName> & { advance(after: { round: number }): null; answered(answer: Answered): null };
  /** Keyed by `<server>/<event>`. It counts the live subscriptions of one entry of `event_grants`. */
  Grant: { enter(terms: Pick<EventGrant, "max">): boolean; leave(none: null): null };
}
