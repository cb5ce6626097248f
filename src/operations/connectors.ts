/** What the configuration's connectors and MCP servers offer, for whoever writes a step. No credential is in it. */
import type { OutboundSettings } from "../outbound/perform.ts";
import type { McpTool } from "../protocol/mcp-calls.ts";
import type { Principal } from "../protocol/principals.ts";
import type { JsonObject } from "../values/json.ts";
import { shorten } from "../values/text.ts";
import type { Deployment } from "./deployment.ts";
import { requireOperator } from "./permissions.ts";
import { Refusal } from "./refusal.ts";

const LISTING_MS = 30_000;

export type ConnectorListing = {
  connectors: { name: string; type: "http" | "openapi" | "mcp" }[];
  mcp_servers: { name: string }[];
};

/** `schema` is of a step's `args`. */
export type ActionListing = { actions: { name: string; description: string; schema: JsonObject }[] };

function settingsFor({ outbound }: Deployment, principal: Principal): OutboundSettings {
  requireOperator(principal, "see connectors and MCP servers");
  return outbound;
}

export function listConnectors(deployment: Deployment, principal: Principal): ConnectorListing {
  const { connectors = {}, mcp } = settingsFor(deployment, principal);
  return {
    connectors: Object.entries(connectors).map(([name, { mcp, operations }]) => ({
      name,
      type: mcp ? "mcp" : operations ? "openapi" : "http",
    })),
    mcp_servers: mcp?.servers.map(({ name }) => ({ name })) ?? [],
  };
}

export async function listTools(deployment: Deployment, principal: Principal, server: string): Promise<ActionListing> {
  const settings = settingsFor(deployment, principal);
  const { perform } = await import("../outbound/perform.ts");
  const call = { type: "mcp", server, op: "tools" } as const;
  const result = await perform({ call, timeoutMs: LISTING_MS }, settings);
  if (result.type !== "reply") {
    const { error, unsent } = result as Extract<typeof result, { type: "error" }>;
    throw new Refusal(unsent ? "missing" : "unavailable", shorten(error, 1000));
  }
  const { tools } = result.value as { tools: McpTool[] };
  return {
    actions: tools.map(({ name, description = "", inputSchema }) => ({ name, description, schema: inputSchema })),
  };
}

export async function listActions(deployment: Deployment, principal: Principal, name: string): Promise<ActionListing> {
  const { connectors = {} } = settingsFor(deployment, principal);
  const connector = Object.hasOwn(connectors, name) && connectors[name];
  if (!connector) throw new Refusal("missing", `the configuration has no connector "${shorten(name, 70)}"`);
  if (connector.mcp) return listTools(deployment, principal, connector.mcp);
  const callable = [...(connector.operations ?? [])].filter(([, { unsupported }]) => !unsupported);
  return { actions: callable.map(([name, { description, schema }]) => ({ name, description, schema: schema() })) };
}
