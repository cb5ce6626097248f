/** One JSON-RPC call. The SDK's transport for its version reads it, calls the handler and writes the reply. */
import { Readable } from "node:stream";
import { formatSSEErrorEvent, formatSSEEvent } from "@a2a-js/sdk";
import { isLegacyJsonRpcMethod, isV1JsonRpcMethod } from "@a2a-js/sdk/compat/v0_3";
import { LegacyJsonRpcTransportHandler } from "@a2a-js/sdk/compat/v0_3/server";
import { JsonRpcTransportHandler, ServerCallContext } from "@a2a-js/sdk/server";
import type { FastifyReply, FastifyRequest } from "fastify";
import { z } from "zod";
import { A2aRefusal } from "../../operations/a2a/refusals.ts";
import { Refusal } from "../../operations/refusal.ts";
import { COMMAND_EXTENSION, type ProtocolVersion } from "../../protocol/tasks.ts";
import { type Json, valueAt } from "../../values/json.ts";
import { messageOf, shorten } from "../../values/text.ts";
import { readJson } from "../bodies.ts";
import { untilGone } from "../routing.ts";
import { failureOf, type RpcId, sendFailure } from "./failures.ts";
import { Handler } from "./handler.ts";
import { checkParams } from "./params.ts";

const KEEP_ALIVE_MS = 15_000;

const rpcId = z.union([z.string(), z.int(), z.null()]);
const rpcCall = z.object({
  jsonrpc: z.literal("2.0"),
  id: rpcId.optional(),
  method: z.string(),
  params: z.unknown().default({}),
});

async function bodyOf({ headers, body }: FastifyRequest): Promise<Json | undefined> {
  if (!/^application\/(a2a\+)?json\s*(;|$)/i.test(headers["content-type"] ?? ""))
    throw new A2aRefusal("CONTENT_TYPE_NOT_SUPPORTED", "send the call with Content-Type: application/json");
  return readJson(null, (body as Buffer | undefined) ?? Buffer.alloc(0)).catch((error) => {
    throw new A2aRefusal("PARSE_ERROR", messageOf(error));
  });
}

/** No header means 0.3, unless the method is one that only 1.0 has. */
function versionOf({ headers }: FastifyRequest, method: string): ProtocolVersion {
  const named = String(headers["a2a-version"] ?? "").trim() || (isV1JsonRpcMethod(method) ? "1.0" : "0.3");
  const version = /^(1\.0|0\.3)(\.\d+)?$/.exec(named)?.[1] as ProtocolVersion | undefined;
  if (!version)
    throw new A2aRefusal("VERSION_NOT_SUPPORTED", `A2A-Version must be 1.0 or 0.3, not "${shorten(named, 20)}"`);
  if (!(version === "1.0" ? isV1JsonRpcMethod : isLegacyJsonRpcMethod)(method))
    throw new A2aRefusal("METHOD_NOT_FOUND", `A2A ${version} has no method "${shorten(method, 70)}"`);
  return version;
}

function extensionsOf(request: FastifyRequest, reply: FastifyReply): string[] {
  const header = ["a2a-extensions", "x-a2a-extensions"].find((name) =>
    String(request.headers[name])
      .split(",")
      .some((uri) => uri.trim() === COMMAND_EXTENSION),
  );
  if (header) reply.header(header, COMMAND_EXTENSION);
  return header ? [COMMAND_EXTENSION] : [];
}

async function* serverSent(first: unknown, rest: AsyncGenerator<unknown>, onError: (error: unknown) => unknown) {
  yield formatSSEEvent(first);
  try {
    for await (const event of rest) yield formatSSEEvent(event);
  } catch (error) {
    yield formatSSEErrorEvent(onError(error));
  }
}

export async function answer(request: FastifyRequest, reply: FastifyReply): Promise<FastifyReply> {
  let id: RpcId = null;
  let version: ProtocolVersion | undefined;
  try {
    const body = await bodyOf(request);
    id = rpcId.safeParse(valueAt(body, ["id"])).data ?? null;
    const call = rpcCall.safeParse(body).data;
    if (!call)
      throw new A2aRefusal("INVALID_REQUEST", 'the body must be one call: {"jsonrpc": "2.0", id, method, params}');
    version = versionOf(request, call.method);
    const params = checkParams(call.params, version);

    const handler = new Handler(request, version, extensionsOf(request, reply), untilGone(reply));
    const transport = new (version === "1.0" ? JsonRpcTransportHandler : LegacyJsonRpcTransportHandler)(handler);
    const response = await transport.handle({ ...call, params }, new ServerCallContext());
    if (!(Symbol.asyncIterator in response)) {
      if (!("error" in response)) return reply.send(response);
      // What the handler has not thrown is the transport's failure to read the parameters.
      throw handler.failure ?? new Refusal("malformed", String(valueAt(response as Json, ["error", "message"])));
    }
    // A call that is refused gets an error, not a stream.
    const { value: first } = await response.next();
    const events = Readable.from(
      serverSent(first, response, (error) => failureOf(reply, error, id, version === "0.3").body),
    );
    const pulse = setInterval(() => reply.raw.writableEnded || reply.raw.write(":\n\n"), KEEP_ALIVE_MS);
    events.once("close", () => clearInterval(pulse));
    return reply
      .type("text/event-stream")
      .headers({ "cache-control": "no-store", "x-accel-buffering": "no" })
      .send(events);
  } catch (error) {
    return sendFailure(reply, error, id, version === "0.3");
  }
}
