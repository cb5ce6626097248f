import type { Principal } from "../protocol/principals.ts";
import { barToRetrying } from "../protocol/retries.ts";
import type { RunView } from "../protocol/runs.ts";
import { currentSpan } from "../telemetry/current-span.ts";
import type { Deployment } from "./deployment.ts";
import { isOperator, refuseAgent, requireFiring } from "./permissions.ts";
import { presentRun } from "./presenting.ts";
import type { RunRecord } from "./records.ts";
import { Refusal } from "./refusal.ts";
import { awaitEnd, findRun, type Patience } from "./runs.ts";
import { newRunId } from "./starting.ts";
import { findWorkflow } from "./workflows.ts";

export type RetryOptions = { from?: string; latest?: boolean };

/** A user must still be allowed to start the workflow. An operator can retry a run of one that has been removed. */
async function chooseHash(
  deployment: Deployment,
  principal: Principal,
  run: RunView,
  latest: boolean,
): Promise<string> {
  if (!latest && isOperator(principal)) return run.hash;
  // Another process may have just taken the mended definition.
  await deployment.catalog({ fresh: true });
  const { definition } = await findWorkflow(deployment, principal, run.workflow);
  const start = definition.graph.byId.get(run.start);
  if (start) requireFiring(principal, start);
  return latest ? definition.hash : run.hash;
}

/** Gives the new run once it is durable, or with `waitMs`, once it has ended or that time has passed. */
export async function retryRun(
  deployment: Deployment,
  principal: Principal,
  id: string,
  { from, latest = false, ...patience }: RetryOptions & Patience,
): Promise<RunRecord> {
  const ended = await findRun(deployment, principal, id);
  refuseAgent(principal, "retries a run");
  const bar = barToRetrying(ended);
  if (bar) throw new Refusal("conflict", bar);
  const hash = await chooseHash(deployment, principal, ended, latest);
  const { settings } = await deployment.catalog();
  const run = await deployment.restate.call("Run", id, "retry", {
    id: newRunId(),
    hash,
    from,
    by: principal,
    settings,
    parentSpan: currentSpan.getStore(),
  });
  if ("refused" in run) throw new Refusal(run.refused, run.message);
  if ("turnedAway" in run) throw new Refusal("full", run.message);
  return presentRun(deployment, await awaitEnd(deployment, run, patience), principal);
}
