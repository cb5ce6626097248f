/** Starts and reads builds. A build's id is its run's, so it is cancelled and followed as any run is. */
import { ATTEMPT_NUMBERS, buildWorkflow } from "../../language/build.ts";
import { Source } from "../../language/source.ts";
import { BUILD } from "../../protocol/builds.ts";
import { findModel, misfitOf } from "../../protocol/intelligence.ts";
import { keyOfParts } from "../../protocol/keys.ts";
import type { Principal } from "../../protocol/principals.ts";
import { isRunId } from "../../protocol/reach.ts";
import { hasEnded, type RunView } from "../../protocol/runs.ts";
import type { Stored } from "../../protocol/stored.ts";
import { shorten } from "../../values/text.ts";
import type { Paging } from "../cursors.ts";
import type { Deployment } from "../deployment.ts";
import { getPalette } from "../palette.ts";
import { requireOperator } from "../permissions.ts";
import { presentSummary, wholeValue } from "../presenting.ts";
import { Refusal } from "../refusal.ts";
import { awaitEnd, listRuns, type Patience } from "../runs.ts";
import { newRunId } from "../starting.ts";
import type { Verdict } from "./drafts.ts";
import { guideFor } from "./guide.ts";
import type { AttemptRecord, BuildRecord, BuildSummaryRecord } from "./records.ts";

/** Why no build can start, if none can. */
function barToBuilding({ policy: { intelligence } }: Deployment): string | null {
  const model = intelligence ? findModel(intelligence, "turn") : "the configuration names no model";
  return (typeof model === "string" ? model : misfitOf(model, { decides: false })) ?? null;
}

const whole = async <Value>(deployment: Deployment, { id }: RunView, stored: Stored | undefined) =>
  (await wholeValue(deployment, id, stored)) as Value | null;

async function attemptsOf(deployment: Deployment, run: RunView): Promise<AttemptRecord[]> {
  const steps = new Map(run.steps.map((step) => [step.id, step]));
  const begun = ATTEMPT_NUMBERS.filter((number) => steps.get(`draft_${number}`)?.attempt);
  const attempts = begun.map(async (number): Promise<AttemptRecord> => {
    const verdict = await whole<Verdict>(deployment, run, steps.get(`check_${number}`)?.output);
    const { text = null, errors = [], warnings = [] } = verdict ?? {};
    const unchecked = hasEnded(run.status) ? "stopped" : "drafting";
    const status = verdict ? (verdict.valid ? "valid" : "invalid") : unchecked;
    return { number, status, text, errors, warnings, tokens: steps.get(`draft_${number}`)?.tokens ?? 0 };
  });
  return Promise.all(attempts);
}

async function presentBuild(deployment: Deployment, run: RunView): Promise<BuildRecord> {
  const { id, status, error: failure, principal, created_at, finished_at, tokens } = presentSummary(run);
  // Whoever asked for a build knows nothing of its steps.
  const error = failure?.replace(/^step "\w+" failed: /, "") ?? null;
  const { description = "" } = (await whole<{ description: string }>(deployment, run, run.inputs)) ?? {};
  const attempts = await attemptsOf(deployment, run);
  const text = status === "completed" ? (attempts.at(-1)?.text ?? null) : null;
  const definition = text && new Source("draft", text).value;
  return { id, description, status, error, principal, created_at, finished_at, tokens, attempts, text, definition };
}

export type BuildOrder = Patience & { description: string; idempotencyKey?: string };

export async function startBuild(
  deployment: Deployment,
  principal: Principal,
  { description, idempotencyKey, ...patience }: BuildOrder,
): Promise<BuildRecord> {
  requireOperator(principal, "generate a workflow");
  const bar = barToBuilding(deployment);
  if (bar) throw new Refusal("conflict", `a build needs a model: ${bar}`);
  const definition = buildWorkflow();
  const [palette, { settings }] = await Promise.all([
    getPalette(deployment, principal),
    deployment.catalog(),
    deployment.store.putDefinition(definition),
  ]);
  const id = idempotencyKey === undefined ? newRunId() : keyOfParts(principal.id, BUILD, idempotencyKey);
  const run = await deployment.restate.call("Run", id, "start", {
    ...{ id, principal: principal.id, actor: principal, hash: definition.hash, key: null, settings },
    start: "start",
    payload: { requested_by: principal.id },
    inputs: { description, guide: guideFor(palette, deployment.policy) },
  });
  if ("turnedAway" in run) throw new Refusal("full", run.message);
  return presentBuild(deployment, await awaitEnd(deployment, run, patience));
}

export async function getBuild(
  deployment: Deployment,
  principal: Principal,
  id: string,
  patience: Patience = {},
): Promise<BuildRecord> {
  requireOperator(principal, "see builds");
  const run = isRunId(id) ? await deployment.restate.call("Run", id, "view", null) : null;
  if (run?.workflow !== BUILD) throw new Refusal("missing", `there is no build "${shorten(id, 70)}"`);
  return presentBuild(deployment, await awaitEnd(deployment, run, patience));
}

export async function listBuilds(
  deployment: Deployment,
  principal: Principal,
  paging: Paging,
): Promise<{ builds: BuildSummaryRecord[]; next: string | null; unavailable: string | null }> {
  requireOperator(principal, "see builds");
  const { runs, next } = await listRuns(deployment, principal, { ...paging, workflow: BUILD });
  const builds = runs.map(async ({ id }): Promise<BuildSummaryRecord[]> => {
    const run = await deployment.restate.call("Run", id, "view", null);
    if (!run) return [];
    const { text: _, definition: __, attempts, ...summary } = await presentBuild(deployment, run);
    return [{ ...summary, attempts: attempts.map(({ number, status }) => ({ number, status })) }];
  });
  return { builds: (await Promise.all(builds)).flat(), next, unavailable: barToBuilding(deployment) };
}
