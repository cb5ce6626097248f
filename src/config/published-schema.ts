/** The JSON Schema that editors complete a configuration from. */
import { DRAFT, toJsonSchema, workflowJsonSchema } from "../language/published-schema.ts";
import { type JsonObject, mapValues } from "../values/json.ts";
import { configSchema, dirEntry, fileEntry, uriEntry, urlEntry } from "./schema.ts";

export function configJsonSchema(): JsonObject {
  const { $schema: _, $defs, ...workflow } = workflowJsonSchema();
  const document = toJsonSchema(configSchema);
  const entry = { $ref: "#/$defs/entry" };
  const keys = {
    ...(document.properties as JsonObject),
    workflows: { anyOf: [{ type: "array", items: entry }, entry] },
  };
  return {
    $schema: DRAFT,
    title: "Stepwell configuration",
    ...document,
    properties: mapValues(keys, (key) => ({ anyOf: [key, { type: "null" }] })),
    $defs: {
      ...($defs as JsonObject),
      entry: { anyOf: [...[dirEntry, fileEntry, urlEntry, uriEntry].map(toJsonSchema), workflow] },
    },
  };
}
