/** The model steps that have no tools and write JSON. */
import { z } from "zod";
import { condition } from "../../expressions/fields.ts";
import { PathExpression } from "../../expressions/path.ts";
import { asText, isObject, type Json } from "../../values/json.ts";
import { jsonSchema } from "../../values/json-schema.ts";
import { MAX_RETRIES } from "../../values/limits.ts";
import { json, oneOrMany, text } from "../../values/shapes.ts";
import { messageOf } from "../../values/text.ts";
import { type Action, type Answer, defineKind, done } from "../kind.ts";
import {
  askingForJson,
  correcting,
  DEFAULT_RETRIES,
  effort,
  type ModelLiterals,
  model,
  modelKind,
  modelLiterals,
  ONLY_DATA,
  opening,
  paragraphs,
  readJson,
  sourceOf,
} from "./asking.ts";

type Memo = { corrections: number };
const FIRST: Memo = { corrections: 0 };

const path = z.string().transform((written, context) => {
  try {
    return new PathExpression(written.replace(/^\s*\{\{(.*)\}\}\s*$/s, "$1").trim());
  } catch (error) {
    context.addIssue(messageOf(error));
    return z.NEVER;
  }
});

export const think = defineKind({
  name: "think",
  summary: "Asks a model, which has no tools, for a JSON answer",
  output: "the model's JSON",
  ...modelKind("think"),
  fields: { prompt: text, system: text.optional(), model, effort },
  literals: {
    ...modelLiterals,
    reads: oneOrMany(path).default([]),
    check: condition.optional(),
    retries: z.int().min(0).max(MAX_RETRIES).default(DEFAULT_RETRIES),
  },
  localNames: () => ["result"],
  async begin({ prompt, system, model, effort, reads, ...literals }, { evaluate }): Promise<Action<Memo>> {
    const read: string[] = [];
    for (const each of reads) read.push(`${each.source}:\n${asText(await evaluate(each))}`);
    const schema = sourceOf(literals.output_schema);
    const messages = [{ role: "user", content: paragraphs(...read, prompt) } as const];
    const call = { model, effort, system: paragraphs(system, askingForJson(schema)), messages, schema };
    return opening({ role: "think", ...call }, literals, FIRST);
  },
  async onAnswer(answer, memo: Memo, { holds }, { output_schema, check, retries }) {
    const read = readJson(answer, output_schema);
    if ("problem" in read) return correcting(answer, read.problem, memo, retries);
    // An answer of the wrong shape makes the check throw, and another answer may not.
    const verdict = !check || (await holds(check, { result: read.value }).catch(messageOf));
    if (verdict === true) return done(read.value);
    return correcting(answer, `it fails the check ${check?.source}${verdict ? ` (${verdict})` : ""}`, memo, retries);
  },
});

function concluding(answer: Answer, memo: Memo, { output_schema }: ModelLiterals): Action<Memo> {
  const read = readJson(answer, output_schema);
  return "value" in read ? done(read.value) : correcting(answer, read.problem, memo);
}

function reading(task: string, fields: { input: Json; prompt?: string; model?: string } & ModelLiterals): Action<Memo> {
  const { input, prompt, model, output_schema } = fields;
  const schema = sourceOf(output_schema);
  const system = paragraphs(task, prompt, ONLY_DATA, output_schema && askingForJson(schema));
  return opening({ role: "turn", model, system, messages: [{ role: "user", content: input }], schema }, fields, FIRST);
}

export const extract = defineKind({
  name: "extract",
  summary: "Has a model, which has no tools, take structured data out of text",
  output: "what `output_schema` describes",
  ...modelKind("turn"),
  fields: { input: json, prompt: text.optional(), model },
  literals: { ...modelLiterals, output_schema: jsonSchema },
  begin: (fields) => reading("Extract the data that the schema describes from the input. Invent nothing.", fields),
  onAnswer: (answer, memo: Memo, _context, literals) => concluding(answer, memo, literals),
});

export const summarize = defineKind({
  name: "summarize",
  summary: "Has a model shorten a text",
  output: ["summary"],
  ...modelKind("turn"),
  fields: { input: json, length: text.default("a short paragraph"), prompt: text.optional(), model },
  literals: modelLiterals,
  begin(fields) {
    const task = `Summarize the input. Length: ${fields.length}. Give names, numbers and identifiers exactly as they stand.`;
    return reading(fields.output_schema ? task : `${task} Answer with the summary alone.`, fields);
  },
  onAnswer(answer, memo: Memo, _context, literals) {
    if (literals.output_schema) return concluding(answer, memo, literals);
    const { content } = answer.turn;
    if (answer.cutOff || !content.trim())
      return correcting(answer, `it is ${answer.cutOff ? "cut off" : "empty"}`, memo, 0);
    // Some models answer in JSON unasked.
    const read = readJson(answer);
    const summary = "value" in read && isObject(read.value) && read.value.summary;
    return done({ summary: typeof summary === "string" ? summary : content.trim() });
  },
});
