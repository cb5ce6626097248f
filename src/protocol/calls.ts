import type { Json } from "../values/json.ts";
import type { Mailbox } from "../values/mailbox.ts";
import type { SecretParts } from "../values/secret-text.ts";
import type { ActionCall } from "./actions.ts";
import type { McpCall } from "./mcp-calls.ts";
import type { ModelCall } from "./model-calls.ts";
import type { PeerCall } from "./peer-calls.ts";
import type { SpanLink } from "./spans.ts";
import type { BuiltInCall } from "./tools.ts";

/** An HTTP request with its secrets still unresolved, so it is safe to journal. */
export interface HttpCall {
  type: "http";
  method: string;
  url: string;
  /** With one, `url` is relative to its base, and the connector says what `allowPrivate` would. */
  connector?: string;
  headers: [name: string, value: SecretParts][];
  body?: string;
  sign?: { secret: SecretParts; header: string; prefix: string };
  allowPrivate: boolean;
}

export type HttpReply = { status: number; headers: Record<string, string>; body: string };

/** The server and the sender are the configuration's. `id` makes the Message-ID. */
export interface MailCall {
  type: "mail";
  id: string;
  to: Mailbox[];
  subject: string;
  text?: string;
  html?: string;
}

/** `rejected` is there only if the server took the mail for some recipients and not for others. */
export type MailReceipt = { message_id: string; accepted: string[]; rejected?: string[] };

export type Call = ActionCall | BuiltInCall | HttpCall | MailCall | McpCall | ModelCall | PeerCall;

/** How long a call is sent again to processes that lack what it names: until a new configuration has reached all. */
export const PATIENCE_MS = 300_000;

export interface CallRequest {
  run: string;
  ticket: string;
  /** The same for every instance of a step in every run of its definition. */
  site: string;
  call: Call;
  timeoutMs: number;
  /** The call must not be sent again after a crash. */
  atMostOnce: boolean;
  /** No slice makes the call itself, however quick it has been. */
  slow?: true;
  /** The run's. */
  parentSpan?: SpanLink;
}

export type CallResult =
  | { type: "reply"; value: Json }
  /** A process whose configuration lacks what the call names hands it back as `unsent`. */
  | {
      type: "error";
      error: string;
      timedOut?: boolean;
      final?: boolean;
      unsent?: Call;
      retryAfterMs?: number;
      cause?: "model";
    }
  | { type: "interrupted" };
