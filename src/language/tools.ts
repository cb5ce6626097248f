/** A workflow as a tool: its `tool:` block, and the schema of its arguments. */
import { z } from "zod";
import { BUILT_IN_NAMES } from "../protocol/built-ins.ts";
import { GRANTEES, type Tool, type WorkflowTool, wireNameOf } from "../protocol/tools.ts";
import { isObject, type Json, type JsonObject, mapValues, valueAt } from "../values/json.ts";
import { movedTo } from "../values/schema-references.ts";
import type { Finding } from "../values/shapes.ts";
import type { Definition, Graph } from "./definition.ts";
import type { Report } from "./report.ts";
import { isOpenToAll } from "./starts.ts";

const on = z.boolean().default(true);
const off = z.boolean().default(false);

export const toolBlock = z.strictObject({
  name: z
    .string()
    .regex(/^[\w.-]{1,64}$/, "it must hold 1 to 64 letters, digits, _, - and .")
    .optional(),
  mode: z.enum(["sync", "async"]).default("sync"),
  grant: z.strictObject({ root: on, workflows: on, subagents: off, user: off, agent: off }).prefault({}),
});

export const workflowToolOf = ({ name, mode, grant }: z.output<typeof toolBlock>, workflow: string): WorkflowTool => ({
  name: name ?? workflow,
  mode,
  grantees: GRANTEES.filter((grantee) => grant[grantee]),
});

function admitsObjects(schema: Json): boolean {
  if (!isObject(schema)) return schema !== false;
  const values = "const" in schema ? [schema.const] : schema.enum;
  return [schema.type ?? "object"].flat().includes("object") && (!Array.isArray(values) || values.some(isObject));
}

export function checkTool(document: JsonObject, graph: Graph | undefined, report: Report): void {
  if (document.tool === undefined) return;
  if (report.policy.runtime) report.error(["tool"], "a definition created at runtime may not carry tool", true);
  if (!admitsObjects(valueAt(document, ["inputs", "schema"]) ?? true))
    report.error(["inputs", "schema"], "a tool's arguments are an object, so inputs.schema must have type: object");
  // Clients would copy such an argument into a header, which the protocol then has a server check.
  if (JSON.stringify(document.inputs)?.includes('"x-mcp-header":'))
    report.error(["inputs", "schema"], "x-mcp-header is not supported in the schema of a tool's arguments");
  const { data: block } = toolBlock.safeParse(document.tool);
  if (!block) return;
  const { name, grantees } = workflowToolOf(block, String(document.name));
  const shadowed = BUILT_IN_NAMES.find((builtIn) => wireNameOf(builtIn) === wireNameOf(name));
  if (shadowed) report.error(["tool", "name"], `tool "${name}" would hide the built-in tool "${shadowed}"`);
  const outsider = grantees.find((grantee) => grantee === "user" || grantee === "agent");
  if (outsider && graph && !graph.steps.some(isOpenToAll))
    report.warn(["tool", "grant", outsider], `tool.grant.${outsider} has no effect without a manual start`);
}

/** Names that differ only by `.` and `_` are one name to a model. */
export function toolClashOf({ tool }: Definition, others: Definition[]): Finding | undefined {
  const other = tool && others.find((one) => one.tool && wireNameOf(one.tool.name) === wireNameOf(tool.name));
  if (!other) return undefined;
  const message = `tool "${tool.name}" clashes with the tool "${other.tool?.name}" of workflow "${other.name}"`;
  return { path: ["tool", "name"], message };
}

/** A root that must become an object is not what `$ref: "#"` meant, so that gets a copy of the root as it was written. */
function withRootKept(schema: JsonObject): JsonObject {
  if (schema.type === "object" || "$id" in schema || !JSON.stringify(schema).includes('"$ref":"#"')) return schema;
  const moved = movedTo("#/$defs/inputs", schema) as JsonObject;
  const { $schema: _, ...inputs } = moved;
  return { ...moved, $defs: { inputs } };
}

/** Clients take only `type: object`, and only objects as the schemas of its properties. */
function argumentsOf(schema: Json | undefined): JsonObject {
  const { properties, ...rest } = isObject(schema) ? withRootKept(schema) : {};
  const spelled = (one: Json): Json => (one === true ? {} : one === false ? { not: {} } : one);
  return { ...rest, type: "object", properties: isObject(properties) ? mapValues(properties, spelled) : {} };
}

export const toolOf = ({ name: workflow, description, inputs }: Definition, { name, mode }: WorkflowTool): Tool => ({
  name,
  description: description ?? `Runs the workflow ${workflow}.`,
  inputSchema: argumentsOf(inputs?.source),
  target: { type: "workflow", workflow, mode },
});
