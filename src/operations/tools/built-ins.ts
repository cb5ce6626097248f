/** What each `workflow.*` tool does. Who is offered it is in `protocol/built-ins.ts`. */
import { Source } from "../../language/source.ts";
import { FinalError } from "../../outbound/failures.ts";
import { CHECK_DRAFT } from "../../protocol/builds.ts";
import { type ArgsOf, BadArgumentsError, type BuiltInName, parseArgs } from "../../protocol/built-ins.ts";
import type { Principal } from "../../protocol/principals.ts";
import { type BuiltInCall, type Caller, mayRunByName } from "../../protocol/tools.ts";
import { isObject, type Json, type JsonObject } from "../../values/json.ts";
import { checkDraft } from "../builds/drafts.ts";
import { armWorkflow, deleteWorkflow, putWorkflow } from "../defining.ts";
import type { Deployment } from "../deployment.ts";
import { pauseRun, resumeRun } from "../pausing.ts";
import { presentSummary } from "../presenting.ts";
import { Refusal } from "../refusal.ts";
import { cancelRun, findEnded, findRun, listRuns } from "../runs.ts";
import { sendSignal } from "../signals.ts";
import { launchRun } from "../starting.ts";
import { findWorkflow, noSuchWorkflow, presentWorkflow, visibleWorkflows } from "../workflows.ts";
import { awaitEndOrGate, FIRST_LOOK_MS, MAX_WAIT_MS, standingOf } from "./standing.ts";

const LATEST_RUNS = 50;

export interface Occasion {
  deployment: Deployment;
  caller: Caller;
  principal: Principal;
  signal?: AbortSignal;
  idempotencyKey?: string;
}

const textOf = (definition: JsonObject | string): string =>
  typeof definition === "string" ? definition : JSON.stringify(definition);

const isDefined = async (deployment: Deployment, name: string): Promise<boolean> =>
  (await deployment.catalog({ fresh: true })).entries.some((entry) => entry.name === name);

const HANDLERS: { [Name in BuiltInName]: (args: ArgsOf<Name>, occasion: Occasion) => Promise<object> } = {
  async "workflow.run"({ name, inputs, start, wait, timeout }, { deployment, caller, principal, ...rest }) {
    const { definition } = await findWorkflow(deployment, principal, name);
    if (!mayRunByName(caller, definition)) throw noSuchWorkflow(name);
    const order = { workflow: name, inputs, start, ...rest, waitMs: wait ? FIRST_LOOK_MS : 0 };
    const run = await launchRun(deployment, principal, order);
    return awaitEndOrGate(deployment, principal, run, { waitMs: wait ? timeout : 0, signal: rest.signal });
  },

  async "workflow.status"({ run: id, name }, { deployment, principal }) {
    if (id !== undefined) {
      const run = await findRun(deployment, principal, id);
      return { runs: [{ ...presentSummary(run), ...(await standingOf(deployment, principal, run)) }] };
    }
    const { runs } = await listRuns(deployment, principal, { workflow: name, limit: LATEST_RUNS });
    return { runs: runs.map((run) => ({ ...run, run: run.id })) };
  },

  async "workflow.list"(_, { deployment, caller, principal }) {
    const visible = await visibleWorkflows(deployment, principal);
    return { workflows: visible.filter(({ definition }) => mayRunByName(caller, definition)).map(presentWorkflow) };
  },

  async "workflow.wait"({ run: id, timeout = MAX_WAIT_MS }, { deployment, principal, signal }) {
    const patience = { waitMs: Math.min(timeout, MAX_WAIT_MS), signal };
    const run = await findEnded(deployment, principal, id, patience);
    return standingOf(deployment, principal, run);
  },

  async "workflow.cancel"({ run, reason }, { deployment, principal }) {
    const { status } = await cancelRun(deployment, principal, run, { reason });
    return { ok: true, status };
  },

  "workflow.signal": (signal, { deployment, principal }) => sendSignal(deployment, principal, signal),

  async "workflow.pause"({ run, name = "", before_step }, { deployment, principal }) {
    if (run === undefined) await armWorkflow(deployment, principal, name, false);
    else await pauseRun(deployment, principal, run, { beforeStep: before_step });
    return { ok: true, break_before: before_step };
  },

  async "workflow.resume"({ run, name = "" }, { deployment, principal }) {
    if (run === undefined) await armWorkflow(deployment, principal, name, true);
    else await resumeRun(deployment, principal, run);
    return { ok: true };
  },

  async "workflow.create"({ definition, arm }, { deployment, principal }) {
    const { value, faults } = new Source("definition", textOf(definition));
    if (faults.length) throw new Refusal("unfit", faults.map(({ message }) => message).join("; "));
    if (!isObject(value) || typeof value.name !== "string") throw new Refusal("unfit", "the definition needs a name");
    const { name } = value;
    const { entry } = (await isDefined(deployment, name)) ? await findWorkflow(deployment, principal, name) : {};
    // One that the configuration owns is refused below, with the file that defines it.
    if (entry?.file === null) throw new Refusal("conflict", `workflow "${name}" exists already; use workflow.update`);
    return putWorkflow(deployment, principal, name, textOf(arm === undefined ? definition : { ...value, armed: arm }));
  },

  async "workflow.update"({ name, definition }, { deployment, principal }) {
    if (!(await isDefined(deployment, name))) throw noSuchWorkflow(name);
    return putWorkflow(deployment, principal, name, textOf(definition));
  },

  async "workflow.delete"({ name }, { deployment, principal }) {
    await deleteWorkflow(deployment, principal, name);
    return { ok: true };
  },
};

/** For a caller who is known to be offered the tool. */
export async function callBuiltIn<Name extends BuiltInName>(
  name: Name,
  args: JsonObject,
  occasion: Occasion,
): Promise<JsonObject> {
  try {
    return JSON.parse(JSON.stringify(await HANDLERS[name](parseArgs(name, args), occasion)));
  } catch (error) {
    throw error instanceof BadArgumentsError ? new Refusal("malformed", error.message) : error;
  }
}

/** A step that is bound to nobody sees all that an operator does. It is offered only tools that read. */
const UNBOUND: Principal = { id: "workflows", role: "operator", labels: {}, grants: [] };

export async function callForStep(
  deployment: Deployment,
  { name, args, caller }: BuiltInCall,
  signal: AbortSignal,
): Promise<Json> {
  if (name === CHECK_DRAFT) return JSON.parse(JSON.stringify(checkDraft(deployment, String(args.answer))));
  const occasion = { deployment, caller, principal: caller.principal ?? UNBOUND, signal };
  return callBuiltIn(name as BuiltInName, args, occasion).catch((error) => {
    throw error instanceof Refusal && error.reason !== "unavailable" ? new FinalError(error.message) : error;
  });
}
