import { configJsonSchema } from "../config/published-schema.ts";
import { workflowJsonSchema } from "../language/published-schema.ts";
import { testJsonSchema } from "../testing/schema.ts";
import { asJson } from "./terminal/text.ts";

export const SCHEMAS = { workflow: workflowJsonSchema, config: configJsonSchema, test: testJsonSchema };

export const schema = (document: keyof typeof SCHEMAS): void => console.log(asJson(SCHEMAS[document]()));
