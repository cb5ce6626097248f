/** Writes docs/kinds.md from the registry. */
import type { z } from "zod";
import { condition, formula } from "../../src/expressions/fields.ts";
import { elementKey, over, runId, stepId } from "../../src/kinds/fields.ts";
import type { Kind } from "../../src/kinds/kind.ts";
import { KINDS } from "../../src/kinds/registry.ts";
import { toJsonSchema } from "../../src/language/published-schema.ts";
import { duration, formatDuration, rate } from "../../src/values/duration.ts";
import { jsonSchema } from "../../src/values/json-schema.ts";
import { isAccepted, text } from "../../src/values/shapes.ts";

/** Each heading's kinds, under the place in the docs that explains them. */
const SECTIONS = {
  Starts: {
    "language.md#starts": "manual",
    "triggers.md": "once schedule loop event",
    "webhooks.md#the-webhook-start": "webhook",
    "waits.md#the-signal-start": "signal",
    "streams.md": "stream correlate",
    "a2a.md#commands": "a2a",
    "mcp-steps.md#watching-a-resource": "subscribe",
  },
  Control: {
    "language.md#routing": "switch branch",
    "language.md#bodies": "foreach batch iterate parallel race subgraph",
    "language.md#endings": "finish fail assert noop checkpoint",
    "waits.md#child-runs": "workflow join",
  },
  Data: { "language.md#data-steps": "assign transform template map filter reduce sort dedupe chunk parse validate" },
  Waits: {
    "gates.md": "approval human",
    "pausing.md#the-pause-step": "pause",
    "waits.md": "sleep schedule.wait wait workflow.wait workflow.signal workflow.cancel",
    "webhooks.md#callbacks": "webhook.wait",
    "a2a.md#conversations": "a2a.wait message",
  },
  State: {
    "state.md#memory": "memory.get memory.set memory.push memory.shift memory.pop memory.list memory.delete",
    "state.md#artifacts": "artifact.create artifact.get artifact.delete",
  },
  Calls: {
    "calls.md": "http notify",
    "capabilities.md": "capability",
    "streams.md#appending": "emit",
    "mcp-steps.md": "mcp.tool mcp.resource knowledge.search knowledge.get search.query search.fetch",
    "agents.md#tools": "tool",
    "a2a.md#peers": "a2a.send a2a.delegate",
  },
  Models: { "models.md": "think extract summarize classify route judge decide", "agents.md": "agent subagent" },
};

const guidesIn = (section) =>
  Object.entries<string>(section).flatMap(([guide, names]) => names.split(" ").map((name) => ({ name, guide })));

export const listedKinds = Object.values(SECTIONS).flatMap((section) => guidesIn(section).map(({ name }) => name));

/** These say more than their JSON Schema does. */
const NAMED = new Map<z.ZodType, string>([
  [condition, "condition"],
  [formula, "CEL or a template"],
  [elementKey, "path in an element"],
  [jsonSchema, "JSON Schema"],
  [over, "list or map"],
  [rate, "rate"],
  [runId, "run id"],
  [stepId, "step id"],
  [text, "text"],
]);
const PLAIN = { string: "text", integer: "whole number", number: "number", boolean: "boolean", null: "null" };

const code = (value) => `\`${typeof value === "string" && value ? value : JSON.stringify(value)}\``;
const nameOf = (schema) => {
  const inner = schema.def.innerType ?? schema.def.in;
  return NAMED.get(schema) ?? (inner && nameOf(inner));
};
const isDuration = ({ anyOf }) => JSON.stringify(anyOf) === JSON.stringify(toJsonSchema(duration).anyOf);

const keysOf = ({ properties, required = [] }) =>
  code(
    `{${Object.keys(properties)
      .map((key) => (required.includes(key) ? key : `${key}?`))
      .join(", ")}}`,
  );

