/** The MCP server of one request: its principal's tools. */
import {
  type CallToolRequest,
  type CallToolResult,
  ProtocolError,
  ProtocolErrorCode,
  Server,
} from "@modelcontextprotocol/server";
import type { FastifyRequest } from "fastify";
import { Refusal } from "../../operations/refusal.ts";
import { callOfferedTool, findOfferedTool, offeredTools } from "../../operations/tools/offered.ts";
import { callerOf, noSuchTool } from "../../protocol/tools.ts";
import type { JsonObject } from "../../values/json.ts";
import { VERSION } from "../../values/package.ts";
import { explain } from "../problems.ts";
import { describeTool, type Era } from "./descriptions.ts";
import { INSTRUCTIONS, refusalOf, resultOf } from "./results.ts";

const KEY = "agent/idempotency_key";
const MAX_KEY_LENGTH = 512;

const invalid = (message: string): ProtocolError => new ProtocolError(ProtocolErrorCode.InvalidParams, message);

function keyOf({ params }: CallToolRequest): string | undefined {
  const key = params._meta?.[KEY] ?? undefined;
  if (key === undefined || (typeof key === "string" && key && key.length <= MAX_KEY_LENGTH)) return key;
  throw invalid(`_meta["${KEY}"] must be text of 1 to ${MAX_KEY_LENGTH} characters`);
}

/** When `signal` aborts, a call stops waiting and tells how its run stands. */
export function serverFor(request: FastifyRequest, era: Era, signal: AbortSignal): Server {
  const { principal } = request;
  const { deployment } = request.server;
  // Not `McpServer`, which would compile the schemas of all tools for each request.
  const server = new Server(
    { name: "stepwell", title: "Stepwell", version: VERSION },
    { capabilities: { tools: {} }, instructions: INSTRUCTIONS },
  );

  function fail(error: unknown): never {
    if (error instanceof ProtocolError) throw error;
    throw new ProtocolError(ProtocolErrorCode.InternalError, explain(error, request).detail);
  }

  async function call(message: CallToolRequest): Promise<CallToolResult> {
    const { name, arguments: args = {} } = message.params;
    const occasion = { idempotencyKey: keyOf(message), signal };
    const tool = await findOfferedTool(deployment, principal, name);
    if (!tool) throw invalid(noSuchTool(name, callerOf(principal).grantee));
    try {
      return resultOf(await callOfferedTool(deployment, principal, tool, args as JsonObject, occasion));
    } catch (error) {
      // As a result, so that the model sees it and can mend its call.
      if (error instanceof Refusal) return refusalOf(error);
      throw error;
    }
  }

  server.setRequestHandler("tools/list", async ({ params }) => {
    if (params?.cursor) throw invalid("there is no such cursor: all tools come in one page");
    return { tools: (await offeredTools(deployment, principal).catch(fail)).map((tool) => describeTool(tool, era)) };
  });
  server.setRequestHandler("tools/call", async (message) =>
    server.projectCallToolResult(await call(message).catch(fail), undefined),
  );
  return server;
}
