/** The key `subagents`. */
import { z } from "zod";
import { modelLiterals } from "../kinds/models/asking.ts";
import { subagentFields } from "../kinds/models/subagent.ts";
import { HOLE } from "../protocol/subagents.ts";
import { jsonSchema } from "../values/json-schema.ts";
import { json, name } from "../values/shapes.ts";
import { didYouMean } from "../values/text.ts";

const param = z.strictObject({
  type: z.enum(["string", "number", "integer", "boolean"]).default("string"),
  required: z.boolean().default(false),
  default: json.optional(),
  enum: z.array(json).min(1).optional(),
  description: z.string().optional(),
});

const template = z
  .strictObject({
    ...subagentFields,
    instruction: z.union([
      z.string().min(1),
      z.strictObject({ text: z.string().min(1) }).transform(({ text }) => text),
    ]),
    params: z.record(name, param).default({}),
    output_schema: jsonSchema.transform(({ source }) => source).optional(),
    skills: modelLiterals.skills,
  })
  .superRefine(({ instruction, params }, context) => {
    for (const [hole, key = ""] of instruction.matchAll(HOLE)) {
      const message = `${hole} is none of its params${didYouMean(key, Object.keys(params))}`;
      if (!Object.hasOwn(params, key)) context.addIssue({ code: "custom", path: ["instruction"], message });
    }
  });

const { model, priority, limits } = subagentFields;

export const subagents = z
  .strictObject({
    allow_freeform: z.boolean().default(true),
    defaults: z.strictObject({ model, priority, limits }).prefault({}),
    templates: z.record(name, template).default({}),
  })
  .prefault({});
