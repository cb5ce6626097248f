/** Typed questions: as they are written, and their answers as they are checked and shown. */
import { z } from "zod";
import type { Question } from "../../protocol/model-calls.ts";
import { type Json, type JsonObject, mapValues } from "../../values/json.ts";
import { check, name, text } from "../../values/shapes.ts";
import { paragraphs, type Reading } from "./asking.ts";

const MAX_QUESTIONS = 16;
const MAX_OPTIONS = 32;

export const probability = z.number().min(0).max(1);
const word = z.union([z.string().min(1), z.number(), z.boolean()]).transform(String);
const isUnique = (words: string[]): boolean => new Set(words).size === words.length;

export const levels = z.array(word).min(2).max(MAX_OPTIONS).refine(isUnique, "a level stands twice");

/** A list, or a map to what each covers. */
export const options = z
  .union([z.array(word), z.record(z.string(), text.nullable())])
  .transform(
    (written): Record<string, string> =>
      Array.isArray(written)
        ? Object.fromEntries(written.map((option) => [option, ""]))
        : mapValues(written, (covers) => covers ?? ""),
  )
  .refine((all) => Object.keys(all).length >= 2, "it needs two options at least");

const question = z
  .strictObject({
    choice: options
      .refine((all) => Object.keys(all).length <= MAX_OPTIONS, `it may have ${MAX_OPTIONS} options at most`)
      .optional(),
    noul: z.string().trim().min(1).optional(),
    score: levels.optional(),
    instructions: text.optional(),
  })
  .refine(
    ({ choice, noul, score }) => [choice, noul, score].filter(Boolean).length === 1,
    "it needs one of choice, noul and score",
  );

const OWN_KEYS = ["model", "escalated", "unsure"];
const questionId = name.refine((id) => !OWN_KEYS.includes(id), {
  error: ({ input }) => `"${input}" is a key of the step's output`,
});

export const questions = z
  .record(questionId, question)
  .refine((all) => Object.keys(all).length > 0, "it needs one question at least")
  .refine((all) => Object.keys(all).length <= MAX_QUESTIONS, `it may have ${MAX_QUESTIONS} questions at most`)
  .transform((all) =>
    mapValues(all, ({ choice, noul, score, instructions }, id): Question => {
      if (choice) return { type: "choice", instructions: instructions ?? id, criteria: choice };
      if (score) return { type: "score", instructions: instructions ?? id, criteria: score };
      return { type: "noul", instructions: [noul, instructions].filter(Boolean).join("\n") };
    }),
  );

export const listed = (criteria: Record<string, string>): string =>
  Object.entries(criteria)
    .map(([option, covers]) => `- ${option}${covers && `: ${covers}`}`)
    .join("\n");

/** For a model that writes. */
function wordingOf(id: string, question: Question): string {
  const asked = `Question "${id}": ${question.instructions}`;
  if (question.type === "choice") return `${asked}\nGive as "choice" one of:\n${listed(question.criteria)}`;
  if (question.type === "noul") return `${asked}\nGive as "noul" the probability, from 0 to 1, that this is true.`;
  const scale = question.criteria.map((level, at) => `${at} is ${level}`).join(", ");
  return `${asked}\nGive as "score" a number on this scale: ${scale}.`;
}

export const CONFIDENCE = 'Give as "confidence" the probability, from 0 to 1, that your answer is right.';

/** What a model that writes is asked for. */
export function shapeOf(question: Question): z.ZodObject {
  if (question.type === "noul") return z.object({ noul: probability });
  if (question.type === "score") return z.object({ score: z.number(), confidence: probability });
  return z.object({ choice: z.enum(Object.keys(question.criteria)), confidence: probability });
}

type Given = {
  choice: string;
  noul: number;
  score: number;
  confidence?: number;
  probabilities?: Record<string, number>;
};
export type Entry = JsonObject & { confidence: number | null };

/** Without the noise of binary fractions, so that 0.85 meets a threshold of 0.7. */
export const rounded = (value: number): number => Number(value.toFixed(6));

function entryOf(question: Question, given: Given, calibrated: boolean): Entry {
  const { choice, noul, confidence = null } = given;
  if (question.type === "noul") return { noul, confidence: rounded(Math.abs(noul - 0.5) * 2), calibrated };
  const spread = (calibrated && given.probabilities) || undefined;
  if (question.type === "choice")
    return {
      choice,
      confidence: confidence ?? spread?.[choice] ?? null,
      ...(spread && { probabilities: spread }),
      calibrated,
    };
  const { criteria } = question;
  const score = Math.min(Math.max(given.score, 0), criteria.length - 1);
  const byLevel =
    spread && Object.fromEntries(Object.entries(spread).map(([at, p]) => [criteria[Number(at)] ?? at, p]));
  return {
    score,
    level: criteria[Math.round(score)] ?? null,
    confidence,
    ...(byLevel && { probabilities: byLevel }),
    calibrated,
  };
}

export function readShape<Shape extends z.ZodType>(shape: Shape, value: Json): Reading<z.output<Shape>> {
  const { value: read, findings } = check(shape, value, "the answer");
  return findings ? { problem: findings.map(({ message }) => message).join("; ") } : { value: read };
}

export function readAnswers(
  all: Record<string, Question>,
  answers: Json,
  calibrated: boolean,
): Reading<Record<string, Entry>> {
  const optional = { confidence: probability.optional(), probabilities: z.record(z.string(), z.number()).optional() };
  const read = readShape(z.object(mapValues(all, (question) => shapeOf(question).extend(optional))), answers);
  if ("problem" in read) return read;
  return { value: mapValues(all, (question, id) => entryOf(question, read.value[id] as Given, calibrated)) };
}

export const wordingsOf = (all: Record<string, Question>): string =>
  paragraphs(...Object.entries(all).map(([id, question]) => wordingOf(id, question)));
