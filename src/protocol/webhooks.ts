/** Requests from outside that carry no principal's token: callbacks to a wait, and deliveries to a `webhook` start. */
import type { Rate } from "../values/duration.ts";
import type { Json, JsonObject } from "../values/json.ts";
import type { TurnedAway } from "./admission.ts";
import { keyOf } from "./keys.ts";
import type { Waiter } from "./letters.ts";
import type { RunView, StartRequest } from "./runs.ts";
import type { Signal } from "./signals.ts";
import type { Appended, NewEvent } from "./streams.ts";

/** Where outsiders reach the deployment. Neither ends in a slash. */
export type PublicUrls = { gateway: string; webhooks: string };

export const CALLBACK_PREFIX = "/_callbacks";

/** What a callback's URL holds. */
export type CallbackAddress = { run: string; token: string };

export const callbackPath = ({ run, token }: CallbackAddress): string => `${CALLBACK_PREFIX}/${run}/${token}`;

/** A path can be longer than a key. */
export const pathKey = (path: string): string => keyOf(path);

/** A callback that a run would take now. `wait` is the key of the promise that decides it. */
export type OpenCallback = { wait: string; waiter: Waiter; hash: string; site: string };

/** A request as a workflow sees it, without its credentials. */
export type WebhookRequest = {
  method: string;
  path: string;
  query: JsonObject;
  headers: Record<string, string>;
  body: Json;
  raw_body: string;
};

/** A delivery that has passed its auth and its filter. */
export interface Intake {
  /** `<workflow>/<start>`. */
  webhook: string;
  work: { run: StartRequest } | { stream: string; event: NewEvent };
  signal?: Signal;
  /** Its id comes from an idempotency key, so it may have come before. */
  repeatable: boolean;
  rate?: Rate;
  slots?: { limit: number; queues: boolean };
}

type NoSlot = { type: "busy" } | { type: "full"; message: string };

export type Room = { type: "taken" } | { type: "queue" } | NoSlot;

export type Taken =
  | { type: "started"; run: RunView | TurnedAway }
  | { type: "duplicate" }
  | { type: "limited"; retryAfterMs: number }
  | NoSlot
  | Appended;

export interface WebhookServices {
  /** Keyed by the id of the run or the event that the delivery becomes. */
  Intake: { take(intake: Intake): Taken };
  /** Keyed by `<workflow>/<start>`. */
  Slots: {
    take(request: { run: string; limit: number; queues: boolean }): Room;
    /** The run now exists: it queues if it is `pending`, and its end frees what it holds. */
    follow(request: { run: string; limit: number; pending: boolean }): null;
    release(ending: { run: string; value: Json }): null;
  };
  /** Keyed by `pathKey`. */
  CallbackPath: {
    open(listener: CallbackAddress & { since: number }): null;
    close(listener: CallbackAddress & { since: number }): null;
    /** Oldest first. Each run's own record says whether it still waits. */
    list(none: null): CallbackAddress[];
  };
}
