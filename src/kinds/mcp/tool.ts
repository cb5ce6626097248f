import { z } from "zod";
import { allowsTool, parsedIfJson, type ToolResult, textIn, toolNotAllowed } from "../../protocol/mcp-calls.ts";
import { asText, type Json, type JsonObject } from "../../values/json.ts";
import { type Finding, json, NAME_PATTERN, name, text } from "../../values/shapes.ts";
import { didYouMean, shorten } from "../../values/text.ts";
import { defineKind, done, type Failure, fail, type Limits, type StepContext, type Success } from "../kind.ts";

export const args = z.record(z.string(), json).default({});
export const idempotency = z.union([z.boolean(), z.strictObject({ value: text.optional() })]).default(true);

export function keyOf(written: z.output<typeof idempotency>, { idempotencyKey }: StepContext): string | undefined {
  if (written === false) return undefined;
  return (written === true ? undefined : written.value) ?? idempotencyKey;
}

export const metaOf = (key: string | undefined, { attempt }: StepContext): JsonObject => ({
  ...(key !== undefined && { "agent/idempotency_key": key }),
  "agent/attempt": attempt,
});

/** Structured content, else the text, else the blocks as they are, such as an image. */
export function toolOutputOf({ content = [], structuredContent }: ToolResult): Json {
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

/** A name that is a template can be checked only at the call. */
export function checkServer(server: Json | undefined, { mcpServers }: Limits, path = ["server"]): Finding[] {
  if (typeof server !== "string" || !NAME_PATTERN.test(server) || !mcpServers) return [];
  const names = mcpServers.map(({ name }) => name);
  if (names.includes(server)) return [];
  return [{ path, message: `the configuration has no mcp server "${server}"${didYouMean(server, names)}` }];
}

export function checkTool(server: Json | undefined, tool: Json | undefined, limits: Limits, at: string): Finding[] {
  const known = limits.mcpServers?.find(({ name }) => name === server);
  if (!known || typeof tool !== "string" || !/^[\w./-]+$/.test(tool) || allowsTool(known, tool)) return [];
  return [{ path: [at], message: toolNotAllowed(known.name, tool) }];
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
