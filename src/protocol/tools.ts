/** The one table of tools: what a tool is, and who may call it. The MCP server and every step ask here. */
import type { JsonObject } from "../values/json.ts";
import { sha256, shorten } from "../values/text.ts";
import { type Audience, admits, type Principal } from "./principals.ts";

export const GRANTEES = ["root", "workflows", "subagents", "user", "agent"] as const;
export type Grantee = (typeof GRANTEES)[number];

export type Caller = {
  grantee: Grantee;
  /** For a step: whoever its run is bound to, if anyone. */
  principal?: Principal;
  /** The tools that an agent's definition names. They are its author's choice, and not held to the principal's access. */
  chosen?: string[];
  /** For a model: the workflow tools that it has been given. */
  holds?: string[];
};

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

export const isChosen = ({ chosen = [] }: Caller, name: string): boolean =>
  chosen.includes(name) || chosen.includes(wireNameOf(name));

export function mayCallWorkflow(caller: Caller, workflow: Offer): boolean {
  const { tool } = workflow;
  if (!tool?.grantees.includes(caller.grantee)) return false;
  return hasAccess(caller, workflow) || isChosen(caller, tool.name);
}

/** Whether `workflow.list` shows it and `workflow.run` starts it. They are no way for an agent to go round a grant. */
export function mayRunByName(caller: Caller, workflow: Offer): boolean {
  if (caller.holds && workflow.tool && !caller.holds.includes(workflow.tool.name)) return false;
  return caller.grantee === "agent" ? mayCallWorkflow(caller, workflow) : hasAccess(caller, workflow);
}

/** The servers' credentials are the deployment's, so no user or agent gets to choose what is done with them. */
export const mayCallServers = ({ grantee }: Caller): boolean => grantee !== "user" && grantee !== "agent";

const MAX_WIRE_LENGTH = 64;

/** As a model provider takes it: short, and without dots. */
export function wireNameOf(name: string): string {
  const plain = name.replaceAll(/[^\w-]/g, "_");
  return plain.length <= MAX_WIRE_LENGTH ? plain : plain.slice(0, MAX_WIRE_LENGTH - 8) + sha256(plain).slice(0, 8);
}

/** By its name, by that name as it travels to a model, or as `<server>.<tool>`. */
export const findTool = <Found extends Pick<Tool, "name" | "target">>(
  tools: Found[],
  wanted: string,
): Found | undefined =>
  tools.find(({ name }) => name === wanted) ??
  tools.find(({ target }) => target.type === "mcp" && `${target.server}.${target.tool}` === wanted) ??
  tools.find(({ name }) => wireNameOf(name) === wanted);

export const noSuchTool = (name: string, grantee: Grantee | "this agent"): string =>
  `tool "${shorten(name, 130)}" is unknown, disabled or not granted to ${grantee}`;

/** With `ns`, all its tools are named `<ns>.<tool>`. */
export type ToolServer = { name: string; ns?: string };

/** A built-in that a step has the operations carry out, as they would for a client. */
export type BuiltInCall = { type: "built-in"; name: string; args: JsonObject; caller: Caller };

export interface ToolServices {
  /** `taken` has the names of all workflow tools, granted or not, so a server's tool has one name for every caller. */
  Tools: { list(caller: Caller): { tools: Tool[]; taken: string[]; servers: ToolServer[] } };
}
