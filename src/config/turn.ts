import type { Definition } from "../language/definition.ts";
import { turnWorkflow } from "../language/turn.ts";
import { findModel } from "../protocol/intelligence.ts";
import type { Config } from "./schema.ts";

/** Conversations have an agent if there is both an instruction and a model. */
export const turnOf = ({ agent: { instruction }, intelligence }: Config): Definition | undefined =>
  instruction && typeof findModel(intelligence, "turn") === "object" ? turnWorkflow(instruction) : undefined;
