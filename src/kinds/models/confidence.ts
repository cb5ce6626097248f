/** How a deciding step asks, and what it does with an answer that is unsure. */
import { z } from "zod";
import type { Question } from "../../protocol/model-calls.ts";
import { isObject, type Json, type JsonObject, valueAt } from "../../values/json.ts";
import type { Finding } from "../../values/shapes.ts";
import { type Action, type Answer, done, fail, type Limits } from "../kind.ts";
import {
  askingForJson,
  checkModel,
  correcting,
  type ModelLiterals,
  model,
  modelLiterals,
  modelOf,
  ONLY_DATA,
  opening,
  paragraphs,
  type Reading,
  readJson,
  sourceOf,
  warnOfModel,
} from "./asking.ts";
import { type Entry, probability, readAnswers } from "./questions.ts";

export const decidingFields = { model, confidence: probability.optional() };
const literals = { ...modelLiterals, on_unsure: z.enum(["escalate", "fail", "continue"]).optional() };

/** The loader sets `guards` on the step that it makes of a decision guard. */
type Literals = z.output<z.ZodObject<typeof literals>> & { guards?: true };
export type Memo = { corrections: number; confidence?: number; escalated?: true };
type Questions = Record<string, Question>;

/** An output, and how sure the least sure part of it is. Null if the model did not say. */
export type Verdict = { output: JsonObject; confidence: number | null };

/** One kind's reading of the two forms that an answer may take. */
export interface Readers {
  /** From a model that writes. */
  written(value: Json, answer: Answer, questions: Questions): Reading<Verdict>;
  /** From a decision model. */
  typed(entries: Record<string, Entry>, answer: Answer, questions: Questions): JsonObject;
}

export const leastConfidence = (entries: Record<string, Entry>): number | null =>
  Object.values(entries).reduce<number | null>(
    (least, { confidence }) => (least === null || confidence === null ? null : Math.min(least, confidence)),
    1,
  );

/** `task` and `shape` are for a model that writes, and `questions` for a decision model. */
export function deciding(
  decision: { state: Json; task: string; shape: z.ZodObject; questions: Questions },
  fields: ModelLiterals & { model?: string; confidence?: number },
): Action<Memo> {
  const { state, task, shape, questions } = decision;
  const { model, confidence, output_schema } = fields;
  const { $schema: _, ...own } = z.toJSONSchema(shape);
  const schema = output_schema ? sourceOf(output_schema) : (own as JsonObject);
  const system = paragraphs(task, ONLY_DATA, askingForJson(schema));
  const messages = [{ role: "user", content: state } as const];
  return opening({ role: "decide", model, system, messages, schema, questions }, fields, {
    corrections: 0,
    confidence,
  });
}

function verdictOf(answer: Answer, readers: Readers, { output_schema }: Literals): Reading<Verdict | { other: Json }> {
  const { answers, calibrated, call } = answer;
  const { questions = {} } = call;
  if (answers !== undefined) {
    const read = readAnswers(questions, answers, calibrated);
    if ("problem" in read) return read;
    return { value: { output: readers.typed(read.value, answer, questions), confidence: leastConfidence(read.value) } };
  }
  const read = readJson(answer, output_schema);
  if ("problem" in read) return read;
  const { value } = read;
  if (!output_schema) return readers.written(value, answer, questions);
  const isRated = isObject(value) && typeof value.confidence === "number";
  return { value: isRated ? { output: value, confidence: value.confidence as number } : { other: value } };
}

function weighing(
  answer: Answer,
  { output, confidence }: Verdict,
  memo: Memo,
  { on_unsure, guards }: Literals,
): Action<Memo> {
  const least = memo.confidence ?? answer.confidence ?? 0;
  const isSure = (confidence ?? 0) >= least;
  if (memo.escalated) return done({ ...output, escalated: true, ...(guards && !isSure && { unsure: true }) });
  if (isSure) return done(output);
  if (answer.escalate && (on_unsure ?? "escalate") === "escalate")
    return { type: "consult", model: answer.escalate, memo: { corrections: 0, confidence: least, escalated: true } };
  if (guards || on_unsure === "continue") return done({ ...output, unsure: true });
  const said = confidence === null ? "gave no confidence" : `has a confidence of ${confidence}`;
  const stuck = on_unsure === "escalate" ? ", and it names no model to escalate to" : "";
  return { ...fail(`the model "${answer.model}" is unsure: it ${said}, where ${least} is needed${stuck}`), output };
}

function checkUnsure(written: JsonObject, limits: Limits): Finding[] {
  const findings: Finding[] = [];
  const found = modelOf(written, "decide", limits);
  if (written.on_unsure === "escalate" && typeof found === "object" && !found.escalate)
    findings.push({
      path: ["on_unsure"],
      message: `on_unsure: escalate, but its model (${found.name}) names no \`escalate\` model`,
    });
  const hasOwnShape = "output_schema" in written && !(typeof found === "object" && found.kind === "decision");
  const isRequired = [valueAt(written, ["output_schema", "required"])].flat().includes("confidence");
  if ("confidence" in written && hasOwnShape && !isRequired)
    findings.push({ path: ["confidence"], message: 'confidence needs an output_schema that requires a "confidence"' });
  return findings;
}

function warnOfUnsure(written: JsonObject, { intelligence }: Limits): Finding[] {
  const hasThreshold = "confidence" in written || !intelligence || intelligence.roles.decide?.confidence !== undefined;
  return "on_unsure" in written && !hasThreshold
    ? [{ path: ["on_unsure"], message: "on_unsure has no effect without a confidence, here or on the role decide" }]
    : [];
}

export const decidingKind = (readers: Readers) =>
  ({
    group: "call",
    literals,
    check: (written: JsonObject, limits: Limits) => [
      ...checkModel(written, "decide", limits),
      ...checkUnsure(written, limits),
    ],
    warn: (written: JsonObject, limits: Limits) => [...warnOfModel(written, limits), ...warnOfUnsure(written, limits)],
    onAnswer(answer: Answer, memo: Memo, _context: unknown, literals: Literals): Action<Memo> {
      const read = verdictOf(answer, readers, literals);
      // A decision model reads no corrections.
      if ("problem" in read)
        return correcting(answer, read.problem, memo, answer.answers === undefined ? undefined : 0);
      return "other" in read.value ? done(read.value.other) : weighing(answer, read.value, memo, literals);
    },
  }) as const;
