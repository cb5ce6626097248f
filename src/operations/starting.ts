import { monotonicFactory } from "ulid";
import type { Definition, Step } from "../language/definition.ts";
import { BadInputsError, findStart, payloadByHand, prepareStart } from "../language/starts.ts";
import type { Principal } from "../protocol/principals.ts";
import type { RunView } from "../protocol/runs.ts";
import type { Json } from "../values/json.ts";
import { sha256 } from "../values/text.ts";
import type { Deployment } from "./deployment.ts";
import { mayFire } from "./permissions.ts";
import { presentRun } from "./presenting.ts";
import type { RunRecord } from "./records.ts";
import { Refusal } from "./refusal.ts";
import { awaitEnd, type Patience } from "./runs.ts";
import { findWorkflow } from "./workflows.ts";

export const newRunId = monotonicFactory();

export interface StartOrder extends Patience {
  workflow: string;
  inputs?: Json;
  start?: string;
  /** With the same principal and workflow, the same key names the same run for as long as it is kept. */
  idempotencyKey?: string;
}

function asRefusal(error: unknown): never {
  throw error instanceof BadInputsError ? new Refusal("unfit", error.message) : error;
}

async function chooseStart(principal: Principal, definition: Definition, named: string | undefined): Promise<Step> {
  const start = findStart(definition, named);
  if (!mayFire(principal, start))
    throw new Refusal("forbidden", `only an operator may fire a ${start.kind.name} start`);
  return start;
}

async function create(deployment: Deployment, principal: Principal, order: StartOrder, id: string): Promise<RunView> {
  const { definition } = await findWorkflow(deployment, principal, order.workflow);
  const { settings, ambient } = await deployment.catalog();
  const start = await chooseStart(principal, definition, order.start).catch(asRefusal);
  const now = Date.now();
  const payload = payloadByHand(start, principal.id, now);
  const firing = { start, payload, given: order.inputs, instance: settings.instance, now };
  const prepared = await prepareStart(definition, firing).catch(asRefusal);
  const request = {
    id,
    hash: definition.hash,
    start: start.id,
    payload,
    ...prepared,
    principal: principal.id,
    actor: principal,
    settings,
  };
  const minted = order.idempotencyKey === undefined ? { now, ambient } : undefined;
  const run = await deployment.restate.call("Run", id, "start", { ...request, eager: Boolean(order.waitMs), minted });
  if ("turnedAway" in run) throw new Refusal("full", run.message);
  return run;
}

/** Returns once the run is durable, or with `waitMs`, once it has ended or that time has passed. */
export async function launchRun(deployment: Deployment, principal: Principal, order: StartOrder): Promise<RunView> {
  const { workflow, idempotencyKey, waitMs = 0, signal } = order;
  const until = Date.now() + waitMs;
  const id =
    idempotencyKey === undefined
      ? newRunId()
      : sha256(JSON.stringify([principal.id, workflow, idempotencyKey])).slice(0, 32);
  const earlier = idempotencyKey === undefined ? null : await deployment.restate.call("Run", id, "view", null);
  const run = earlier ?? (await create(deployment, principal, order, id));
  return awaitEnd(deployment, run, { waitMs: until - Date.now(), signal });
}

export const startRun = async (deployment: Deployment, principal: Principal, order: StartOrder): Promise<RunRecord> =>
  presentRun(deployment, await launchRun(deployment, principal, order), principal);
