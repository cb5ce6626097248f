/** The `decisions` dialect: typed questions about a state, and no text. */
import { z } from "zod";
import type { Model } from "../../protocol/intelligence.ts";
import { type Completion, estimateTokens, type ModelCall } from "../../protocol/model-calls.ts";
import { asText, type Json, tryParseJson } from "../../values/json.ts";
import { json } from "../../values/shapes.ts";
import type { Post } from "./posting.ts";

const count = z.int().min(0).default(0);
const replyShape = z.object({
  answers: z.record(z.string(), json),
  usage: z.object({ input_tokens: count, output_tokens: count }).optional().catch(undefined),
});

export function decisionOf({
  messages: [first],
  questions,
}: ModelCall): Pick<ModelCall, "questions"> & { state: Json } {
  const state = first?.content ?? "";
  return { state: typeof state === "object" ? state : asText(state), questions };
}

export const answering = (answers: Json, tokens: number): Completion => ({
  turn: { role: "assistant", content: JSON.stringify(answers) },
  answers,
  tokens,
});

export async function decide(call: ModelCall, model: Model, post: Post): Promise<Completion> {
  const request = { model: model.model, ...decisionOf(call) };
  const body = await post.send(JSON.stringify(request));
  const { answers, usage } = replyShape.safeParse(tryParseJson(body)).data ?? {};
  if (!answers) throw post.malformed(body);
  return answering(answers, (usage && usage.input_tokens + usage.output_tokens) || estimateTokens(request, answers));
}
