/** Pausing and resuming one run, or the whole deployment. */
import { setTimeout as sleep } from "node:timers/promises";
import { type Definition, downstreamOf, everyStepOf, type Step } from "../language/definition.ts";
import { CATALOG_KEY } from "../protocol/catalog.ts";
import type { Asker, DeploymentPause, Pause } from "../protocol/pauses.ts";
import type { Principal } from "../protocol/principals.ts";
import { hasEnded, isSettled, type RunView } from "../protocol/runs.ts";
import { didYouMean, shorten } from "../values/text.ts";
import { CATALOG_CACHE_MS, type Deployment } from "./deployment.ts";
import { refuseAgent, requireOperator } from "./permissions.ts";
import { presentRun } from "./presenting.ts";
import { type DeploymentRecord, type RunRecord, timeOf } from "./records.ts";
import { Refusal } from "./refusal.ts";
import { findRun } from "./runs.ts";

const TAKE_WITHIN_MS = 2000;
const LOOK_AGAIN_MS = 25;

export type PauseOrder = { reason?: string | null; beforeStep?: string | null };

/** The order is durable. Unless `isTaken`, the run is busy, and `run` does not show it yet. */
export type Steered = { run: RunRecord; isTaken: boolean };

const ended = ({ status }: RunView): Refusal => new Refusal("conflict", `the run has already ended as ${status}`);
const hasPause = ({ pauses }: RunView, cause: Pause["cause"]): boolean => !!pauses?.some((one) => one.cause === cause);
const nameOf = (pause: Pause): string | number => (pause.cause === "step" ? pause.wait : pause.number);
const ownPausesOf = ({ pauses = [] }: RunView): Pause[] => pauses.filter(({ cause }) => cause !== "deployment");

async function findLiveRun(deployment: Deployment, principal: Principal, id: string): Promise<RunView> {
  const run = await findRun(deployment, principal, id);
  refuseAgent(principal, "pauses or resumes a run");
  if (hasEnded(run.status)) throw ended(run);
  return run;
}

async function awaitTaken(
  deployment: Deployment,
  known: RunView,
  isTaken: (run: RunView) => boolean,
): Promise<RunView> {
  for (const until = Date.now() + TAKE_WITHIN_MS; ; await sleep(LOOK_AGAIN_MS)) {
    // The order is durable, so its caller is told of it even if Restate goes away meanwhile.
    const run = await deployment.restate.call("Run", known.id, "view", null).catch(() => null);
    if (!run || hasEnded(run.status) || isTaken(run) || Date.now() >= until) return run ?? known;
  }
}

function mayRunAgain({ graph }: Definition, step: Step): boolean {
  const targetsOf = ({ kind, literals, onError, onTimeout }: Step): (string | undefined)[] => [
    ...(kind.routes?.(literals) ?? []).map(({ target }) => target),
    typeof onError === "object" ? onError.goto : undefined,
    onTimeout,
  ];
  return [...downstreamOf(step)].flatMap(targetsOf).some((id = "") => {
    const target = graph.byId.get(id);
    return target && downstreamOf(target).has(step);
  });
}

/** A breakpoint that can never be reached would let the run go on unnoticed. */
async function checkBreakpoint({ store }: Deployment, run: RunView, named: string): Promise<void> {
  const definition = await store.definition(run.hash);
  const steps = everyStepOf(definition.graph).filter(({ kind }) => kind.group !== "start");
  const sites = steps.map(({ site }) => site);
  const site = named.replaceAll(/\[\d+\]/g, "");
  if (!sites.includes(site)) {
    const inBody = steps.find(({ id }) => id === named);
    const hint = inBody ? `; did you mean "${inBody.site}"?` : didYouMean(site, sites);
    throw new Refusal("unfit", `workflow "${run.workflow}" has no step "${shorten(named, 70)}" to stop before${hint}`);
  }
  const step = definition.graph.byId.get(site);
  const state = run.steps.find(({ id }) => id === site);
  if (step && state && (state.attempt || isSettled(state.status)) && !mayRunAgain(definition, step))
    throw new Refusal("conflict", `it is too late to stop before step "${site}", which is ${state.status}`);
}

