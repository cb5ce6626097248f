/** `knowledge.*` and `search.*`: each calls the tool of its own name, on the server that the configuration chooses. */
import { z } from "zod";
import type { McpPurpose } from "../../protocol/mcp-calls.ts";
import type { JsonObject } from "../../values/json.ts";
import { type Finding, json, text } from "../../values/shapes.ts";
import { atMostOneOf } from "../fields.ts";
import { defineKind, type Kind } from "../kind.ts";
import { checkTool } from "./declared.ts";
import { concludeTool, metaOf } from "./tool.ts";

const count = z.int().min(1).optional();

function lookup(
  name: `${McpPurpose}.${string}`,
  summary: string,
  fields: Record<string, z.ZodType>,
  checkFields: (written: JsonObject) => Finding[] = () => [],
): Kind {
  const purpose = name.split(".")[0] as McpPurpose;
  return defineKind({
    name,
    group: "call",
    summary,
    output: "what the server's tool gives",
    fields,
    check(written, limits) {
      const server = limits.mcpPurposes?.[purpose];
      const missing = { path: ["kind"], message: `${name} needs ${purpose}.server in the configuration` };
      const unserved = limits.mcpPurposes && !server ? [missing] : checkTool(server, name, limits, "kind");
      return [...unserved, ...checkFields(written)];
    },
    begin(given, context) {
      const args = Object.fromEntries(Object.entries(given).filter(([key]) => key in fields)) as JsonObject;
      const meta = metaOf(context.idempotencyKey, context);
      return {
        type: "call",
        call: { type: "mcp", server: { for: purpose }, op: "call", tool: name, args, meta },
        memo: null,
      };
    },
    onReply: concludeTool,
  });
}

export const LOOKUP_KINDS = [
  lookup("knowledge.search", "Searches the knowledge base", {
    query: text,
    top_k: count,
    filters: z.record(z.string(), json).optional(),
  }),
  lookup(
    "knowledge.get",
    "Reads a document of the knowledge base",
    { id: text.optional(), uri: z.string().optional() },
    (written) =>
      "id" in written || "uri" in written
        ? atMostOneOf(written, "id", "uri")
        : [{ path: ["kind"], message: "knowledge.get needs id or uri" }],
  ),
  lookup("search.query", "Searches the web", { query: text, limit: count, freshness: z.string().optional() }),
  lookup("search.fetch", "Fetches a page through the search server", { url: z.string().min(1), max_bytes: count }),
];
