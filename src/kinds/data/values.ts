import { jsonSchema } from "../../values/json-schema.ts";
import { json } from "../../values/shapes.ts";
import { atMostOneOf, variableName, writeMode } from "../fields.ts";
import { defineKind, done, fail, type Kind } from "../kind.ts";

export const assign = defineKind({
  name: "assign",
  group: "data",
  summary: "Writes a value to a run variable",
  output: "its `value`",
  fields: { value: json, writes: variableName.optional(), mode: writeMode.optional() },
  writesAt: { name: ["writes"], mode: ["mode"] },
  begin: ({ value, writes, mode }, { id }) => ({
    type: "done",
    output: value,
    write: { name: writes ?? id, mode, value },
  }),
});

export const transform: Kind = { ...assign, name: "transform", summary: "Reshapes data, and writes it like `assign`" };

export const template = defineKind({
  name: "template",
  group: "data",
  summary: "Renders a text or a value",
  output: "the rendered field",
  fields: { text: json.optional(), value: json.optional() },
  check: (written) =>
    "text" in written || "value" in written
      ? atMostOneOf(written, "text", "value")
      : [{ path: [], message: 'kind "template" requires field "text" or "value"' }],
  begin: ({ text, value }) => done(text ?? value ?? null),
});

export const validate = defineKind({
  name: "validate",
  group: "data",
  summary: "Fails unless a value matches a JSON Schema",
  output: "its `value`",
  fields: { value: json },
  literals: { schema: jsonSchema },
  begin({ value, schema }) {
    const mismatch = schema.mismatch(value, "value");
    return mismatch ? fail(`validation failed: ${mismatch}`) : done(value);
  },
});
