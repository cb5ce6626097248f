import type { Gate, Vote } from "../protocol/gates.ts";
import type { Principal } from "../protocol/principals.ts";
import { isRunId, noSuchRun } from "../protocol/reach.ts";
import { hasEnded, type RunSummary, type RunView } from "../protocol/runs.ts";
import { type RunFilter, selectRuns } from "../restate/listings.ts";
import type { Json } from "../values/json.ts";
import { type Paging, pageOf, positionOf } from "./cursors.ts";
import type { Deployment } from "./deployment.ts";
import { maySeeRun, maySeeWorkflow, onlyOf, requireGrant } from "./permissions.ts";
import { presentRun, presentSummary } from "./presenting.ts";
import type { RunRecord, RunSummaryRecord } from "./records.ts";
import { Refusal } from "./refusal.ts";

/** One `follow` invocation lasts no longer, so a client that has gone leaves little behind. */
const MAX_FOLLOW_MS = 30_000;
const CANCEL_WAIT_MS = 2000;
const TURN_WAIT_MS = 1000;

/** How long to wait for a run's end. The signal cuts the wait short. */
export type Patience = { waitMs?: number; signal?: AbortSignal };

/** Someone else's run is missing, as an unknown one is. */
function visible<Run extends RunSummary>(principal: Principal, id: string, run: Run | null): Run {
  if (!run || !maySeeRun(principal, run)) throw new Refusal("missing", noSuchRun(id));
  return run;
}

export const findRun = async ({ restate }: Deployment, principal: Principal, id: string): Promise<RunView> =>
  visible(principal, id, isRunId(id) ? await restate.call("Run", id, "view", null) : null);

const findSummary = async ({ restate }: Deployment, principal: Principal, id: string): Promise<RunSummary> =>
  visible(principal, id, isRunId(id) ? await restate.call("Run", id, "summary", null) : null);

/** The run once it has ended or has more than `pages` of history, or after a while. Null if it is gone or `signal` aborts. */
export async function follow(
  { restate }: Deployment,
  id: string,
  pages: number | null,
  { waitMs = MAX_FOLLOW_MS, signal }: Patience,
): Promise<RunView | null> {
  const forMs = Math.min(waitMs, MAX_FOLLOW_MS);
  try {
    return await restate.call("Run", id, "follow", { pages, forMs }, { signal, timeoutMs: forMs + MAX_FOLLOW_MS });
  } catch (error) {
    if (signal?.aborted) return null;
    throw error;
  }
}

export async function awaitEnd(
  deployment: Deployment,
  known: RunView,
  { waitMs = 0, signal }: Patience,
): Promise<RunView> {
  let run = known;
  for (const until = Date.now() + waitMs; !hasEnded(run.status) && Date.now() < until; ) {
    // The run is durable, so its caller is told of it even if Restate goes away meanwhile.
    const later = await follow(deployment, run.id, null, { waitMs: Math.max(1, until - Date.now()), signal }).catch(
      () => null,
    );
    if (!later) break;
    run = later;
  }
  return run;
}

/**
 * Whoever has decided a gate often waits for the run next. Joining the slice that takes the decision costs no invocation.
 * The gate sends the very same event under the same key, and the run takes whichever comes first.
 */
export function joinDecision({ restate, deciding }: Deployment, { id, run, ticket }: Gate, votes: Vote[]): void {
  const event = { type: "gate", ticket, outcome: { type: "decided", votes } } as const;
  const joining = restate
    .call("Run", run, "event", event, { idempotencyKey: id, timeoutMs: TURN_WAIT_MS })
    .catch(() => null)
    .finally(() => deciding.get(run) === joining && deciding.delete(run));
  deciding.set(run, joining);
}

/** Whoever waits has often just sent the event that ends the run. A look behind it costs a third of a `follow`. */
function lookInTurn({ restate, deciding }: Deployment, id: string, signal?: AbortSignal): Promise<RunView | null> {
  const options = { signal, timeoutMs: TURN_WAIT_MS };
  return deciding.get(id) ?? restate.call("Run", id, "viewInTurn", null, options).catch(() => null);
}

export async function findEnded(
  deployment: Deployment,
  principal: Principal,
  id: string,
  { waitMs = 0, signal }: Patience,
): Promise<RunView> {
  const until = Date.now() + waitMs;
  const inTurn = waitMs >= 2 * TURN_WAIT_MS && isRunId(id) ? await lookInTurn(deployment, id, signal) : null;
  const run = inTurn ? visible(principal, id, inTurn) : await findRun(deployment, principal, id);
  return awaitEnd(deployment, run, { waitMs: until - Date.now(), signal });
}

export const getRun = async (
  deployment: Deployment,
  principal: Principal,
  id: string,
  patience: Patience = {},
): Promise<RunRecord> => presentRun(deployment, await findEnded(deployment, principal, id, patience), principal);

/** The document that the run is pinned to, which may since have been replaced or deleted. */
export async function getRunDefinition(
  deployment: Deployment,
  principal: Principal,
  id: string,
): Promise<{ hash: string; definition: Json }> {
  const { hash } = await findSummary(deployment, principal, id);
  const definition = await deployment.store.definition(hash);
  if (!maySeeWorkflow(principal, definition))
    throw new Refusal("forbidden", "the access of this run's workflow does not admit you");
  return { hash, definition: definition.document };
}

export async function listRuns(
  { restate }: Deployment,
  principal: Principal,
  { limit, cursor, ...filter }: Omit<RunFilter, "principal"> & Paging,
): Promise<{ runs: RunSummaryRecord[]; next: string | null }> {
  const found = await selectRuns(restate, { ...filter, principal: onlyOf(principal) }, limit + 1, positionOf(cursor));
  const { shown, next } = pageOf(found, limit, ({ createdAt, id }) => [createdAt, id]);
  return { runs: shown.map(presentSummary), next };
}

/** The cancellation is durable when this returns. The run that it gives may not have taken it yet. */
export async function cancelRun(
  deployment: Deployment,
  principal: Principal,
  id: string,
  { reason = null, compensate = true }: { reason?: string | null; compensate?: boolean } = {},
): Promise<RunRecord> {
  const before = await findRun(deployment, principal, id);
  if (principal.role === "agent") requireGrant(principal, "workflow.cancel");
  if (!hasEnded(before.status))
    await deployment.restate.send("Run", id, "event", {
      type: "cancel",
      by: principal.id,
      reason,
      abandons: !compensate,
    });
  const run = await awaitEnd(deployment, before, { waitMs: CANCEL_WAIT_MS });
  const gaveUp = !compensate && !hasEnded(before.status) && run.compensation;
  if (hasEnded(run.status) && run.status !== "cancelled" && !gaveUp)
    throw new Refusal("conflict", `the run has already ended as ${run.status}`);
  return presentRun(deployment, run);
}
