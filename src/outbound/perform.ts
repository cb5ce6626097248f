/** Makes one call. It never throws, and no secret is in what it returns. */
import type { Call, CallRequest, CallResult } from "../protocol/calls.ts";
import { formatDuration } from "../values/duration.ts";
import type { Json } from "../values/json.ts";
import { messageOf } from "../values/text.ts";
import { FinalError } from "./failures.ts";
import { sendHttp } from "./http.ts";
import { type MailServer, sendMail } from "./mail.ts";
import { Secrets } from "./secrets.ts";

/** What calls take from the configuration. */
export interface OutboundSettings {
  /** Where a relative `secret-file` starts. */
  directory: string;
  email?: MailServer;
}

function dispatch(call: Call, settings: OutboundSettings, secrets: Secrets, signal: AbortSignal): Promise<Json> {
  switch (call.type) {
    case "http":
      return sendHttp(call, secrets, signal);
    case "mail":
      return sendMail(call, settings.email, secrets, signal);
  }
}

/** A host with several addresses fails with one error for each, and no message of its own. */
const causeOf = (error: unknown): string =>
  error instanceof AggregateError ? error.errors.map(messageOf).join("; ") : messageOf(error);

export async function perform(
  request: Pick<CallRequest, "call" | "timeoutMs">,
  settings: OutboundSettings,
  signal: AbortSignal,
): Promise<CallResult> {
  const secrets = new Secrets(settings.directory);
  const attempt = new AbortController();
  const abort = (): void => attempt.abort();
  const timer = setTimeout(abort, request.timeoutMs);
  signal.addEventListener("abort", abort);
  try {
    signal.throwIfAborted();
    return { type: "reply", value: secrets.mask(await dispatch(request.call, settings, secrets, attempt.signal)) };
  } catch (error) {
    if (signal.aborted) return { type: "error", error: "the call was aborted" };
    if (attempt.signal.aborted) {
      return { type: "error", error: `timed out after ${formatDuration(request.timeoutMs)}`, timedOut: true };
    }
    const final = error instanceof FinalError;
    return { type: "error", error: secrets.mask(`the call failed: ${causeOf(error)}`), final };
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", abort);
  }
}
