/** The model steps that decide. Each works on a model that writes and on a decision model. */
import { z } from "zod";
import type { Question } from "../../protocol/model-calls.ts";
import { type Json, type JsonObject, mapValues } from "../../values/json.ts";
import { json, text } from "../../values/shapes.ts";
import { type Action, type Answer, defineKind } from "../kind.ts";
import { type ModelLiterals, paragraphs, type Reading } from "./asking.ts";
import {
  deciding,
  decidingFields,
  decidingKind,
  leastConfidence,
  type Memo,
  type Readers,
  type Verdict,
} from "./confidence.ts";
import {
  CONFIDENCE,
  type Entry,
  levels,
  listed,
  options,
  probability,
  questions,
  readAnswers,
  readShape,
  rounded,
  shapeOf,
  wordingsOf,
} from "./questions.ts";

const preset = { input: json, prompt: text.optional(), ...decidingFields };
type Preset = z.output<z.ZodObject<typeof preset>> & ModelLiterals;

/** A model that leaves its confidence out has still answered, and is unsure under any threshold. */
function rated(read: Reading<Record<string, unknown>>): Reading<Verdict> {
  if ("problem" in read) return read;
  const confidence = (read.value.confidence ?? null) as number | null;
  return { value: { output: { ...read.value, confidence } as JsonObject, confidence } };
}

/** `classify` and `route` differ only in their words. `key` names the answer, and the question too. */
function choosing(key: string, task: string) {
  const shapeFor = (criteria: object) =>
    z.object({ [key]: z.enum(Object.keys(criteria)), confidence: probability, reason: z.string() });
  const readers: Readers = {
    written(value, _answer, { [key]: question }) {
      const shape = shapeFor(question?.type === "choice" ? question.criteria : {});
      return rated(readShape(shape.extend({ confidence: probability.nullish(), reason: text.default("") }), value));
    },
    typed({ [key]: entry }) {
      const { choice = null, ...rest } = entry as Entry;
      return { [key]: choice, ...rest };
    },
  };
  const begin = (criteria: Record<string, string>, fields: Preset): Action<Memo> => {
    const { input: state, prompt, output_schema } = fields;
    const whole = paragraphs(`${task}\n${listed(criteria)}`, prompt, !output_schema && CONFIDENCE);
    const question: Question = { type: "choice", instructions: prompt ?? task, criteria };
    return deciding({ state, task: whole, shape: shapeFor(criteria), questions: { [key]: question } }, fields);
  };
  return { common: decidingKind(readers), begin };
}

const classifying = choosing("class", "Say which of these classes the input belongs to.");

export const classify = defineKind({
  name: "classify",
  summary: "Has a model put an input in one of several classes",
  output: ["class", "confidence", "reason", "probabilities", "calibrated", "escalated", "unsure"],
  ...classifying.common,
  fields: { ...preset, classes: options },
  begin: (fields) => classifying.begin(fields.classes, fields),
});

const routing = choosing("choice", "Say which of these choices suits the input best.");

export const route = defineKind({
  name: "route",
  summary: "Has a model pick one of several choices for an input",
  output: ["choice", "confidence", "reason", "probabilities", "calibrated", "escalated", "unsure"],
  ...routing.common,
  fields: { ...preset, choices: options },
  begin: (fields) => routing.begin(fields.choices, fields),
});

const BEST_SCORE = 10;
const score = z.number().min(0).max(BEST_SCORE);

const judgement = (levels: string[] | undefined) =>
  z.object({
    verdict: z.enum(["pass", "fail"]),
    score,
    confidence: probability,
    reasons: z.array(z.string()),
    ...(levels && { level: z.enum(levels) }),
  });

const levelsIn = ({ level }: Record<string, Question>): string[] | undefined =>
  level?.type === "score" ? level.criteria : undefined;

export const judge = defineKind({
  name: "judge",
  summary: "Has a model judge an input against a rubric",
  output: ["verdict", "score", "confidence", "reasons", "level", "calibrated", "escalated", "unsure"],
  ...decidingKind({
    written(value, _answer, asked) {
      const reasons = z.union([z.array(text), z.string().transform((reason) => [reason])]).default([]);
      return rated(readShape(judgement(levelsIn(asked)).extend({ confidence: probability.nullish(), reasons }), value));
    },
    typed(entries, { calibrated }, asked) {
      const { verdict, level } = entries;
      const passing = Number(verdict?.noul);
      const share = level ? Number(level.score) / ((levelsIn(asked) ?? []).length - 1) : passing;
      return {
        verdict: passing >= 0.5 ? "pass" : "fail",
        score: rounded(share * BEST_SCORE),
        confidence: leastConfidence(entries),
        ...(level && { level: level.level as Json }),
        calibrated,
      };
    },
  }),
  fields: { ...preset, rubric: text, levels: levels.optional() },
  begin(fields) {
    const { input: state, rubric, levels, prompt, output_schema } = fields;
    const standard = paragraphs(rubric, prompt);
    const task = paragraphs(
      `Judge the input against this rubric:\n${standard}`,
      levels && `Give as "level" one of these, which stand lowest first: ${levels.join(", ")}.`,
      !output_schema && `Give as "score" a number from 0 to ${BEST_SCORE}. ${CONFIDENCE}`,
    );
    const asked: Record<string, Question> = {
      verdict: { type: "noul", instructions: `It meets this rubric:\n${standard}` },
      ...(levels && {
        level: { type: "score", instructions: `How well it meets this rubric:\n${standard}`, criteria: levels },
      }),
    };
    return deciding({ state, task, shape: judgement(levels), questions: asked }, fields);
  },
});

const decision = (entries: Record<string, Entry>, { model }: Answer): JsonObject => ({
  ...entries,
  model,
  escalated: false,
});

export const decide = defineKind({
  name: "decide",
  summary: "Asks a model several typed questions about one state",
  output: "each question's answer by its name, with `model` and `escalated`",
  ...decidingKind({
    written(value, answer, asked) {
      const read = readAnswers(asked, value, false);
      return "problem" in read
        ? read
        : { value: { output: decision(read.value, answer), confidence: leastConfidence(read.value) } };
    },
    typed: decision,
  }),
  fields: { state: json, questions, ...decidingFields },
  begin(fields) {
    const { state, questions } = fields;
    const task = paragraphs("Answer each question about the input.", wordingsOf(questions), CONFIDENCE);
    return deciding({ state, task, shape: z.object(mapValues(questions, shapeOf)), questions }, fields);
  },
});
