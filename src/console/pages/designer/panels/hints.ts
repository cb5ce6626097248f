/** What an empty field suggests. */
import { asText, isObject, type JsonObject } from "../../../../values/json.ts";
import type { Palette } from "../../../api/records.ts";
import { alternativesOf } from "./typed.ts";

const CONDITION = "inputs.amount > 500";

/** By `kind.field`, else by field. */
const EXAMPLES = new Map(
  Object.entries({
    ...{ when: CONDITION, condition: CONDITION, while: "iteration < 3", "iterate.until": "last.done" },
    ...{ over: "{{ inputs.items }}", output: "{{ steps.start.output }}", "switch.on": "{{ inputs.type }}" },
    ...{ cron: "0 9 * * 1-5", tz: "Europe/Paris", "schedule.wait.until": "2030-01-31T09:00", rate: "10/1s" },
    ...{ url: "https://example.com/{{ inputs.id }}", json: '{id: "{{ inputs.id }}"}', "webhook.path": "/hooks/orders" },
    ...{ "notify.to": "ops@example.com", question: "Refund {{ inputs.amount }}?", "webhook.wait.timeout": "24h" },
    "workflow.inputs": '{id: "{{ inputs.id }}"}',
    schema: "{type: object, required: [id]}",
  }),
);

export function exampleOf(kind: string, field: string, schema: JsonObject): string | undefined {
  const example = EXAMPLES.get(`${kind}.${field}`) ?? EXAMPLES.get(field);
  if (example) return example;
  if (schema.default !== undefined && schema.default !== null) return asText(schema.default);
  const forms = alternativesOf(schema).flatMap(({ enum: options, properties, type }) => {
    if (Array.isArray(options)) return options.map(asText);
    if (isObject(properties))
      return "ms" in properties ? "30s, 5m, 2h or 7d" : `{${Object.keys(properties).join(", ")}}`;
    return type === "array" ? "[a, b]" : [];
  });
  return [...new Set(forms)].join(" or ") || undefined;
}

const NAMED = new Map<string, keyof Palette["names"]>(
  Object.entries({
    ...{ connector: "connectors", server: "servers", peer: "peers", model: "models", stream: "streams" },
    ...{ "subagent.template": "templates", "workflow.name": "workflows", "a2a.send.to": "peers" },
  } as const),
);

export function namesFor(kind: string, field: string, { names }: Palette): string[] | undefined {
  const list = NAMED.get(`${kind}.${field}`) ?? NAMED.get(field);
  return list && names[list];
}
