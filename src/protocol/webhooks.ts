/** Requests from outside that carry no principal's token: callbacks to a wait, and deliveries to a `webhook` start. */
import type { Json, JsonObject } from "../values/json.ts";
import type { Waiter } from "./letters.ts";

/** Where outsiders reach the deployment. Neither ends in a slash. */
export type PublicUrls = { gateway: string; webhooks: string };

export const CALLBACK_PREFIX = "/_callbacks";

/** What a callback's URL holds. */
export type CallbackAddress = { run: string; token: string };

export const callbackPath = ({ run, token }: CallbackAddress): string => `${CALLBACK_PREFIX}/${run}/${token}`;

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

export interface WebhookServices {
  /** Keyed by the path. */
  CallbackPath: {
    open(listener: CallbackAddress & { since: number }): null;
    close(listener: CallbackAddress & { since: number }): null;
    /** Oldest first. Each run's own record says whether it still waits. */
    list(none: null): CallbackAddress[];
  };
}
