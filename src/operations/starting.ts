import { randomInt } from "node:crypto";
import { monotonicFactory } from "ulid";
import type { Definition, Step } from "../language/definition.ts";
import { BadInputsError, findStart, payloadByHand, prepareStart } from "../language/starts.ts";
import { keyOfParts } from "../protocol/keys.ts";
import type { Principal } from "../protocol/principals.ts";
import type { RunView } from "../protocol/runs.ts";
import { currentSpan } from "../telemetry/current-span.ts";
import type { Json } from "../values/json.ts";
import type { Deployment } from "./deployment.ts";
import { requireFiring } from "./permissions.ts";
import { presentRun } from "./presenting.ts";
import type { RunRecord } from "./records.ts";
import { Refusal } from "./refusal.ts";
import { awaitEnd, type Patience } from "./runs.ts";
import { findWorkflow } from "./workflows.ts";

/** `randomInt` draws from a pool, where the default asks the system once for each character. */
export const newRunId = monotonicFactory(() => randomInt(32) / 32);

export interface StartOrder extends Patience {
  workflow: string;
  inputs?: Json;
  start?: string;
  /** With the same principal and workflow, the same key names the same run for as long as it is kept. */
  idempotencyKey?: string;
  /** For a run that an A2A command starts. */
  conversation?: string;
}

function asRefusal(error: unknown): never {
  throw error instanceof BadInputsError ? new Refusal("unfit", error.message) : error;
}

async function chooseStart(principal: Principal, definition: Definition, named: string | undefined): Promise<Step> {
  const start = findStart(definition, named);
  requireFiring(principal, start);
  return start;
}

/** With an idempotency key or a conversation, an `id` that is in use gives that run. Without, the `id` must be new. */
export async function createRun(
  deployment: Deployment,
  principal: Principal,
  order: StartOrder,
  id: string,
): Promise<RunView> {
  const { definition } = await findWorkflow(deployment, principal, order.workflow);
  const { settings, ambient } = await deployment.catalog();
  const start = await chooseStart(principal, definition, order.start).catch(asRefusal);
  const now = Date.now();
  const asker = { id, principal: principal.id, actor: principal, conversation: order.conversation };
  const payload = payloadByHand(start, asker, now, order.inputs);
  const firing = { start, payload, given: order.inputs, instance: settings.instance, now };
  const prepared = await prepareStart(definition, firing).catch(asRefusal);
  const parentSpan = currentSpan.getStore();
  const request = { ...asker, hash: definition.hash, start: start.id, payload, ...prepared, settings, parentSpan };
  const minted = (order.idempotencyKey ?? order.conversation) === undefined ? { now, ambient } : undefined;
  const run = await deployment.restate.call("Run", id, "start", { ...request, eager: Boolean(order.waitMs), minted });
  if ("turnedAway" in run) throw new Refusal("full", run.message);
  return run;
}

/** Returns once the run is durable, or with `waitMs`, once it has ended or that time has passed. */
export async function launchRun(deployment: Deployment, principal: Principal, order: StartOrder): Promise<RunView> {
  const { workflow, idempotencyKey, waitMs = 0, signal } = order;
  const until = Date.now() + waitMs;
  const id = idempotencyKey === undefined ? newRunId() : keyOfParts(principal.id, workflow, idempotencyKey);
  const earlier = idempotencyKey === undefined ? null : await deployment.restate.call("Run", id, "view", null);
  const run = earlier ?? (await createRun(deployment, principal, order, id));
  return awaitEnd(deployment, run, { waitMs: until - Date.now(), signal });
}

export const startRun = async (deployment: Deployment, principal: Principal, order: StartOrder): Promise<RunRecord> =>
  presentRun(deployment, await launchRun(deployment, principal, order), principal);
