/** A request to one endpoint of a provider, in any dialect, with its credential and its retries. */
import { setTimeout as sleep } from "node:timers/promises";
import type { HttpCall, HttpReply } from "../../protocol/calls.ts";
import type { Model, Provider } from "../../protocol/intelligence.ts";
import { formatDuration } from "../../values/duration.ts";
import { asText, tryParseJson, valueAt } from "../../values/json.ts";
import { retryAfterMs } from "../../values/retry-after.ts";
import type { SecretParts } from "../../values/secret-text.ts";
import { shorten, withoutBom } from "../../values/text.ts";
import { revealUrl } from "../connectors.ts";
import { causeOf, FinalError, ModelError } from "../failures.ts";
import { sendHttp } from "../http.ts";
import { MissingSecretError, type Secrets } from "../secrets.ts";

const PAUSES_MS = [250, 500];
/** A longer `Retry-After` is left to the step's `retry`, which waits durably. */
const MAX_PAUSE_MS = 60_000;
const ROUTES = { openai: "/chat/completions", anthropic: "/messages", decisions: "/decisions" };

export interface Post {
  /** Gives the body of a reply that succeeded. */
  send(body: string, headers?: Record<string, string>): Promise<string>;
  /** The error for such a body that the dialect cannot read. */
  malformed(body: string): ModelError;
}

/** An endpoint is a base URL, with or without its version, or the full URL. */
function withRoute(url: URL, dialect: Provider["dialect"]): string {
  const path = url.pathname.replace(/\/$/, "");
  const isVersioned = /\/v\d\w*$/.test(path);
  if (path.endsWith(ROUTES[dialect]) || (dialect === "decisions" && path && !isVersioned)) return url.href;
  const lacksVersion = dialect === "anthropic" ? !isVersioned : !path;
  url.pathname = path + (lacksVersion ? "/v1" : "") + ROUTES[dialect];
  return url.href;
}

function headersOf({ token, dialect, headers }: Provider, own: Record<string, string>): HttpCall["headers"] {
  const all: HttpCall["headers"] = [["content-type", ["application/json"]]];
  for (const [name, value] of Object.entries(own)) all.push([name, [value]]);
  if (token) all.push(dialect === "anthropic" ? ["x-api-key", token] : ["authorization", ["Bearer ", ...token]]);
  return [...new Map([...all, ...Object.entries(headers)].map(([name, parts]) => [name.toLowerCase(), parts]))];
}

/** Masked before it is cut, or half of a secret would be left. */
function excerptOf(body: string, secrets: Secrets): string {
  const said = asText(valueAt(tryParseJson(body), ["error", "message"]) ?? body).trim();
  return said && `: ${shorten(secrets.mask(said), 300)}`;
}

export function postingTo(endpoint: SecretParts, { name, via }: Model, secrets: Secrets, signal: AbortSignal): Post {
  const unreachable = (why: string, afterMs?: number): ModelError =>
    new ModelError("outage", `the model "${name}" is unreachable: ${why}`, afterMs);

  async function sendOnce(call: HttpCall): Promise<HttpReply> {
    const patience = via.timeout ? [AbortSignal.timeout(via.timeout)] : [];
    try {
      return await sendHttp(call, secrets, AbortSignal.any([signal, ...patience]));
    } catch (error) {
      if (signal.aborted || error instanceof FinalError || error instanceof MissingSecretError) throw error;
      throw unreachable(patience[0]?.aborted ? `no answer within ${formatDuration(via.timeout ?? 0)}` : causeOf(error));
    }
  }

  async function send(body: string, headers: Record<string, string> = {}): Promise<string> {
    const url = withRoute(revealUrl("a model's endpoint", endpoint, secrets), via.dialect);
    // Only the configuration can name an endpoint, so it may be a private one.
    const call = {
      type: "http",
      method: "POST",
      url,
      headers: headersOf(via, headers),
      body,
      allowPrivate: true,
    } as const;
    for (let retries = 0; ; retries++) {
      const reply = await sendOnce(call);
      const { status } = reply;
      if (status < 300) return withoutBom(reply.body);
      const complaint = `HTTP status ${status}${excerptOf(reply.body, secrets)}`;
      if (status === 401 || status === 403)
        throw new ModelError("credential", `the provider of the model "${name}" refused the credential: ${complaint}`);
      if (status < 500 && status !== 429 && status !== 408)
        throw new ModelError("request", `the provider of the model "${name}" refused the request: ${complaint}`);
      const askedMs = retryAfterMs(reply.headers, Date.now());
      const pauseMs = PAUSES_MS[retries];
      if (pauseMs === undefined || (askedMs ?? 0) > MAX_PAUSE_MS) throw unreachable(complaint, askedMs);
      await sleep(Math.max(pauseMs, askedMs ?? 0), undefined, { signal });
    }
  }

  const misread = `the reply for the model "${name}" is not in the ${via.dialect} dialect`;
  return { send, malformed: (body) => new ModelError("reply", misread + excerptOf(body, secrets)) };
}
