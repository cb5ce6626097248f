/** One HTTP request. The SDK reads it in the protocol's revision that it uses, and gives it to a server of its own. */
import {
  createMcpHandler,
  isJsonContentType,
  localhostAllowedOrigins,
  originValidationResponse,
  PARSE_ERROR,
} from "@modelcontextprotocol/server";
import type { FastifyReply, FastifyRequest } from "fastify";
import type { Json } from "../../values/json.ts";
import { messageOf } from "../../values/text.ts";
import { readJson } from "../bodies.ts";
import { untilGone } from "../routing.ts";
import { serverFor } from "./server.ts";

function webRequestOf({ method, headers: given }: FastifyRequest): Request {
  const headers = new Headers(Object.entries(given).map(([name, value]) => [name, String(value)]));
  // The SDK knows these two only by name, and curl sends `*/*`.
  if (given.accept?.includes("*/*") ?? true) headers.set("accept", "application/json, text/event-stream");
  return new Request("http://gateway/mcp", { method, headers });
}

/** A page in a browser may call only if it comes from the gateway's own host, or from the user's machine. */
async function refuseOrigin({ server: { deployment } }: FastifyRequest, web: Request): Promise<Response | undefined> {
  if (!web.headers.has("origin")) return undefined;
  const own = URL.parse((await deployment.catalog()).settings.urls?.gateway ?? "")?.hostname;
  return originValidationResponse(web, localhostAllowedOrigins().concat(own ?? []));
}

export async function answer(request: FastifyRequest, reply: FastifyReply): Promise<Response> {
  const web = webRequestOf(request);
  const refusal = await refuseOrigin(request, web);
  if (refusal) return refusal;
  let parsedBody: Json | undefined;
  try {
    // The SDK's own reading would round a long number.
    if (request.body && isJsonContentType(web.headers.get("content-type")))
      parsedBody = await readJson(null, request.body as Buffer);
  } catch (error) {
    const failure = { jsonrpc: "2.0", id: null, error: { code: PARSE_ERROR, message: messageOf(error) } };
    return Response.json(failure, { status: 400 });
  }
  const signal = untilGone(reply);
  return createMcpHandler(({ era }) => serverFor(request, era, signal)).fetch(web, { parsedBody });
}
