import { z } from "zod";
import { listActions, listConnectors, listTools } from "../../operations/connectors.ts";
import { json } from "../../values/shapes.ts";
import { failures, type Routes, withName } from "../routing.ts";

const tags = ["connectors"];
const connectors = z.object({
  connectors: z.array(withName.extend({ type: z.enum(["http", "openapi", "mcp"]) })),
  mcp_servers: z.array(withName),
});
const schema = z.record(z.string(), json).describe("The JSON Schema of a step's args");
const actions = z.object({ actions: z.array(withName.extend({ description: z.string(), schema })) });
const listing = { tags, params: withName, response: { 200: actions, ...failures } };

export const connectorRoutes: Routes = async (app) => {
  app.get(
    "/connectors",
    { schema: { tags, summary: "List the connectors and MCP servers", response: { 200: connectors, ...failures } } },
    async ({ principal }) => listConnectors(app.deployment, principal),
  );
  app.get(
    "/connectors/:name/actions",
    { schema: { ...listing, summary: "List what a capability step can call through a connector" } },
    ({ principal, params }) => listActions(app.deployment, principal, params.name),
  );
  app.get(
    "/mcp-servers/:name/actions",
    { schema: { ...listing, summary: "List the tools that an mcp.tool step can call on a server" } },
    ({ principal, params }) => listTools(app.deployment, principal, params.name),
  );
};
