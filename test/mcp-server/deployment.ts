/** The workflows that the MCP server's tests call, and the official client. */
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { chain, tokenOf } from "../support/stepwell.ts";

const TO_ALL = { grant: { user: true, agent: true } };
const tool = (name, steps, output, more = {}) => ({ name, ...chain(steps, output, { tool: TO_ALL, ...more }) });
const giving = (name, schema) => tool(name, {}, "{{ inputs.value }}", { outputs: { schema } });

export const REFUND_INPUTS = {
  type: "object",
  required: ["order", "amount"],
  properties: { order: { type: "string" }, amount: { type: "number" } },
};

export const WORKFLOWS = [
  tool(
    "refund",
    { signoff: { kind: "approval", question: "Refund {{ inputs.amount }}?" } },
    { refunded: "{{ inputs.amount }}", by: "{{ steps.signoff.output.by }}" },
    {
      description: "Refunds an order.",
      inputs: { schema: REFUND_INPUTS },
      outputs: {
        schema: { type: "object", required: ["refunded", "by"], additionalProperties: { not: { const: 0 } } },
      },
    },
  ),
  tool("echo", {}, "{{ inputs.value }}"),
  tool("nested", { child: { kind: "workflow", name: "refund", inputs: { order: "N", amount: 5 } } }, "done"),
  tool("broken", { boom: { kind: "fail", message: "the ledger is closed" } }),
  tool("listening", { go: { kind: "wait", on: "signal", signal: "go" } }, "{{ steps.go.output.payload }}"),
  tool("later", { go: { kind: "wait", on: "signal", signal: "go" } }, "late", {
    tool: { ...TO_ALL, name: "reports.later", mode: "async" },
  }),
  tool("payroll", {}, "paid", { tool: {} }),
  tool("ledger", {}, "read", { access: { labels: { team: "finance" } } }),
  { name: "plain", ...chain({}, "no tool") },
  giving("tree", {
    type: "object",
    additionalProperties: false,
    properties: { default: { $ref: "#/$defs/leaf" }, below: { $ref: "#" }, tag: { const: { $ref: "#" } } },
    $defs: { leaf: { type: "integer" } },
  }),
  giving("pair", {
    $schema: "http://json-schema.org/draft-07/schema",
    type: "array",
    items: [{ $ref: "#/definitions/word" }, { type: "number" }],
    definitions: { word: { type: "string" } },
  }),
  giving("either", { anyOf: [{ type: "string" }, { type: "object", required: ["a"] }] }),
];

/** The client's two ways: the handshake of the 2025 revisions, and the 2026 revision, which has none. */
export const MODES = ["legacy", "auto"];

export const newClient = (mode) => new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });

/** It has listed the tools, so it checks each result against the tool's output schema. */
export async function connect(url, who, mode = "auto") {
  const client = newClient(mode);
  const requestInit = { headers: { authorization: `Bearer ${tokenOf(who)}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit }));
  const { tools } = await client.listTools();
  const call = (name, args = {}, _meta = undefined) => client.callTool({ name, arguments: args, _meta });
  return { client, tools, names: tools.map(({ name }) => name), call };
}

export const textOf = ({ content }) => content.map(({ text }) => text).join("\n");
