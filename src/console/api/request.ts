/** Every request to the gateway. The session's cookie goes along by itself. */
import type { Diagnostic } from "./records.ts";
import { Signal } from "./signal.ts";

const READ_WITHIN_MS = 20_000;
const CHANGE_WITHIN_MS = 45_000;

export interface RequestParts {
  query?: Record<string, string | number | boolean | null | undefined>;
  headers?: Record<string, string>;
  /** Sent as JSON. */
  body?: unknown;
  /** A workflow's document, in place of `body`. */
  yaml?: string;
  signal?: AbortSignal;
}

/** The message is the problem's `detail`. With status 0, no answer came. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly errors: Diagnostic[] = [],
  ) {
    super(message);
  }
}

export const statusOf = (error: unknown): number | undefined => (error instanceof ApiError ? error.status : undefined);
export const isOutage = (error: unknown): boolean => [0, 502, 503, 504].includes(statusOf(error) ?? 500);

/** A request has met an outage, and the gateway has not been ready since. */
export const isLost = new Signal(false);
/** The gateway has answered 401, and nobody has signed in since. */
export const isSignedOut = new Signal(false);

/** Puts names into a path so that they stay names. */
export const path = (parts: TemplateStringsArray, ...names: string[]): string =>
  String.raw(parts, ...names.map(encodeURIComponent));

function unanswered(error: Error): never {
  if (error.name === "AbortError") throw error;
  isLost.set(true);
  throw new ApiError(0, "Stepwell cannot be reached");
}

/** For a reply that is read as it comes. It has no time limit. */
export async function open(method: string, route: string, parts: RequestParts = {}): Promise<Response> {
  const { query = {}, body, yaml, signal } = parts;
  const url = new URL(`/v1${route}`, location.origin);
  for (const [name, value] of Object.entries(query)) if (value) url.searchParams.set(name, String(value));
  const headers = new Headers({ "x-stepwell-console": "1", ...parts.headers });
  if ((yaml ?? body) !== undefined) headers.set("content-type", `application/${yaml === undefined ? "json" : "yaml"}`);
  const init = { method, headers, body: yaml ?? JSON.stringify(body), signal, cache: "no-store" } as const;
  const reply = await fetch(url, init).catch(unanswered);
  if (reply.ok) return reply;
  // A proxy's error page is not a problem document.
  const { detail = `the server answered ${reply.status}`, errors } = await reply.json().catch(() => ({}));
  const error = new ApiError(reply.status, detail, errors);
  if (isOutage(error)) isLost.set(true);
  if (reply.status === 401) isSignedOut.set(true);
  throw error;
}

/** `route` is what follows `/v1`. */
export async function request<Reply>(method: string, route: string, parts: RequestParts = {}): Promise<Reply> {
  const limit = AbortSignal.timeout(method === "GET" ? READ_WITHIN_MS : CHANGE_WITHIN_MS);
  const reply = await open(method, route, { ...parts, signal: AbortSignal.any([limit, parts.signal ?? limit]) });
  return reply.json().catch(unanswered);
}
