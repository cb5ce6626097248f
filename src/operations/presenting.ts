/** Turns what Restate holds into the API's records. */
import type { Vote } from "../protocol/gates.ts";
import type { Pause } from "../protocol/pauses.ts";
import type { Principal } from "../protocol/principals.ts";
import type { CompensationTally, RunSummary, RunView, StepView } from "../protocol/runs.ts";
import type { Stored } from "../protocol/stored.ts";
import type { Json } from "../values/json.ts";
import type { Deployment } from "./deployment.ts";
import { maySeeCallbacks } from "./permissions.ts";
import {
  type PauseRecord,
  type RunRecord,
  type RunSummaryRecord,
  type StepRecord,
  timeOf,
  type VoteRecord,
} from "./records.ts";

type Holder = Pick<RunView, "id" | "inlineMaxBytes">;

async function presentValue({ store }: Deployment, run: Holder, stored: Stored | undefined): Promise<Json> {
  if (!stored) return null;
  if ("value" in stored) return stored.value;
  if (stored.size > run.inlineMaxBytes) return { $artifact: `${run.id}.${stored.page}`, size: stored.size };
  return JSON.parse((await store.page(run.id, stored.page)) || "null");
}

/** However large it is. */
export const wholeValue = (deployment: Deployment, id: string, stored: Stored | undefined): Promise<Json> =>
  presentValue(deployment, { id, inlineMaxBytes: Number.POSITIVE_INFINITY }, stored);

export const presentStep = async (
  deployment: Deployment,
  run: Holder,
  step: StepView,
  reader?: Principal,
): Promise<StepRecord> => ({
  kind: step.kind,
  status: step.status,
  output: await presentValue(deployment, run, step.output),
  error: step.error ?? null,
  attempt: step.attempt,
  started_at: timeOf(step.startedAt),
  finished_at: timeOf(step.finishedAt),
  waits_for: step.waitsFor,
  due_at: timeOf(step.dueAt) ?? undefined,
  child: step.child,
  tokens: step.tokens,
  kept: step.kept,
  compensation: step.compensation && (await presentStep(deployment, run, step.compensation)),
  url: step.url ?? (reader && maySeeCallbacks(reader) ? step.callbackUrl : undefined),
});

export function presentSummary(run: RunSummary): RunSummaryRecord {
  const { id, workflow, hash, status, error, cause, key, principal, parent, ancestors } = run;
  const times = { created_at: timeOf(run.createdAt), finished_at: timeOf(run.finishedAt) };
  return {
    id,
    workflow,
    hash,
    status,
    error,
    cause,
    key,
    principal,
    parent,
    ancestors,
    retry_of: run.retryOf,
    retried_as: run.retriedAs,
    ...times,
    tokens: run.tokens ?? 0,
    waits_for: run.waitsFor,
  };
}

const presentTally = ({ endsAs, ...counts }: CompensationTally): RunRecord["compensation"] => ({
  ends_as: endsAs,
  ...counts,
});

const presentPause = (pause: Pause): PauseRecord => ({
  cause: pause.cause,
  step: "step" in pause ? pause.step : null,
  by: pause.by,
  reason: pause.reason,
  since: timeOf(pause.at),
  until: timeOf("until" in pause ? pause.until : null),
});

/** Without a `reader`, it shows no callback's URL. */
export async function presentRun(deployment: Deployment, run: RunView, reader?: Principal): Promise<RunRecord> {
  const [inputs, output, steps] = await Promise.all([
    wholeValue(deployment, run.id, run.inputs),
    presentValue(deployment, run, run.output),
    Promise.all(run.steps.map(async (step) => [step.id, await presentStep(deployment, run, step, reader)])),
  ]);
  const compensation = run.compensation && presentTally(run.compensation);
  const holds = { pauses: run.pauses?.map(presentPause), breakpoint: run.breakpoint?.step };
  return { ...presentSummary(run), inputs, output, steps: Object.fromEntries(steps), compensation, ...holds };
}

export const presentVote = (vote: Vote): VoteRecord => ({
  by: vote.by,
  at: timeOf(vote.at),
  decision: vote.type,
  comment: vote.type === "answer" ? null : vote.comment,
  override: vote.type === "answer" && vote.override,
});
