/** The one table of tools: what a tool is, and who may call it. The MCP server and every step ask here. */
import type { JsonObject } from "../values/json.ts";
import { shorten } from "../values/text.ts";
import { type Audience, admits, type Principal } from "./principals.ts";

export const GRANTEES = ["root", "workflows", "subagents", "user", "agent"] as const;
export type Grantee = (typeof GRANTEES)[number];

/** For a step, `principal` is whoever its run is bound to, if anyone. */
export type Caller = { grantee: Grantee; principal?: Principal };

export const callerOf = (principal: Principal): Caller => ({
  grantee: principal.role === "operator" ? "root" : principal.role,
  principal,
});

export type ToolMode = "sync" | "async";

export type Tool = {
  name: string;
  description: string;
  inputSchema: JsonObject;
  target:
    | { type: "built-in" }
    | { type: "workflow"; workflow: string; mode: ToolMode }
    | { type: "mcp"; server: string; tool: string };
};

/** A workflow's `tool:` block. */
export type WorkflowTool = { name: string; mode: ToolMode; grantees: Grantee[] };

type Offer = { tool?: WorkflowTool; access?: Audience };

const hasAccess = ({ principal }: Caller, { access = {} }: Offer): boolean =>
  !principal || principal.role === "operator" || admits(access, principal);

export const mayCallWorkflow = (caller: Caller, workflow: Offer): boolean =>
  (workflow.tool?.grantees.includes(caller.grantee) ?? false) && hasAccess(caller, workflow);

/** Whether `workflow.list` shows it and `workflow.run` starts it. They are no way for an agent to go round a grant. */
export const mayRunByName = (caller: Caller, workflow: Offer): boolean =>
  caller.grantee === "agent" ? mayCallWorkflow(caller, workflow) : hasAccess(caller, workflow);

/** The servers' credentials are the deployment's, so no user or agent gets to choose what is done with them. */
export const mayCallServers = ({ grantee }: Caller): boolean => grantee !== "user" && grantee !== "agent";

/** As a model provider that forbids dots takes it. */
export const wireNameOf = (name: string): string => name.replaceAll(/[^\w-]/g, "_");

/** By its name, by that name as it travels to a model, or as `<server>.<tool>`. */
export const findTool = <Found extends Tool>(tools: Found[], wanted: string): Found | undefined =>
  tools.find(({ name }) => name === wanted) ??
  tools.find(({ target }) => target.type === "mcp" && `${target.server}.${target.tool}` === wanted) ??
  tools.find(({ name }) => wireNameOf(name) === wanted);

export const noSuchTool = (name: string, grantee: Grantee): string =>
  `tool "${shorten(name, 130)}" is unknown, disabled or not granted to ${grantee}`;

/** With `ns`, all its tools are named `<ns>.<tool>`. */
export type ToolServer = { name: string; ns?: string };

/** A built-in that a step has the operations carry out, as they would for a client. */
export type BuiltInCall = { type: "built-in"; name: string; args: JsonObject; caller: Caller };

export interface ToolServices {
  /** `taken` has the names of all workflow tools, granted or not, so a server's tool has one name for every caller. */
  Tools: { list(caller: Caller): { tools: Tool[]; taken: string[]; servers: ToolServer[] } };
}
