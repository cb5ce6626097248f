/** What the configuration and the catalog offer to whoever writes a workflow. No credential or address is in it. */
import { type KindListing, kindListing } from "../language/kind-records.ts";
import type { Offer, Palette } from "../protocol/designing.ts";
import { findModel } from "../protocol/intelligence.ts";
import type { Principal } from "../protocol/principals.ts";
import type { JsonObject } from "../values/json.ts";
import { shorten } from "../values/text.ts";
import type { Deployment } from "./deployment.ts";
import { requireOperator } from "./permissions.ts";
import { visibleWorkflows } from "./workflows.ts";

const MAX_DESCRIPTION = 200;

const offer = (title: string, description: string, step: JsonObject): Offer => ({
  title,
  description: shorten(description, MAX_DESCRIPTION),
  step,
});

function agentsOf({ policy: { intelligence, subagents, peers = [] } }: Deployment): Offer[] {
  const usual = intelligence && findModel(intelligence, "turn");
  const writers = Object.entries(intelligence?.models ?? {}).filter(([, { kind }]) => kind !== "decision");
  return [
    ...(typeof usual === "object" && usual.kind !== "decision"
      ? [offer("Agent", `The model ${usual.name}, with tools`, { kind: "agent" })]
      : []),
    ...writers.map(([model, entry]) => offer(model, `The model ${entry.model}, with tools`, { kind: "agent", model })),
    ...Object.keys(subagents?.templates ?? {}).map((template) =>
      offer(template, "A subagent from this template", { kind: "subagent", template }),
    ),
    ...peers.map((peer) => offer(peer, "An A2A peer", { kind: "a2a.delegate", peer })),
  ];
}

/** A server's tools are not among them: it would have to be asked, and may be down. */
function capabilitiesOf({ policy: { actions, mcpServers = [] } }: Deployment): Offer[] {
  const ofConnectors = [...(actions ?? [])].flatMap(([connector, { mcp, operations }]) => {
    if (mcp) return offer(connector, `A tool of the MCP server ${mcp}`, { kind: "capability", connector });
    if (!operations) return offer(connector, "An HTTP request through this connector", { kind: "http", connector });
    return [...operations]
      .filter(([, { unsupported }]) => !unsupported)
      .map(([action, { description }]) =>
        offer(`${connector}: ${action}`, description, { kind: "capability", connector, action }),
      );
  });
  const ofServers = mcpServers.map(({ name }) =>
    offer(name, "A tool of this MCP server", { kind: "mcp.tool", server: name }),
  );
  return [...ofConnectors, ...ofServers];
}

export function listKinds(principal: Principal): KindListing {
  requireOperator(principal, "list the kinds");
  return kindListing();
}

export async function getPalette(deployment: Deployment, principal: Principal): Promise<Palette> {
  requireOperator(principal, "see the palette");
  const { connectors = [], mcpServers = [], peers = [], streams = [], intelligence, subagents } = deployment.policy;
  const definitions = (await visibleWorkflows(deployment, principal)).map(({ definition }) => definition);
  return {
    agents: agentsOf(deployment),
    capabilities: capabilitiesOf(deployment),
    workflows: definitions.map(({ name, description }) =>
      offer(name, description ?? "Runs it as a child", { kind: "workflow", name }),
    ),
    names: {
      connectors,
      servers: mcpServers.map(({ name }) => name),
      peers,
      models: Object.keys(intelligence?.models ?? {}),
      templates: Object.keys(subagents?.templates ?? {}),
      streams,
      workflows: definitions.map(({ name }) => name),
    },
  };
}
