/** Makes one call. It never throws, and no secret is in what it returns. */

import type { Call, CallRequest, CallResult } from "../protocol/calls.ts";
import type { BuiltInCall } from "../protocol/tools.ts";
import { formatDuration } from "../values/duration.ts";
import type { Json } from "../values/json.ts";
import type { Peer } from "./a2a/peers.ts";
import { callAction } from "./actions.ts";
import { Attempt } from "./attempt.ts";
import { type Connector, findConnector, sendThrough } from "./connectors.ts";
import { causeOf, FinalError, ModelError, UnconfiguredError } from "./failures.ts";
import { sendHttp } from "./http.ts";
import { type MailServer, sendMail } from "./mail.ts";
import type { McpSettings } from "./mcp/server.ts";
import { callModel, type ModelSettings } from "./models/calls.ts";
import { Secrets } from "./secrets.ts";

/** What calls take from the configuration. */
export interface OutboundSettings extends McpSettings, ModelSettings {
  /** Where a relative `secret-file` starts. */
  directory: string;
  email?: MailServer;
  builtIn?(call: BuiltInCall, signal: AbortSignal): Promise<Json>;
  a2a?: { peers?: Peer[]; push?: { allow_private: boolean } };
  connectors?: Record<string, Connector>;
}

function dispatch(call: Call, settings: OutboundSettings, secrets: Secrets, attempt: Attempt): Promise<Json> {
  if (call.type === "http" && call.connector === undefined) return sendHttp(call, secrets, attempt);
  const { signal } = attempt;
  switch (call.type) {
    case "built-in":
      return settings.builtIn?.(call, signal) ?? Promise.reject(new FinalError("there are no built-in tools here"));
    case "http":
      return sendThrough(findConnector(settings.connectors ?? {}, call.connector as string), call, secrets, signal);
    case "action":
      return callAction(call, settings, secrets, signal);
    case "mcp":
      return import("./mcp/calls.ts").then(({ callMcp }) => callMcp(call, settings, secrets, signal));
    case "model":
      return callModel(call, settings, secrets, signal);
    case "a2a":
      return import("./a2a/peers.ts").then(({ callPeer }) =>
        callPeer(call, settings.a2a?.peers ?? [], secrets, signal),
      );
    case "mail":
      return sendMail(call, settings.email, secrets, signal);
  }
}

const TIMED_OUT = new Error("timed out");

/** The caller may abort the `attempt`, and so does its timeout. */
export async function perform(
  request: Pick<CallRequest, "call" | "timeoutMs">,
  settings: OutboundSettings,
  attempt: Attempt = new Attempt(),
): Promise<CallResult> {
  const secrets = new Secrets(settings.directory);
  const timer = setTimeout(() => attempt.abort(TIMED_OUT), request.timeoutMs);
  try {
    if (attempt.aborted) throw attempt.reason;
    return { type: "reply", value: secrets.mask(await dispatch(request.call, settings, secrets, attempt)) };
  } catch (error) {
    if (attempt.reason === TIMED_OUT) {
      return { type: "error", error: `timed out after ${formatDuration(request.timeoutMs)}`, timedOut: true };
    }
    if (attempt.aborted) return { type: "error", error: "the call was aborted" };
    if (error instanceof UnconfiguredError)
      return { type: "error", error: error.message, final: true, unsent: request.call };
    if (error instanceof ModelError) {
      const { fault, message, retryAfterMs } = error;
      const cause = fault === "outage" || fault === "credential" ? "model" : undefined;
      const final = fault === "credential" || fault === "request";
      return { type: "error", error: secrets.mask(message), final, retryAfterMs, cause };
    }
    const final = error instanceof FinalError;
    return { type: "error", error: secrets.mask(`the call failed: ${causeOf(error)}`), final };
  } finally {
    clearTimeout(timer);
  }
}
