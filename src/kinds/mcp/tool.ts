import { z } from "zod";
import { parsedIfJson, type ToolResult, textIn } from "../../protocol/mcp-calls.ts";
import { asText, type Json, type JsonObject } from "../../values/json.ts";
import { json, name } from "../../values/shapes.ts";
import { shorten } from "../../values/text.ts";
import { idempotency, keyOf } from "../calls/idempotency.ts";
import { defineKind, done, type Failure, fail, type StepContext, type Success } from "../kind.ts";
import { checkServer, checkTool } from "./declared.ts";

export const args = z.record(z.string(), json).default({});

export const metaOf = (key: string | undefined, { attempt }: StepContext): JsonObject => ({
  ...(key !== undefined && { "agent/idempotency_key": key }),
  "agent/attempt": attempt,
});

/** Structured content, else the text, else the blocks as they are, such as an image. */
function toolOutputOf({ content = [], structuredContent }: ToolResult): Json {
  if (structuredContent !== undefined) return structuredContent;
  const text = textIn(content);
  if (text !== null) return parsedIfJson(text);
  return content.length ? content : null;
}

export function concludeTool(reply: Json): Success | Failure {
  const result = reply as ToolResult;
  const output = toolOutputOf(result);
  if (!result.isError) return done(output);
  return { ...fail(`the tool failed: ${shorten(textIn(result.content ?? []) ?? asText(output), 500)}`), output };
}

export const mcpTool = defineKind({
  name: "mcp.tool",
  group: "call",
  summary: "Calls a tool of an MCP server",
  output: "the tool's structured content, else its text, parsed if it is JSON",
  remote: true,
  fields: { server: name, tool: z.string().min(1), args, idempotency },
  check: ({ server, tool }, limits) => [...checkServer(server, limits), ...checkTool(server, tool, limits, "tool")],
  begin: ({ server, tool, args, idempotency }, context) => ({
    type: "call",
    call: { type: "mcp", server, op: "call", tool, args, meta: metaOf(keyOf(idempotency, context), context) },
    memo: null,
  }),
  onReply: concludeTool,
});
