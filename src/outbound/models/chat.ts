/** The `openai` and `anthropic` dialects. The SDK writes and reads them; `posting.ts` does the sending. */
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import * as ai from "ai";
import type { Model } from "../../protocol/intelligence.ts";
import { type Completion, estimateTokens, type ModelCall, type ModelMessage } from "../../protocol/model-calls.ts";
import { wireNameOf } from "../../protocol/tools.ts";
import { asText, isObject, type Json, type JsonObject, tryParseJson } from "../../values/json.ts";
import type { Post } from "./posting.ts";

// Or it prints them on the standard output, which is the run's.
globalThis.AI_SDK_LOG_WARNINGS = false;

/** The SDK needs both. Neither is sent. */
const UNUSED = { baseURL: "http://unused.invalid", apiKey: "unused" };

/** The SDK's own parser would round a whole number past 2^53. */
function exactly(text: string): string {
  const value = tryParseJson(text);
  return value === undefined ? text : JSON.stringify(value);
}

const exactArguments: ai.LanguageModelMiddleware = {
  specificationVersion: "v3",
  async wrapGenerate({ doGenerate }) {
    const result = await doGenerate();
    for (const part of result.content) if (part.type === "tool-call") part.input = exactly(part.input);
    return result;
  },
};

function sdkModelOf({ model, via }: Model, fetch: typeof globalThis.fetch): ai.LanguageModel {
  const provider =
    via.dialect === "anthropic"
      ? createAnthropic({ ...UNUSED, fetch })
      : createOpenAICompatible({ ...UNUSED, name: "openai", fetch, supportsStructuredOutputs: true });
  return ai.wrapLanguageModel({ model: provider(model), middleware: exactArguments });
}

function optionsOf({ kind, reasoning = {} }: Model, call: ModelCall): Record<string, JsonObject> {
  // A strict schema may use only a part of JSON Schema, and users' schemas are not written for that.
  const openai = { strictJsonSchema: false };
  if (kind !== "reasoning") return { openai };
  const effort = call.effort ?? reasoning.effort ?? "medium";
  const anthropic: JsonObject = reasoning.budget
    ? { thinking: { type: "enabled", budgetTokens: reasoning.budget } }
    : { thinking: { type: "adaptive" }, effort };
  return { openai: { ...openai, reasoningEffort: effort }, anthropic };
}

function sdkMessageOf(message: ModelMessage, { name: model }: Model): ai.ModelMessage {
  switch (message.role) {
    case "user":
      return { role: "user", content: asText(message.content) || '""' };
    case "assistant": {
      const { content, uses = [], signed } = message;
      if (signed?.model === model) return { role: "assistant", content: signed.parts as ai.AssistantContent };
      const calls = uses.map(({ id, name, args }): ai.ToolCallPart => {
        return { type: "tool-call", toolCallId: id, toolName: wireNameOf(name), input: isObject(args) ? args : {} };
      });
      // A provider refuses a message with nothing in it.
      return { role: "assistant", content: [{ type: "text", text: content || (calls.length ? "" : '""') }, ...calls] };
    }
    case "tool": {
      const { id, name, content, isError } = message;
      // The openai dialect has no mark for an error.
      const output = isError
        ? ({ type: "error-text", value: `ERROR: ${content}` } as const)
        : ({ type: "text", value: content } as const);
      return { role: "tool", content: [{ type: "tool-result", toolCallId: id, toolName: wireNameOf(name), output }] };
    }
  }
}

/** Many servers call no tool once they are held to a format, and all want an object at its root. */
function outputOf({ schema, tools }: ModelCall, { via }: Model): ReturnType<typeof ai.Output.text> | undefined {
  if (schema?.type !== "object" || tools?.length || via.structured_output === "prompt") return undefined;
  return { ...ai.Output.text(), responseFormat: Promise.resolve({ type: "json", name: "answer", schema }) };
}

const toolsOf = ({ tools = [] }: ModelCall): ai.ToolSet =>
  Object.fromEntries(
    tools.map(({ name, description, inputSchema }) => [
      wireNameOf(name),
      { description, inputSchema: ai.jsonSchema(inputSchema) },
    ]),
  );

export async function chat(call: ModelCall, model: Model, post: Post): Promise<Completion> {
  let sending: Promise<string> | undefined;
  const fetch: typeof globalThis.fetch = async (_url, { body, headers } = {}) => {
    const own = [...new Headers(headers)].filter(([name]) => name.startsWith("anthropic-"));
    sending = post.send(String(body), Object.fromEntries(own));
    return new Response(exactly(await sending));
  };
  const { text, toolCalls, usage, finishReason, response } = await ai
    .generateText({
      model: sdkModelOf(model, fetch),
      system: call.system || undefined,
      messages: call.messages.map((message) => sdkMessageOf(message, model)),
      tools: toolsOf(call),
      output: outputOf(call, model),
      providerOptions: optionsOf(model, call),
      maxRetries: 0,
    })
    .catch(async (error) => {
      // If the sending failed, awaiting it throws that failure as it was, before the SDK wrapped it.
      throw sending ? post.malformed(await sending) : error;
    });
  const uses = toolCalls.map(({ toolCallId: id, toolName: name, input }) => ({ id, name, args: input as Json }));
  const parts = response.messages[0]?.content ?? [];
  const isSigned =
    uses.length > 0 &&
    typeof parts !== "string" &&
    parts.some((part) => "providerOptions" in part && part.providerOptions);
  const signed = isSigned ? { model: model.name, parts: JSON.parse(JSON.stringify(parts)) } : undefined;
  return {
    turn: { role: "assistant", content: text, uses: uses.length ? uses : undefined, signed },
    cutOff: finishReason === "length" || undefined,
    tokens:
      Math.max(0, Math.round((usage.inputTokens ?? 0) + (usage.outputTokens ?? 0))) || estimateTokens(call, text, uses),
  };
}
