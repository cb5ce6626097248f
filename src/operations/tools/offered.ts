/** The tools that a principal is offered as a client, and calling one of them. */
import { toolOf } from "../../language/tools.ts";
import { type BuiltInName, builtInsFor } from "../../protocol/built-ins.ts";
import type { Principal } from "../../protocol/principals.ts";
import { callerOf, findTool, mayCallWorkflow, type Tool } from "../../protocol/tools.ts";
import type { Json, JsonObject } from "../../values/json.ts";
import type { Deployment } from "../deployment.ts";
import { launchRun } from "../starting.ts";
import { callBuiltIn } from "./built-ins.ts";
import { awaitEndOrGate, FIRST_LOOK_MS, type Standing } from "./standing.ts";

/** `output` is the workflow's `outputs.schema`. */
export type OfferedTool = Tool & { output?: Json };

export type Outcome =
  | { type: "built-in"; result: JsonObject }
  | { type: "async"; standing: Pick<Standing, "run" | "status"> }
  | { type: "sync"; standing: Standing };

/** The workflows by name, then the built-ins. */
export async function offeredTools(
  deployment: Deployment,
  principal: Principal,
  { fresh = true } = {},
): Promise<OfferedTool[]> {
  const caller = callerOf(principal);
  const configured = (await deployment.catalog({ fresh })).entries.filter(({ file }) => file !== null);
  const definitions = await Promise.all(configured.map(({ hash }) => deployment.store.definition(hash)));
  const workflows = definitions.flatMap((one) =>
    one.tool && mayCallWorkflow(caller, one) ? { ...toolOf(one, one.tool), output: one.outputs?.source } : [],
  );
  return [...workflows.sort((a, b) => (a.name < b.name ? -1 : 1)), ...builtInsFor(caller)];
}

/** One that is not granted is missing, as an unknown one is. */
export const findOfferedTool = async (
  deployment: Deployment,
  principal: Principal,
  name: string,
): Promise<OfferedTool | undefined> =>
  findTool(await offeredTools(deployment, principal, { fresh: false }), name) ??
  findTool(await offeredTools(deployment, principal), name);

/** The signal ends the wait, and never the run. */
export async function callOfferedTool(
  deployment: Deployment,
  principal: Principal,
  { name, target }: OfferedTool,
  args: JsonObject,
  { idempotencyKey, signal }: { idempotencyKey?: string; signal: AbortSignal },
): Promise<Outcome> {
  if (target.type !== "workflow") {
    const occasion = { deployment, principal, caller: callerOf(principal), idempotencyKey, signal };
    return { type: "built-in", result: await callBuiltIn(name as BuiltInName, args, occasion) };
  }
  const { workflow, mode } = target;
  const waitMs = mode === "sync" ? FIRST_LOOK_MS : 0;
  const run = await launchRun(deployment, principal, { workflow, inputs: args, idempotencyKey, waitMs, signal });
  if (mode === "async") return { type: mode, standing: { run: run.id, status: run.status } };
  return { type: mode, standing: await awaitEndOrGate(deployment, principal, run, { signal }) };
}