function formsOf(schema): string[] {
  const { type, anyOf = schema.oneOf, items, minimum, maximum } = schema;
  if (isDuration(schema)) return ["duration"];
  if (anyOf) return [...new Set<string>(anyOf.flatMap(formsOf))];
  if ("const" in schema) return [code(schema.const)];
  // `method` is taken in either case.
  if (schema.enum)
    return schema.enum
      .filter((value, at, all) => at <= all.indexOf(value.toUpperCase?.()) || !all.includes(value.toUpperCase?.()))
      .map(code);
  if (Array.isArray(type)) return type.flatMap((one) => formsOf({ ...schema, type: one }));
  if (type === "array") return [items?.properties ? `list of ${keysOf(items)}` : "list"];
  if (type === "object") return [schema.properties ? keysOf(schema) : "map"];
  if (maximum < Number.MAX_SAFE_INTEGER && minimum !== undefined) return [`${PLAIN[type]}, ${minimum} to ${maximum}`];
  return [PLAIN[type] ?? "any"];
}

function rowOf(field: string, schema: z.ZodType, isRendered: boolean): string {
  const described = toJsonSchema(schema);
  const forms = nameOf(schema) ? [nameOf(schema)] : formsOf(described);
  const { success: isOptional, data } = schema.safeParse(undefined);
  const given = isDuration(described) && data !== undefined ? formatDuration(data as number) : data;
  const otherwise = !isOptional ? "required" : given === undefined || typeof given === "function" ? "" : code(given);
  return `| \`${field}\`${isRendered ? "" : " †"} | ${forms.join(forms.length > 2 ? ", " : " or ")} | ${otherwise} |`;
}

function describe(kind: Kind, guide: string, heading: string): string[] {
  const rowsOf = (shape = {}, isRendered = false) =>
    Object.entries<z.ZodType>(shape)
      .filter(([field, schema]) => isAccepted(schema) && !(kind.form && field === "on"))
      .map(([field, schema]) => rowOf(field, schema, isRendered));
  const content = { body: "`{steps}`", branches: "map of `{steps}`" }[kind.contains];
  const rows = [
    ...rowsOf(kind.fields, true),
    ...rowsOf(kind.literals),
    ...(content ? [`| \`${kind.contains}\` † | ${content} | required |`] : []),
  ];
  const output = Array.isArray(kind.output) ? code(`{${kind.output.join(", ")}}`) : kind.output;
  const facts = [
    `${kind.group === "start" ? "Payload" : "Output"}: ${output}.`,
    ...(kind.defaultTimeoutMs ? [`The default \`timeout\` is ${formatDuration(kind.defaultTimeoutMs)}.`] : []),
    ...(kind.remote ? ["It takes `breaker` and `rate`."] : []),
    ...(kind.aliases ?? []).map((alias) => `It may be written \`${alias}\`.`),
  ];
  return [
    `### ${heading}`,
    `${kind.summary}. [More](${guide})`,
    ...(rows.length ? [["| Field | Takes | Default |", "|---|---|---|", ...rows].join("\n")] : []),
    facts.join(" "),
    ...(kind.variant ? describe(kind.variant.kind, guide, `${heading}, with ${kind.variant.field}`) : []),
  ];
}

function sectionOf(title: string, section): string[] {
  const entries = guidesIn(section).flatMap(({ name, guide }) => {
    const forms = KINDS.filter((kind) => kind.name === name);
    const described = forms.flatMap((kind) => describe(kind, guide, kind.form ? `${name} on ${kind.form}` : name));
    return forms.length > 1 ? [`### ${name}`, "Its `on` chooses one of the forms below.", ...described] : described;
  });
  return [`## ${title}`, ...entries];
}

export function kindsPage(): string {
  const index = Object.entries(SECTIONS).map(([title, section]) => {
    const links = guidesIn(section).map(({ name }) => `[\`${name}\`](#${name.replace(".", "")})`);
    return `| ${title} | ${links.join(", ")} |`;
  });
  const blocks = [
    "<!-- Generated from src/kinds by `npm run docs`. -->\n# Kinds",
    `The ${listedKinds.length} kinds, with their own fields. Each step also takes the [common fields](language.md#fields-of-every-step).
A field may be a [template](language.md#templates) unless it is marked †: such a field is taken as written, or the step
evaluates it by itself. A default that depends on other fields or on the configuration is on the page behind "More".`,
    ["| Group | Kinds |", "|---|---|", ...index].join("\n"),
    ...Object.entries(SECTIONS).flatMap(([title, section]) => sectionOf(title, section)),
  ];
  return `${blocks.join("\n\n")}\n`;
}
