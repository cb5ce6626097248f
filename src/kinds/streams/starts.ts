/** The starts that read a stream. Their behaviour is in `keepers/streams`. */
import { z } from "zod";
import { condition } from "../../expressions/fields.ts";
import { subjectPattern } from "../../protocol/streams.ts";
import { positiveDuration, rate } from "../../values/duration.ts";
import { name } from "../../values/shapes.ts";
import { atMostOneOf, elementKey } from "../fields.ts";
import { defineStart } from "../starts/start.ts";
import { checkDeclared } from "./declared.ts";

/** With the largest events, a complete set still fits one message. */
const MAX_SUBJECTS = 16;

const consuming = z.object({
  stream: name,
  subject: subjectPattern.default("*"),
  filter: condition.optional(),
  from: z.enum(["new", "earliest"]).default("new"),
  rate: rate.optional(),
  batch: z.strictObject({ size: z.int().min(2).max(1000), window: positiveDuration.optional() }).optional(),
});
export type Consuming = z.output<typeof consuming>;

const correlating = z.object({
  stream: name,
  on: z
    .array(subjectPattern)
    .min(2)
    .max(MAX_SUBJECTS)
    .refine((subjects) => new Set(subjects).size === subjects.length, "it names a subject twice"),
  window: positiveDuration,
  by: elementKey.optional(),
  on_incomplete: z.enum(["discard", "fire_partial"]).default("discard"),
  filter: condition.optional(),
  max_pending: z.int().min(1).max(100_000).default(1000),
});
export type Correlating = z.output<typeof correlating>;

export const streamStart = defineStart({
  name: "stream",
  summary: "Starts a run for each event on a stream, or for each batch of them",
  output: ["id", "seq", "stream", "subject", "data", "correlation", "ts", "events", "count", "full"],
  literals: consuming.shape,
  localNames: () => ["event"],
  check: (written, limits) => [...checkDeclared(written, limits), ...atMostOneOf(written, "batch", "rate")],
  keeper: ({ stream }, own) => ({ service: "StreamReader", key: `${own}/stream/${stream}` }),
});

export const correlate = defineStart({
  name: "correlate",
  summary: "Starts a run once a stream has an event of each subject with the same correlation",
  output: ["events", "correlation", "complete", "missing"],
  literals: correlating.shape,
  localNames: () => ["event"],
  check: checkDeclared,
  keeper: ({ stream }, own) => ({ service: "StreamReader", key: `${own}/correlate/${stream}` }),
});
