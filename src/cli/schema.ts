import { configJsonSchema } from "../config/published-schema.ts";
import { workflowJsonSchema } from "../language/published-schema.ts";
import { asJson } from "./terminal/text.ts";

export const schema = (document: "workflow" | "config"): void =>
  console.log(asJson(document === "workflow" ? workflowJsonSchema() : configJsonSchema()));
