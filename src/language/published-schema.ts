/** The JSON Schema that editors complete from, made from the kind registry. */
import { z } from "zod";
import type { Kind } from "../kinds/kind.ts";
import { KINDS } from "../kinds/registry.ts";
import { isObject, type Json, type JsonObject, mapValues } from "../values/json.ts";
import { MAX_TOP_LEVEL_STEPS } from "../values/limits.ts";
import { NAME_PATTERN } from "../values/shapes.ts";
import { renderedShapeOf } from "./fields.ts";
import { literalShapeOf } from "./step.ts";
import { documentSchema } from "./workflow.ts";

export const DRAFT = "https://json-schema.org/draft/2020-12/schema";

const ref = (name: string): JsonObject => ({ $ref: `#/$defs/${name}` });
const keyOf = ({ name, form }: Kind): string => `kind.${name}${form ? `.${form}` : ""}`;

const having = (choices: Record<string, string[]>): JsonObject => ({
  properties: mapValues(choices, (values) => ({ enum: values })),
  required: Object.keys(choices),
});

// biome-ignore lint/suspicious/noThenProperty: it is JSON Schema's keyword
const given = (condition: JsonObject, schema: JsonObject): JsonObject => ({ if: condition, then: schema });

/** Describes what may be written. Keys that are refused by name are left out. */
export function toJsonSchema(schema: z.ZodType): JsonObject {
  const { $schema: _, ...described } = z.toJSONSchema(schema, {
    io: "input",
    unrepresentable: "any",
    override({ jsonSchema: { properties = {} } }) {
      for (const [key, property] of Object.entries(properties))
        if (isObject(property) && property.not) delete properties[key];
    },
  });
  return described as JsonObject;
}

/** A template may stand for any part of a rendered field, and one of the configuration's vars for any part of another. */
function orPlaceholder(schema: Json, form: "template" | "config"): Json {
  if (!isObject(schema)) return schema;
  const widen = (part: Json): Json => orPlaceholder(part, form);
  const { properties, items, anyOf, type } = schema;
  const widened = {
    ...schema,
    ...(isObject(properties) && { properties: mapValues(properties, widen) }),
    ...(items && { items: widen(items) }),
    ...(Array.isArray(anyOf) && { anyOf: anyOf.map(widen) }),
  };
  return type === undefined || (type === "string" && !schema.enum && !schema.pattern)
    ? widened
    : { anyOf: [widened, ref(form)] };
}

function describeKind({ variant, ...kind }: Kind): JsonObject {
  if (variant) {
    const either = given({ required: [variant.field] }, describeKind(variant.kind));
    return { description: kind.summary, ...either, else: describeKind(kind) };
  }
  const rendered = renderedShapeOf(kind);
  const schema = toJsonSchema(z.strictObject({ ...literalShapeOf(kind), ...rendered }));
  const properties = mapValues(schema.properties as JsonObject, (field, key) =>
    orPlaceholder(field, key in rendered ? "template" : "config"),
  );
  if (properties.compensate) properties.compensate = ref("step");
  if (kind.contains === "body") properties.body = ref("body");
  if (kind.contains === "branches")
    properties.branches = { type: "object", minProperties: 1, additionalProperties: ref("body") };
  const required = [...(schema.required as string[]), ...(kind.contains ? [kind.contains] : [])];
  return { description: kind.summary, ...schema, properties, required };
}

export function workflowJsonSchema(): JsonObject {
  const namesOf = ({ name, aliases = [] }: Kind): string[] => [name, ...aliases];
  const document = toJsonSchema(documentSchema);
  const steps = {
    type: "object",
    minProperties: 1,
    propertyNames: { pattern: NAME_PATTERN.source },
    additionalProperties: ref("step"),
  };
  return {
    $schema: DRAFT,
    title: "Stepwell workflow",
    ...document,
    properties: {
      ...mapValues(document.properties as JsonObject, (field) => orPlaceholder(field, "config")),
      steps: { ...steps, maxProperties: MAX_TOP_LEVEL_STEPS },
    },
    $defs: {
      template: { type: "string", pattern: "\\{\\{|\\$\\{|^\\s*CEL:" },
      config: { type: "string", pattern: "\\{\\{\\s*(config\\.|/config/)" },
      body: { type: "object", properties: { steps }, required: ["steps"], additionalProperties: false },
      step: {
        type: "object",
        properties: { kind: { enum: [...new Set(KINDS.flatMap(namesOf))] } },
        required: ["kind"],
        allOf: [
          given(having({ kind: ["wait"] }), having({ on: KINDS.flatMap(({ form }) => form ?? []) })),
          ...KINDS.map((kind) =>
            given(having({ kind: namesOf(kind), ...(kind.form && { on: [kind.form] }) }), ref(keyOf(kind))),
          ),
        ],
      },
      ...Object.fromEntries(KINDS.map((kind) => [keyOf(kind), describeKind(kind)])),
    },
  };
}
