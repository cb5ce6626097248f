/** A tool as `tools/list` shows it. Clients check each result against the output schema, so it admits all of them. */
import type { McpRequestContext, Tool } from "@modelcontextprotocol/server";
import type { OfferedTool } from "../../operations/tools/offered.ts";
import { type BuiltInName, isReadOnly } from "../../protocol/built-ins.ts";
import { RUN_STATUSES } from "../../protocol/runs.ts";
import { isObject, type JsonObject } from "../../values/json.ts";
import { DRAFT_07, dialectOf } from "../../values/json-schema.ts";
import { movedTo } from "../../values/schema-references.ts";

export type Era = McpRequestContext["era"];

const STANDING: JsonObject = {
  type: "object",
  description: "A run that has not completed. While it goes on, workflow.wait collects its output.",
  required: ["run", "status"],
  properties: {
    run: { type: "string" },
    status: { type: "string", enum: [...RUN_STATUSES] },
    gate: {
      type: "object",
      description: "What a person must answer, and where",
      required: ["question", "url"],
      properties: { question: { type: "string" }, url: { type: "string" } },
    },
  },
};

function outputSchemaOf(written: JsonObject, era: Era): JsonObject {
  const { $schema, ...output } = written;
  const dialect = dialectOf($schema) === "draft-07" && { $schema: DRAFT_07 };
  const anyOf = [movedTo("#/anyOf/0", output), STANDING];
  if (output.type === "object") return { ...dialect, type: "object", anyOf };
  if (era === "modern") return { ...dialect, anyOf };
  // Before 2026, structured content had to be an object, so the SDK sends any other output as {result}.
  const $ref = "#/anyOf/0/properties/result";
  const wrapped = { type: "object", required: ["result"], properties: { result: movedTo($ref, output) } };
  return { ...dialect, type: "object", anyOf: [wrapped, { $ref }, STANDING] };
}

export function describeTool({ name, description, inputSchema, target, output }: OfferedTool, era: Era): Tool {
  const tool = { name, description, inputSchema } as Tool;
  if (target.type !== "workflow") return { ...tool, annotations: { readOnlyHint: isReadOnly(name as BuiltInName) } };
  if (target.mode === "async") return { ...tool, outputSchema: STANDING };
  return isObject(output) ? { ...tool, outputSchema: outputSchemaOf(output, era) } : tool;
}
