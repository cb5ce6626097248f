/** What the API shows. These shapes are a promise to programs: fields may be added, and never changed. */
import { z } from "zod";
import { PAUSE_CAUSES } from "../protocol/pauses.ts";
import { END_STATUSES, RUN_STATUSES, STEP_STATUSES } from "../protocol/runs.ts";
import { json } from "../values/shapes.ts";

const time = z.iso.datetime();
const output = json.describe("The value, or {$artifact, size} if it is larger than limits.inline_max_bytes");

export const timeOf = <At extends number | null | undefined>(at: At) =>
  (at === null || at === undefined ? null : new Date(at).toISOString()) as At extends number ? string : null;

const attemptRecord = z.object({
  kind: z.string(),
  status: z.enum(STEP_STATUSES),
  output,
  error: z.string().nullable(),
  attempt: z.int(),
  started_at: time.nullable(),
  finished_at: time.nullable(),
  waits_for: z.string().optional().describe("What a suspended step waits for, where its kind does not say"),
  due_at: time.optional().describe("When a suspended step wakes or times out, unless something comes first"),
  tokens: z.int().optional().describe("Of its model calls, in all its attempts and its bodies"),
  child: z.string().optional().describe("The run that a workflow step has started"),
  kept: z.literal(true).optional().describe("A retry took its outcome from an earlier run"),
  url: z.string().optional().describe("A gate's page, or a callback's URL, which no agent is shown"),
});

const stepRecord = attemptRecord
  .extend({ compensation: attemptRecord.optional().describe("How the compensation of a top-level step stands") })
  .meta({ id: "Step" });

export const instanceRecord = stepRecord.extend({ id: z.string() }).meta({ id: "StepInstance" });

export const runSummaryRecord = z
  .object({
    id: z.string(),
    workflow: z.string(),
    hash: z.string(),
    status: z.enum(RUN_STATUSES),
    error: z.string().nullable(),
    cause: z
      .string()
      .nullable()
      .describe("What ended a failed run, if it was a deadline, a limit or an unreachable model"),
    waits_for: z.string().optional().describe("What a pending run is waiting for"),
    key: z.string().nullable(),
    principal: z.string().nullable(),
    parent: z.string().nullable(),
    ancestors: z.array(z.string()).describe("The runs above a child run, from the first down to its parent"),
    retry_of: z.string().optional().describe("The ended run that this one goes on from"),
    retried_as: z.string().optional().describe("The run that goes on from this one"),
    created_at: time,
    finished_at: time.nullable(),
    tokens: z.int(),
  })
  .meta({ id: "RunSummary" });

const compensationRecord = z
  .object({ ends_as: z.enum(END_STATUSES), left: z.int(), done: z.int(), failed: z.int() })
  .describe("Once the run has begun to undo its steps: the status that it takes afterwards, and how far it has come");

const pauseRecord = z
  .object({
    cause: z.enum(PAUSE_CAUSES),
    step: z.string().nullable().describe("The pause step, or the step that a breakpoint holds back"),
    by: z.string().nullable(),
    reason: z.string().nullable(),
    since: time,
    until: time.nullable().describe("When the duration of a pause step ends"),
  })
  .meta({ id: "Pause" });

export const deploymentRecord = z
  .object({
    status: z.enum(["running", "paused"]),
    by: z.string().nullable(),
    reason: z.string().nullable(),
    since: time.nullable(),
  })
  .meta({ id: "Deployment" });

export const runRecord = runSummaryRecord
  .extend({
    inputs: json,
    output,
    steps: z.record(z.string(), stepRecord),
    compensation: compensationRecord.optional(),
    pauses: z.array(pauseRecord).optional().describe("What holds the run still, if anything does"),
    breakpoint: z.string().optional().describe("The step that the run will pause before"),
  })
  .meta({ id: "Run" });

const voteRecord = z
  .object({
    by: z.string(),
    at: time,
    decision: z.enum(["approve", "deny", "answer"]),
    comment: z.string().nullable(),
    override: z.boolean(),
  })
  .meta({ id: "Vote" });

export const gateRecord = z
  .object({
    id: z.string(),
    run: z.string(),
    workflow: z.string(),
    step: z.string(),
    kind: z.enum(["approval", "human"]),
    question: z.string(),
    details: json,
    schema: json,
    deadline: time.nullable(),
    opened_at: time,
    required: z.int(),
    votes: z.array(voteRecord),
    may_answer: z.boolean(),
    outcome: z.enum(["decided", "timeout", "withdrawn"]).optional().describe("How it closed, if it has"),
  })
  .meta({ id: "Approval" });

export const answerRecord = z.object({
  id: z.string(),
  run: z.string(),
  decided: z.boolean(),
  votes: z.array(voteRecord),
});

export const workflowRecord = z
  .object({
    name: z.string(),
    hash: z.string(),
    armed: z.boolean(),
    description: z.string().nullable(),
    source: z.enum(["configuration", "runtime"]),
    starts: z.array(z.object({ id: z.string(), kind: z.string() })),
    input_schema: json,
    output_schema: json,
  })
  .meta({ id: "Workflow" });

const nextAt = time.nullable().describe("When a schedule or a loop fires next, if that is known");

export const workflowDetail = workflowRecord
  .extend({
    starts: z.array(
      workflowRecord.shape.starts.element.extend({
        url: z.string().optional().describe("Where a webhook start takes its requests"),
        next_at: nextAt,
      }),
    ),
    definition: json,
  })
  .meta({ id: "WorkflowDetail" });

export const diagnosticRecord = z
  .object({
    severity: z.enum(["error", "warning"]),
    file: z.string(),
    line: z.int(),
    column: z.int(),
    message: z.string(),
    step: z.string().optional().describe("The step that it is about, such as `each.get` or `par{fast}.get`"),
    path: z
      .array(z.union([z.string(), z.int()]))
      .optional()
      .describe("The keys that lead to it, unless the text cannot be read"),
  })
  .meta({ id: "Diagnostic" });

export type StepRecord = z.output<typeof stepRecord>;
export type InstanceRecord = z.output<typeof instanceRecord>;
export type RunSummaryRecord = z.output<typeof runSummaryRecord>;
export type RunRecord = z.output<typeof runRecord>;
export type PauseRecord = z.output<typeof pauseRecord>;
export type DeploymentRecord = z.output<typeof deploymentRecord>;
export type VoteRecord = z.output<typeof voteRecord>;
export type GateRecord = z.output<typeof gateRecord>;
export type AnswerRecord = z.output<typeof answerRecord>;
export type WorkflowRecord = z.output<typeof workflowRecord>;
export type WorkflowDetail = z.output<typeof workflowDetail>;
