import type { JsonObject } from "../values/json.ts";

/** `step` is the beginning of a step that uses it. */
export type Offer = { title: string; description: string; step: JsonObject };

export interface Palette {
  agents: Offer[];
  capabilities: Offer[];
  workflows: Offer[];
  names: Record<"connectors" | "servers" | "peers" | "models" | "templates" | "streams" | "workflows", string[]>;
}

/** A workflow as it was written. `file` is set if the configuration owns it. */
export type WorkflowText = { text: string; version: string; file: string | null };
