/** The endpoints `mock:final` and `mock:file:`, which answer from a script and reach no network. */
import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { z } from "zod";
import type { Endpoint, Model } from "../../protocol/intelligence.ts";
import { type Completion, estimateTokens, type ModelCall } from "../../protocol/model-calls.ts";
import { asText, type Json, parseJson } from "../../values/json.ts";
import { check, json, text } from "../../values/shapes.ts";
import { messageOf } from "../../values/text.ts";
import { decodeUtf8 } from "../../values/utf8.ts";
import { FinalError } from "../failures.ts";
import { answering, decisionOf } from "./decisions.ts";

const count = z.int().min(0).default(0);
const turn = z.strictObject({
  content: text.default(""),
  tool_calls: z
    .array(z.strictObject({ id: z.string().optional(), name: z.string(), arguments: json.default({}) }))
    .optional(),
  usage: z.strictObject({ prompt_tokens: count, completion_tokens: count }).optional(),
});
const playbook = z.strictObject({
  turns: z.array(turn).default([]),
  match: z.array(turn.extend({ when_contains: z.string() })).default([]),
  decisions: z.array(z.strictObject({ when_contains: z.string().default(""), answers: json })).default([]),
});
type Playbook = z.output<typeof playbook>;

const FINAL: Playbook = { turns: [{ content: "mock-llm done" }], match: [], decisions: [] };

async function readPlaybook(path: string, directory: string): Promise<Playbook> {
  try {
    const { value, findings } = check(playbook, parseJson(decodeUtf8(await readFile(resolve(directory, path)))), "it");
    if (findings) throw new Error(findings.map(({ message }) => message).join("; "));
    return value;
  } catch (error) {
    throw new FinalError(`the playbook ${path} cannot be used: ${messageOf(error)}`);
  }
}

/** As written, and as it would stand in JSON. */
const contains = (asked: unknown, part: string): boolean =>
  [part, JSON.stringify(part).slice(1, -1)].some((form) => JSON.stringify(asked).includes(form));

export async function playMock(
  call: ModelCall,
  { kind }: Model,
  endpoint: Extract<Endpoint, { mock: string }>,
  directory: string,
): Promise<Completion> {
  const { turns, match, decisions } = endpoint.mock === "file" ? await readPlaybook(endpoint.path, directory) : FINAL;
  const decision = call.questions && decisionOf(call);
  const rule = decision && decisions.find(({ when_contains }) => contains(decision, when_contains));
  if (rule) return answering(rule.answers, estimateTokens(decision, rule.answers));
  if (kind === "decision") throw new FinalError("the mock has no entry of decisions for this state");

  const asked = [call.system, ...call.messages.map(({ content }) => asText(content))];
  const taken = call.messages.filter(({ role }) => role === "assistant").length;
  const played = match.find(({ when_contains }) => contains(asked, when_contains)) ?? turns[taken] ?? turns.at(-1);
  if (!played) throw new FinalError("the mock has no turn for this call");
  const { content, tool_calls, usage } = played;
  const uses = tool_calls?.map(({ id, name, arguments: args }, at) => ({
    id: id ?? `call_${taken}_${at}`,
    name,
    args,
  }));
  const tokens = usage ? usage.prompt_tokens + usage.completion_tokens : estimateTokens(asked, played as Json);
  return { turn: { role: "assistant", content, uses }, tokens };
}
