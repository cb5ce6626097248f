import type { Json } from "../values/json.ts";
import type { SecretParts } from "../values/secret-text.ts";

/** An HTTP request with its secrets still unresolved, so it is safe to journal. */
export interface HttpCall {
  type: "http";
  method: string;
  url: string;
  headers: [name: string, value: SecretParts][];
  body?: string;
  sign?: { secret: SecretParts; header: string; prefix: string };
  allowPrivate: boolean;
}

export type HttpReply = { status: number; headers: Record<string, string>; body: string };

export type Call = HttpCall;

export interface CallRequest {
  run: string;
  ticket: string;
  /** The same for every instance of a step in every run of its definition. */
  site: string;
  call: Call;
  timeoutMs: number;
  /** The call must not be sent again after a crash. */
  atMostOnce: boolean;
}

export type CallResult =
  | { type: "reply"; value: Json }
  | { type: "error"; error: string; timedOut?: boolean; final?: boolean }
  | { type: "interrupted" };
