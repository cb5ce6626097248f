/** What a step can ask of an MCP server in the configuration, and what it hears back. */
import type { Rate } from "../values/duration.ts";
import { type Json, type JsonObject, tryParseJson } from "../values/json.ts";
import { withoutBom } from "../values/text.ts";

export type McpRequest =
  /** Gives `{tools}`, without those that the configuration does not allow. */
  | { op: "tools" }
  /** Gives a `ToolResult`. */
  | { op: "call"; tool: string; args: JsonObject; meta?: JsonObject }
  /** With `optional`, a resource that the server does not have has no contents. */
  | { op: "read"; uri: string; optional?: true }
  | { op: "list" | "templates" }
  | WatchRequest
  | PollRequest
  | { op: "prompt"; name: string; arguments: Record<string, string> }
  | {
      op: "complete";
      reference: JsonObject;
      argument: { name: string; value: string };
      arguments: Record<string, string>;
    };

/** Names a place among the readings of one connection. */
export type WatchCursor = { id: string; seq: number };

/** Waits for `Readings` of these resources. It ends a call of an earlier `round`. */
export type WatchRequest = {
  op: "watch";
  round: number;
  digests: [uri: string, digest: string | null][];
  cursor?: WatchCursor;
  /** It answers once it has subscribed, with news or without. */
  atOnce: boolean;
};

/** It has a `content` or a `fault`. One that the server has not `announced` was read to be compared. */
export type Reading = { uri: string; digest: string; announced: boolean; at: number; content?: Json; fault?: string };
export type Readings = { readings: Reading[]; cursor: WatchCursor };

/** Gives `Polled`. A null cursor stands for now. `pauseMs` is how long after the last poll it was due. */
export type PollRequest = { op: "poll"; event: string; arguments: JsonObject; cursor: string | null; pauseMs: number };

export type EventGrant = {
  name: string;
  fixed: JsonObject;
  max: number;
  into?: { stream: string; subject?: string };
  rate?: Rate;
  lifetime?: number;
  replay?: number;
};

export type Occurrence = { payload: JsonObject; event_id: string; occurred_at: string; schema_ok: boolean };

export type Polled = {
  grant: EventGrant;
  occurrences: Occurrence[];
  cursor: string | null;
  /** Why events are missing. */
  gaps: string[];
  hasMore: boolean;
  nextPollMs: number;
};

export const notGranted = (server: string, event: string): string =>
  `subscribes to "${event}" on mcp server "${server}", which no \`event_grants\` entry grants`;

export const argumentIsFixed = (key: string): string =>
  `the grant fixes the argument "${key}", so a step cannot set it`;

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

export function parsedIfJson(text: string): Json {
  const value = tryParseJson(withoutBom(text));
  return value === undefined ? text : value;
}
