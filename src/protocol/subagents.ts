/** A subagent is a child run of a workflow that Stepwell writes for it. */
import type { Json, JsonObject } from "../values/json.ts";
import type { Priority } from "./admission.ts";

/** That workflow's name, which no document can have. */
export const SUBAGENT = "stepwell.subagent";
/** The signal that gives a warm subagent another turn. */
export const WARM_SIGNAL = "message";

export const SUBAGENT_MODES = ["sync", "async", "detached", "warm"] as const;
export type SubagentMode = (typeof SUBAGENT_MODES)[number];

/** What a step, a template or the defaults say of a subagent. */
export type Brief = {
  instruction?: string;
  mode?: SubagentMode;
  model?: string;
  priority?: Priority;
  durable?: boolean;
  context?: { role: string; content: string }[];
  tools?: string[];
  servers?: string[];
  limits?: { steps?: number; tokens?: number; deadline?: number };
  output_contract?: string;
  output_schema?: Json;
  skills?: string[];
  on_replay?: string;
};

export type Param = {
  type: "string" | "number" | "integer" | "boolean";
  required: boolean;
  default?: Json;
  enum?: Json[];
};
export type SubagentTemplate = Brief & { instruction: string; params: Record<string, Param> };

/** The configuration's `subagents`. */
export type SubagentSettings = {
  allow_freeform: boolean;
  defaults: Brief;
  templates: Record<string, SubagentTemplate>;
};

export const HOLE = /\{\{\s*params\.([\w-]+)\s*\}\}/g;

/** It may use `maxTokens` at most, whatever its limits say. */
export type SubagentRequest = { brief: Brief; template?: string; params: JsonObject; maxTokens: number };

export type SubagentPlan = { hash: string; inputs: Json; mode: SubagentMode } | { refusal: string };

export interface SubagentServices {
  /** Stores the subagent's definition, and says how to start it. */
  Subagents: { plan(request: SubagentRequest): SubagentPlan };
}
