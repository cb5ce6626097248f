/** One request to an MCP server. */
import {
  type Client,
  type CompleteRequest,
  INVALID_PARAMS,
  METHOD_NOT_FOUND,
  ProtocolError,
  SdkHttpError,
  UnauthorizedError,
} from "@modelcontextprotocol/client";
import { allowsTool, type McpCall, type McpRequest, toolNotAllowed } from "../../protocol/mcp-calls.ts";
import { checkDepth, type Json } from "../../values/json.ts";
import { MAX_CALL_MS } from "../../values/limits.ts";
import { shorten } from "../../values/text.ts";
import { causeOf, FinalError } from "../failures.ts";
import type { Secrets } from "../secrets.ts";
import { type Connection, withServer } from "./connection.ts";
import { poll } from "./events.ts";
import { watch } from "./lookout.ts";
import { findGrant, findServer, type McpServer, type McpSettings } from "./server.ts";

/** The code of 2025, the one since, and that of a server without resources. */
const NO_SUCH_RESOURCE = [-32_002, INVALID_PARAMS, METHOD_NOT_FOUND];

async function ask(
  client: Client,
  request: McpRequest,
  server: McpServer,
  signal: AbortSignal,
  connection: Connection,
): Promise<unknown> {
  const options = { signal, timeout: server.timeout ?? MAX_CALL_MS, cacheMode: "refresh" } as const;
  switch (request.op) {
    case "tools": {
      const { tools } = await client.listTools(undefined, options);
      return { tools: tools.filter(({ name }) => allowsTool(server, name)) };
    }
    case "call": {
      const progress = server.timeout && { resetTimeoutOnProgress: true, onprogress: () => {} };
      const params = { name: request.tool, arguments: request.args, _meta: request.meta };
      const { content, structuredContent, isError } = await client.callTool(params, { ...options, ...progress });
      return { content, structuredContent, isError };
    }
    case "read":
      try {
        return { contents: (await client.readResource({ uri: request.uri }, options)).contents };
      } catch (error) {
        if (request.optional && error instanceof ProtocolError && NO_SUCH_RESOURCE.includes(error.code))
          return { contents: [] };
        throw error;
      }
    case "watch":
      return watch(client, connection, request, signal);
    case "poll":
      return poll(client, request, findGrant(server, request.event), { signal, timeout: options.timeout });
    case "list":
      return { resources: (await client.listResources(undefined, options)).resources };
    case "templates":
      return { templates: (await client.listResourceTemplates(undefined, options)).resourceTemplates };
    case "prompt": {
      const params = { name: request.name, arguments: request.arguments };
      const { description = null, messages } = await client.getPrompt(params, options);
      return { description, messages };
    }
    case "complete": {
      const { reference: ref, argument, arguments: known } = request;
      const params = { ref, argument, context: { arguments: known } } as CompleteRequest["params"];
      return (await client.complete(params, options)).completion;
    }
  }
}

function reasonOf(error: unknown): string {
  if (error instanceof UnauthorizedError) return "HTTP status 401; check its auth";
  if (error instanceof SdkHttpError) return `HTTP status ${error.status}: ${error.message}`;
  const { cause, data } = error as { cause?: unknown; data?: { cause?: unknown } };
  const inner = cause ?? data?.cause;
  return inner instanceof Error ? reasonOf(inner) : causeOf(error);
}

export async function callMcp(
  call: McpCall,
  settings: McpSettings,
  secrets: Secrets,
  signal: AbortSignal,
): Promise<Json> {
  const server = findServer(settings, call.server);
  if (call.op === "call" && !allowsTool(server, call.tool))
    throw new FinalError(toolNotAllowed(server.name, shorten(call.tool, 130)));
  if (call.op === "poll") findGrant(server, call.event);
  try {
    const reply = await withServer(
      server,
      settings.directory,
      secrets,
      signal,
      (client, connection) => ask(client, call, server, signal, connection),
      { mustHear: call.op === "watch" },
    );
    // Else one content that is too deep would end the watch of all.
    if (call.op !== "watch") checkDepth(reply as Json);
    return JSON.parse(JSON.stringify(reply));
  } catch (error) {
    const { endpoint } = server;
    if (endpoint && typeof endpoint[0] !== "string")
      secrets.guard(URL.parse(secrets.reveal(endpoint))?.hostname || "://");
    const message = `mcp server "${server.name}": ${shorten(secrets.mask(reasonOf(error)), 800)}`;
    throw new (error instanceof FinalError ? FinalError : Error)(message);
  }
}
