/** `stepwell mcp`: carries MCP messages between stdio and a gateway's /mcp. It decides nothing itself. */
import {
  INTERNAL_ERROR,
  INVALID_REQUEST,
  isJSONRPCNotification,
  isJSONRPCRequest,
  isJSONRPCResponse,
  type JSONRPCMessage,
  PARSE_ERROR,
  type RequestId,
  SdkHttpError,
} from "@modelcontextprotocol/client";
import { linesOf } from "../outbound/mcp/messages.ts";
import { HttpTransport } from "../outbound/mcp/streamable.ts";
import { isObject, type Json, parseJson, tryParseJson, valueAt } from "../values/json.ts";
import { inMib, MAX_VALUE_BYTES } from "../values/limits.ts";
import { messageOf, shorten, withoutBom } from "../values/text.ts";
import { UsageError } from "./exit.ts";
import { findServer, type RemoteOptions } from "./remote/remote.ts";

const write = (message: object): void => void process.stdout.write(`${JSON.stringify(message)}\n`);
const refuse = (code: number, message: string): void => write({ jsonrpc: "2.0", id: null, error: { code, message } });

/** The gateway's own JSON-RPC error, if it sent one. */
function failureOf(error: Error, url: string): Json {
  if (!(error instanceof SdkHttpError))
    return { code: INTERNAL_ERROR, message: `cannot reach ${url}: ${messageOf(error.cause ?? error)}` };
  const sent = valueAt(tryParseJson(String(error.data.text)), ["error"]);
  const message = `${url} answered ${error.status}, and not as Stepwell does`;
  return isObject(sent) ? sent : { code: INTERNAL_ERROR, message };
}

export async function mcp(options: RemoteOptions): Promise<void> {
  const server = findServer(options);
  const url = `${server.url.replace(/\/+$/, "")}/mcp`;
  const gateway = new HttpTransport({ url, headers: { authorization: `Bearer ${server.token}` } });
  /** The requests that are still to be answered. */
  const open = new Map<unknown, AbortController>();
  let onIdle = (): void => {};

  function settle(id: unknown): boolean {
    const wasOpen = open.delete(id);
    if (!open.size) queueMicrotask(onIdle);
    return wasOpen;
  }

  function forward(message: JSONRPCMessage, id: RequestId): void {
    const request = new AbortController();
    open.set(id, request);
    gateway.send(message, { requestSignal: request.signal }).catch((error) => {
      if (settle(id)) write({ jsonrpc: "2.0", id, error: failureOf(error, url) });
    });
  }

  function take(line: string): void {
    let message: Json;
    try {
      message = parseJson(withoutBom(line));
    } catch (error) {
      return refuse(PARSE_ERROR, `the line is not valid JSON: ${shorten(messageOf(error), 200)}`);
    }
    if (isJSONRPCRequest(message)) return forward(message, message.id);
    if (!isJSONRPCNotification(message)) return refuse(INVALID_REQUEST, "the line is not a JSON-RPC request");
    // The gateway keeps no session, so no other notification means anything to it.
    if (message.method !== "notifications/cancelled") return;
    open.get(message.params?.requestId)?.abort();
    settle(message.params?.requestId);
  }

  gateway.onmessage = (message) => {
    if (!isJSONRPCResponse(message) || settle(message.id)) write(message);
  };
  await gateway.start();
  try {
    for await (const line of linesOf(process.stdin)) if (line.trim()) take(line);
  } catch (error) {
    throw error instanceof RangeError ? new UsageError(`a line is over the limit of ${inMib(MAX_VALUE_BYTES)}`) : error;
  }
  // What was piped in is answered before the command ends.
  if (open.size) await new Promise<void>((resolve) => (onIdle = resolve));
  await gateway.close();
}
