/** One request to a model, and its answer. The configuration is read at the call, so a call only names its parts. */
import type { Json, JsonObject } from "../values/json.ts";

export const EFFORTS = ["low", "medium", "high"] as const;
export type Effort = (typeof EFFORTS)[number];
export type ModelRole = "turn" | "think" | "decide";

/** `args` is the model's own text if that is not JSON. */
export type ToolUse = { id: string; name: string; args: Json };
export type ToolDeclaration = { name: string; description?: string; inputSchema: JsonObject };

export type ModelTurn = {
  role: "assistant";
  content: string;
  uses?: ToolUse[];
  /** The turn with its signed reasoning, which a provider wants back, and only for the model that wrote it. */
  signed?: { model: string; parts: Json };
};

export type ModelMessage =
  | { role: "user"; content: Json }
  | ModelTurn
  | { role: "tool"; id: string; name: string; content: string; isError?: boolean };

/** As the `decisions` dialect has it. A choice's criteria are by option; a score's are its levels, lowest first. */
export type Question = { instructions: string } & (
  | { type: "choice"; criteria: Record<string, string> }
  | { type: "noul" }
  | { type: "score"; criteria: string[] }
);

export interface ModelCall {
  type: "model";
  /** Chooses the model, unless `model` does. */
  role: ModelRole;
  model?: string;
  effort?: Effort;
  system: string;
  skills?: string[];
  messages: ModelMessage[];
  /** The model may ask for these. The call runs none of them. */
  tools?: ToolDeclaration[];
  /** Of the answer, for a provider that can hold a model to one. The answer still needs checking. */
  schema?: JsonObject;
  /** What a decision model is asked about the first message, in place of all the rest. */
  questions?: Record<string, Question>;
}

/** What an endpoint gives. */
export type Completion = {
  turn: ModelTurn;
  /** It stopped at the provider's limit for an answer. */
  cutOff?: boolean;
  /** To `questions`, unchecked. */
  answers?: Json;
  tokens: number;
};

export type ModelReply = Completion & {
  /** The provider's name for the model that answered. */
  model: string;
  /** It is a decision model. */
  calibrated: boolean;
  /** The model to ask if this one is unsure. */
  escalate?: string;
  /** The least that the role acts on. */
  confidence?: number;
};

const CHARACTERS_PER_TOKEN = 4;

export const tokensIn = (characters: number): number => Math.ceil(characters / CHARACTERS_PER_TOKEN);

/** For an endpoint that reports no count, so that limits hold there too. */
export const estimateTokens = (...exchanged: unknown[]): number => tokensIn(JSON.stringify(exchanged).length);
