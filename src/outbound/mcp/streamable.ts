/** Streamable HTTP, by the SDK's transport, with a limit on each message and no wait for a reply that cannot come. */
import {
  type AuthProvider,
  type FetchLike,
  INTERNAL_ERROR,
  type JSONRPCMessage,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { fetch, type RequestInit } from "undici";
import { traceparent } from "../../telemetry/current-span.ts";
import { MAX_VALUE_BYTES } from "../../values/limits.ts";
import { ReplyTooLargeError } from "../exchange.ts";
import { dispatcherFor } from "../http.ts";
import { linesOf, parseMessage, TOO_LARGE } from "./messages.ts";
import type { HttpRoute } from "./server.ts";

export const LOST = "the connection was lost";

type Body = AsyncIterable<Uint8Array>;

const failureOf = (id: string | number, message: string): JSONRPCMessage => ({
  jsonrpc: "2.0",
  id,
  error: { code: INTERNAL_ERROR, message },
});

const exactly = (text: string): string => JSON.stringify(parseMessage(text)) ?? text;

async function whole(body: Body): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > MAX_VALUE_BYTES) throw new ReplyTooLargeError();
    chunks.push(chunk);
  }
  return exactly(Buffer.concat(chunks).toString());
}

async function* events(body: Body, request: unknown, onEnd?: () => void): AsyncGenerator<Uint8Array> {
  let bytes = 0;
  try {
    for await (const line of linesOf(body)) {
      bytes = line.length > 1 ? bytes + line.length : 0;
      if (bytes > MAX_VALUE_BYTES) throw new RangeError(TOO_LARGE);
      yield Buffer.from(`${line.startsWith("data:") ? `data:${exactly(line.slice(5))}` : line}\n`);
    }
  } catch (error) {
    if (!(error instanceof RangeError) || typeof request !== "string") throw error;
    // As an answer, or the SDK would resume the stream and be sent the same again.
    yield Buffer.from(`\ndata:${JSON.stringify(failureOf(JSON.parse(request).id, TOO_LARGE))}\n\n`);
  } finally {
    onEnd?.();
  }
}

/** The endpoint is the operator's choice, so it may be private. The SDK follows no redirect to another origin. */
async function limitedFetch(url: string | URL, init: Parameters<FetchLike>[1], onEnd?: () => void): Promise<Response> {
  const sent = new Headers(init?.headers);
  // A GET stands for as long as the connection, and is no part of the call that opened it.
  const parent = init?.method === "POST" && traceparent();
  if (parent) sent.set("traceparent", parent);
  const reply = await fetch(url, { ...(init as RequestInit), headers: [...sent], dispatcher: dispatcherFor(true) });
  const { body, status, statusText } = reply;
  const headers = [...reply.headers];
  const isStream = /^text\/event-stream/i.test(reply.headers.get("content-type") ?? "");
  return new Response(body && (isStream ? events(body, init?.body, onEnd) : await whole(body)), {
    status,
    statusText,
    headers,
  });
}

/** What becomes of the GET on which a server of 2025 sends its notifications. */
export interface Standing {
  opened(): void;
  /** The server offers none. */
  refused(): void;
  ended(): void;
}

const fetchFor =
  (standing: Standing): FetchLike =>
  async (url, init) => {
    if (init?.method !== "GET" || new Headers(init.headers).has("last-event-id")) return limitedFetch(url, init);
    const reply = await limitedFetch(url, init, standing.ended).catch((error) => {
      standing.ended();
      throw error;
    });
    if (reply.ok) standing.opened();
    else if (reply.status === 405) standing.refused();
    else if (reply.status >= 400) standing.ended();
    return reply;
  };

export class HttpTransport extends StreamableHTTPClientTransport {
  constructor({ url, headers }: HttpRoute, authProvider?: AuthProvider, standing?: Standing) {
    super(new URL(url), {
      fetch: standing ? fetchFor(standing) : limitedFetch,
      requestInit: { headers },
      authProvider,
    });
  }

  /** The SDK would wait out the timeout of a request whose stream has ended. If it was answered, this is passed over. */
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport["send"]>): Promise<void> {
    if (!("method" in message && "id" in message)) return super.send(message, options);
    const onRequestStreamEnd = (): void => this.onmessage?.(failureOf(message.id, LOST));
    return super.send(message, { onRequestStreamEnd, ...options });
  }
}
