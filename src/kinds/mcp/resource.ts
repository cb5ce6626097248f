import { z } from "zod";
import { type McpRequest, type ResourceContents, textIn } from "../../protocol/mcp-calls.ts";
import { type Json, type JsonObject, tryParseJson } from "../../values/json.ts";
import { type Finding, name, text } from "../../values/shapes.ts";
import { withoutBom } from "../../values/text.ts";
import { defineKind, done } from "../kind.ts";
import { checkServer } from "./declared.ts";

const FIELDS_OF = {
  read: { needs: ["uri"], takes: [] },
  list: { needs: [], takes: [] },
  templates: { needs: [], takes: [] },
  prompt: { needs: ["name"], takes: ["arguments"] },
  complete: { needs: ["reference", "argument"], takes: ["arguments"] },
} satisfies Record<string, Record<"needs" | "takes", string[]>>;
type Op = keyof typeof FIELDS_OF;

export const uri = z.string().min(1).max(4096);

const fields = {
  server: name,
  uri: uri.default(""),
  name: z.string().default(""),
  arguments: z.record(z.string(), text).default({}),
  reference: z
    .union([
      z.strictObject({ type: z.literal("ref/prompt"), name: z.string() }),
      z.strictObject({ type: z.literal("ref/resource"), uri }),
    ])
    .optional(),
  argument: z.strictObject({ name: z.string(), value: text.default("") }).optional(),
};

function checkFieldsOf(written: JsonObject): Finding[] {
  const op = String(written.op) as Op;
  if (!Object.hasOwn(FIELDS_OF, op)) return [];
  const { needs, takes }: Record<"needs" | "takes", string[]> = FIELDS_OF[op];
  return Object.keys(fields).flatMap((key): Finding[] => {
    if (!(key in written)) return needs.includes(key) ? [{ path: ["op"], message: `op "${op}" needs ${key}` }] : [];
    if (["server", ...needs, ...takes].includes(key)) return [];
    return [{ path: [key], message: `op "${op}" takes no ${key}`, atKey: true }];
  });
}

function requestOf(op: Op, given: z.output<z.ZodObject<typeof fields>>): McpRequest {
  const { uri, name, arguments: known, reference = {}, argument = { name: "", value: "" } } = given;
  if (op === "read") return { op, uri };
  if (op === "prompt") return { op, name, arguments: known };
  return op === "complete" ? { op, reference, argument, arguments: known } : { op };
}

export const mcpResource = defineKind({
  name: "mcp.resource",
  group: "call",
  summary: "Reads the resources and prompts of an MCP server",
  output: "what the server gives for its `op`",
  fields,
  literals: { op: z.enum(Object.keys(FIELDS_OF) as Op[]) },
  check: (written, limits) => [...checkServer(written.server, limits), ...checkFieldsOf(written)],
  begin: ({ op, ...given }) => ({
    type: "call",
    call: { type: "mcp", server: given.server, ...requestOf(op, given) },
    memo: { op, uri: given.uri },
  }),
  onReply(reply: Json, { op, uri }: { op: Op; uri: string }) {
    if (op === "read") {
      const { contents } = reply as { contents: ResourceContents };
      const text = textIn(contents);
      return done({ uri, text, json: tryParseJson(withoutBom(text ?? "")) ?? null, contents });
    }
    if (op !== "prompt") return done(reply);
    const prompt = reply as { description: string | null; messages: { content: JsonObject }[] };
    return done({ ...prompt, text: textIn(prompt.messages.map(({ content }) => content)) });
  },
});
