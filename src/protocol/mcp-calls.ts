/** What a step can ask of an MCP server in the configuration, and what it hears back. */
import type { Json, JsonObject } from "../values/json.ts";

export type McpRequest =
  /** Gives `{tools}`, without those that the configuration does not allow. */
  | { op: "tools" }
  /** Gives a `ToolResult`. */
  | { op: "call"; tool: string; args: JsonObject; meta?: JsonObject }
  /** With `optional`, a resource that the server does not have has no contents. */
  | { op: "read"; uri: string; optional?: true }
  | { op: "list" | "templates" }
  | { op: "prompt"; name: string; arguments: Record<string, string> }
  | {
      op: "complete";
      reference: JsonObject;
      argument: { name: string; value: string };
      arguments: Record<string, string>;
    };

/** The configuration keys that choose a server for a purpose. */
export type McpPurpose = "knowledge" | "search";

export type McpCall = { type: "mcp"; server: string | { for: McpPurpose } } & McpRequest;

export type McpTool = { name: string; description?: string; inputSchema: JsonObject; outputSchema?: JsonObject };

export type ToolResult = { content?: JsonObject[]; structuredContent?: Json; isError?: boolean };

export type ResourceContents = { uri: string; mimeType?: string; text?: string; blob?: string }[];

export type ToolFilter = { allow?: string[]; exclude?: string[] };

const matches = (tool: string, pattern: string): boolean =>
  pattern.endsWith("*") ? tool.startsWith(pattern.slice(0, -1)) : tool === pattern;

export const allowsTool = ({ allow = ["*"], exclude = [] }: ToolFilter, tool: string): boolean =>
  allow.some((pattern) => matches(tool, pattern)) && !exclude.some((pattern) => matches(tool, pattern));

export const toolNotAllowed = (server: string, tool: string): string =>
  `the configuration does not allow the tool "${tool}" of mcp server "${server}"`;

/** The text of some content blocks or resource contents. Null if none has any. */
export function textIn(blocks: { text?: Json }[]): string | null {
  const texts = blocks.flatMap(({ text }) => (typeof text === "string" ? [text] : []));
  return texts.length ? texts.join("\n") : null;
}