/** With `beforeStep`, the run goes on until it comes to that step. */
export async function pauseRun(
  deployment: Deployment,
  principal: Principal,
  id: string,
  { reason = null, beforeStep: step }: PauseOrder = {},
): Promise<Steered> {
  const before = await findLiveRun(deployment, principal, id);
  const asker = { by: principal.id, reason };
  const isBreak = typeof step === "string";
  if (isBreak) await checkBreakpoint(deployment, before, step);
  await deployment.restate.send(
    "Run",
    id,
    "event",
    isBreak ? { type: "break", step, ...asker } : { type: "pause", ...asker },
  );
  const isTaken = (run: RunView): boolean =>
    isBreak
      ? run.breakpoint?.step === step || (hasPause(run, "breakpoint") && !hasPause(before, "breakpoint"))
      : hasPause(run, "request");
  const run = await awaitTaken(deployment, before, isTaken);
  if (hasEnded(run.status)) throw ended(run);
  return { run: await presentRun(deployment, run, principal), isTaken: isTaken(run) };
}

/** False if the pause of a step was over already. */
async function lift({ restate }: Deployment, run: string, pause: Pause, asker: Asker): Promise<boolean> {
  if (pause.cause !== "step") {
    await restate.send("Run", run, "event", { type: "resume", number: pause.number, ...asker });
    return true;
  }
  // After an outage, a late resume can be here before the run's own alarm.
  if (Date.now() > (pause.until ?? Number.POSITIVE_INFINITY)) return false;
  const verdict = { type: "heard", value: asker } as const;
  return restate.call("Wait", pause.wait, "decide", { waiter: { run, ticket: pause.ticket }, verdict });
}

/** With `beforeStep`, the run goes on only as far as that step. A run that is not paused loses its breakpoint. */
export async function resumeRun(
  deployment: Deployment,
  principal: Principal,
  id: string,
  { reason = null, beforeStep: step }: PauseOrder = {},
): Promise<Steered> {
  const { restate } = deployment;
  const before = await findLiveRun(deployment, principal, id);
  const asker = { by: principal.id, reason };
  const pauses = ownPausesOf(before);
  const removed = pauses.length || typeof step === "string" ? undefined : before.breakpoint?.number;
  if (!pauses.length && removed === undefined) {
    const why = hasPause(before, "deployment") ? "the deployment is paused, not this run" : "the run is not paused";
    throw new Refusal("conflict", why);
  }
  if (typeof step === "string") {
    await checkBreakpoint(deployment, before, step);
    await restate.send("Run", id, "event", { type: "break", step, ...asker });
  }
  if (removed !== undefined) await restate.send("Run", id, "event", { type: "resume", number: removed, ...asker });
  const lifted = await Promise.all(pauses.map((pause) => lift(deployment, id, pause, asker)));
  if (pauses.length && !lifted.includes(true))
    throw new Refusal("conflict", "the pause is already over: its duration passed, or someone else resumed the run");
  const names = [removed ?? [], pauses.map(nameOf)].flat();
  const isTaken = (run: RunView): boolean =>
    ![run.breakpoint?.number ?? [], ownPausesOf(run).map(nameOf)].flat().some((name) => names.includes(name));
  const run = await awaitTaken(deployment, before, isTaken);
  return { run: await presentRun(deployment, run, principal), isTaken: isTaken(run) };
}

const presentDeployment = (pause: DeploymentPause | null | undefined): DeploymentRecord => ({
  status: pause ? "paused" : "running",
  by: pause?.by ?? null,
  reason: pause?.reason ?? null,
  since: timeOf(pause?.at),
});

/** Anyone may ask, since a pause holds everyone's runs. */
export const getDeployment = async (deployment: Deployment): Promise<DeploymentRecord> =>
  presentDeployment((await deployment.catalog({ fresh: true })).ambient.pause);

/** Returns once every process has seen it. A second pause changes nothing. */
export async function pauseDeployment(
  deployment: Deployment,
  principal: Principal,
  { reason = null }: Pick<PauseOrder, "reason"> = {},
): Promise<DeploymentRecord> {
  requireOperator(principal, "pause the deployment");
  const pause = await deployment.restate.call("Catalog", CATALOG_KEY, "pause", { by: principal.id, reason });
  deployment.forgetCatalog();
  await sleep(CATALOG_CACHE_MS);
  return presentDeployment(pause);
}

/** A run with a pause of its own stays paused. */
export async function resumeDeployment(
  deployment: Deployment,
  principal: Principal,
  { reason = null }: Pick<PauseOrder, "reason"> = {},
): Promise<DeploymentRecord> {
  requireOperator(principal, "resume the deployment");
  await deployment.restate.call("Catalog", CATALOG_KEY, "resume", { by: principal.id, reason });
  deployment.forgetCatalog();
  return presentDeployment(null);
}
