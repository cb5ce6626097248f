/** A `*.test.yaml` file. */
import { z } from "zod";
import { DRAFT, toJsonSchema } from "../language/published-schema.ts";
import { RUN_STATUSES, STEP_STATUSES } from "../protocol/runs.ts";
import { signalName } from "../protocol/signals.ts";
import { correlation, subject } from "../protocol/streams.ts";
import { duration } from "../values/duration.ts";
import type { JsonObject } from "../values/json.ts";
import { check, json, labels, name, oneOrMany, text, unknownField } from "../values/shapes.ts";

const attempt = z
  .strictObject({ output: json.optional(), error: text.optional(), takes: duration.default(0) })
  .refine(({ output, error }) => output === undefined || error === undefined, "output and error exclude each other");

const mocks = z
  .record(
    z.string(),
    oneOrMany(attempt).refine((attempts) => attempts.length > 0, "it needs one entry at least"),
  )
  .nullish();

const after = duration.default(0);
const by = z.string().min(1).optional();
const comment = text.nullable().default(null);

/** By the key that says what the event is. */
const EVENTS = {
  approve: z.strictObject({ approve: z.string(), by, comment, after }),
  deny: z.strictObject({ deny: z.string(), by, comment, after }),
  answer: z.strictObject({ answer: z.string(), value: json, by, after }),
  signal: z.strictObject({ signal: signalName, payload: json.default(null), workflow: name.optional(), after }),
  callback: z.strictObject({ callback: z.string(), body: json.default({}), headers: labels.default({}), after }),
  emit: z.strictObject({
    emit: name,
    subject,
    data: json.default(null),
    correlation: correlation.default(null),
    after,
  }),
  resume: z.strictObject({ resume: z.string(), after }),
  cancel: z.strictObject({ cancel: z.union([z.literal(true), z.string()]), after }),
};
const VERBS = Object.keys(EVENTS) as (keyof typeof EVENTS)[];

const stepExpectation = z.strictObject({
  status: z.enum(STEP_STATUSES).optional(),
  output: json.optional(),
  error: text.nullish(),
  attempt: z.int().min(0).optional(),
  fields: z.record(z.string(), json).optional(),
  times: z.int().min(0).optional(),
});

const expectation = z.strictObject({
  status: z.enum(RUN_STATUSES).optional(),
  output: json.optional(),
  error: text.nullish(),
  steps: z.record(z.string(), z.union([z.enum(STEP_STATUSES), stepExpectation])).default({}),
  memory: z.record(z.string(), json).default({}),
  elapsed: duration.optional(),
  rejected: text.optional(),
});

const eventList = z.array(z.record(z.string(), json));

const testWith = <Events extends z.ZodType>(events: Events) =>
  z.strictObject({
    name: text,
    start: z.string().optional(),
    inputs: json.optional(),
    payload: json.optional(),
    principal: by,
    now: z.iso
      .datetime({ offset: true, error: "write a time with its offset, such as 2030-01-01T09:00:00Z" })
      .default("2030-01-01T00:00:00Z"),
    memory: z.record(z.string(), json).default({}),
    mock: mocks,
    events: events.nullish(),
    expect: expectation.prefault({}),
  });

const fileWith = <Events extends z.ZodType>(events: Events) =>
  z.strictObject({
    workflow: z.string().min(1),
    config: z.string().min(1).optional(),
    mock: mocks,
    tests: z.array(testWith(events)).min(1),
  });

/** Its events are left to `checkEvent`: in a union of them all, none would explain a fault. */
export const testFile = fileWith(eventList);

export type TestFile = z.output<typeof testFile>;
export type WrittenTest = TestFile["tests"][number];
export type Attempt = z.output<typeof attempt>;
export type ScriptedEvent = z.output<(typeof EVENTS)[keyof typeof EVENTS]>;
export type StepExpectation = z.output<typeof stepExpectation>;

export function checkEvent(written: JsonObject): ReturnType<typeof check<z.ZodType<ScriptedEvent>>> {
  const verb = VERBS.find((verb) => verb in written);
  if (verb) return check(EVENTS[verb], written, `the event "${verb}"`);
  const stray = Object.keys(written).find((key) => key !== "after");
  const bare = { path: [], message: `an event needs one of ${VERBS.join(", ")}` };
  return { findings: [stray === undefined ? bare : unknownField([stray], "an event", VERBS)] };
}

export const testJsonSchema = (): JsonObject => ({
  $schema: DRAFT,
  title: "Stepwell workflow tests",
  ...toJsonSchema(fileWith(z.array(z.union(Object.values(EVENTS))))),
});
