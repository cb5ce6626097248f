/** One action of a connector. */
import { type ActionCall, type ActionReply, faultsInArgs, unknownAction } from "../protocol/actions.ts";
import type { McpCall, ToolResult } from "../protocol/mcp-calls.ts";
import { findConnector, sendThrough } from "./connectors.ts";
import { FinalError } from "./failures.ts";
import { requestFor } from "./openapi.ts";
import type { OutboundSettings } from "./perform.ts";
import type { Secrets } from "./secrets.ts";

export async function callAction(
  call: ActionCall,
  settings: OutboundSettings,
  secrets: Secrets,
  signal: AbortSignal,
): Promise<ActionReply> {
  const { action, args, meta } = call;
  const connector = findConnector(settings.connectors ?? {}, call.connector);
  if (connector.mcp) {
    const { callMcp } = await import("./mcp/calls.ts");
    const asTool: McpCall = { type: "mcp", server: connector.mcp, op: "call", tool: action, args, meta };
    return { tool: (await callMcp(asTool, settings, secrets, signal)) as ToolResult };
  }
  const operation = connector.operations?.get(action);
  if (!operation) throw new FinalError(unknownAction(call.connector, action, connector.operations?.keys() ?? []));
  const faults = faultsInArgs(action, operation, args);
  if (faults.length) throw new FinalError(faults.slice(0, 10).join("; "));
  return { http: await sendThrough(connector, requestFor(operation, call), secrets, signal) };
}
