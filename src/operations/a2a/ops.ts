/** The built-in ops of the command extension. Each is an operation of the HTTP API under another name. */
import { z } from "zod";
import { workIdOf } from "../../protocol/conversations.ts";
import { MAX_REASON_LENGTH } from "../../protocol/pauses.ts";
import type { Principal } from "../../protocol/principals.ts";
import type { BuiltInOp } from "../../protocol/tasks.ts";
import type { Json, JsonObject } from "../../values/json.ts";
import { VERSION } from "../../values/package.ts";
import { json } from "../../values/shapes.ts";
import type { Deployment } from "../deployment.ts";
import { pauseDeployment, pauseRun, resumeDeployment, resumeRun } from "../pausing.ts";
import { hasGrant, isOperator } from "../permissions.ts";
import type { RunRecord } from "../records.ts";
import { Refusal } from "../refusal.ts";
import { cancelRun, getRun, listRuns } from "../runs.ts";
import { sendSignal } from "../signals.ts";
import { createRun } from "../starting.ts";
import { listWorkflows } from "../workflows.ts";
import type { Outcome } from "./outcomes.ts";
import { A2aRefusal } from "./refusals.ts";
import type { SentMessage } from "./starts.ts";

const LATEST_RUNS = 50;

export interface Op<Args = never> {
  args: z.ZodType<Args>;
  reply: "message" | "task";
  /** Without it, any principal may. */
  isFor?(principal: Principal): boolean;
  perform(deployment: Deployment, args: Args, message: SentMessage): Promise<Outcome>;
}

const op = <Shape extends z.ZodRawShape>(shape: Shape, rest: Omit<Op<z.output<z.ZodObject<Shape>>>, "args">): Op =>
  ({ args: z.strictObject(shape), ...rest }) as unknown as Op;

const run = z.string().min(1);
const reason = z.string().max(MAX_REASON_LENGTH).optional();

const briefOf = ({ id, workflow, status, output, error }: RunRecord): JsonObject => ({
  run: id,
  workflow,
  status: status === "suspended" ? "running" : status,
  output,
  error,
});

const latestRuns = async (deployment: Deployment, sender: Principal) =>
  (await listRuns(deployment, sender, { limit: LATEST_RUNS })).runs;

export const OPS: Record<BuiltInOp, Op> = {
  status: op(
    {},
    {
      reply: "message",
      async perform(deployment, _, { sender }) {
        const [workflows, runs] = await Promise.all([
          listWorkflows(deployment, sender),
          latestRuns(deployment, sender),
        ]);
        const { settings, ambient } = await deployment.catalog();
        const about = { instance: settings.instance, version: VERSION, uptime_ms: Math.round(performance.now()) };
        return { document: { ...about, paused: Boolean(ambient.pause), workflows, runs } as Json };
      },
    },
  ),

  "workflow.run": op(
    { workflow: z.string().min(1), inputs: z.record(z.string(), json).optional(), start: z.string().optional() },
    {
      reply: "task",
      async perform(deployment, order, message) {
        const { sender, conversation } = message;
        const made = await createRun(deployment, sender, { ...order, conversation }, workIdOf(message)).catch(
          (error) => {
            const isOfArguments = error instanceof Refusal && (error.reason === "missing" || error.reason === "unfit");
            throw isOfArguments ? new A2aRefusal("INVALID_COMMAND_ARGS", error.message) : error;
          },
        );
        return { run: made.id };
      },
    },
  ),

  "workflow.status": op(
    { run: run.optional() },
    {
      reply: "message",
      async perform(deployment, { run }, { sender }) {
        const ids = run ? [run] : (await latestRuns(deployment, sender)).map(({ id }) => id);
        return {
          document: { runs: (await Promise.all(ids.map((id) => getRun(deployment, sender, id)))).map(briefOf) },
        };
      },
    },
  ),

  "workflow.cancel": op(
    { run, reason },
    {
      reply: "task",
      isFor: (principal) => principal.role === "user" || hasGrant(principal, "workflow.cancel"),
      async perform(deployment, { run, reason }, { sender }) {
        await cancelRun(deployment, sender, run, { reason });
        return { deed: null };
      },
    },
  ),

  "workflow.signal": op(
    { name: z.string().min(1), payload: json.optional(), run: run.optional() },
    {
      reply: "task",
      isFor: (principal) => hasGrant(principal, "workflow.signal"),
      perform: async (deployment, signal, { sender }) => ({
        deed: { signal: signal.name, ...(await sendSignal(deployment, sender, signal)) },
      }),
    },
  ),

  "run.get": op(
    { run },
    {
      reply: "message",
      async perform(deployment, { run }, { sender }) {
        if (!deployment.a2a.introspection.enabled)
          throw new A2aRefusal("INTROSPECTION_DISABLED", "run.get needs a2a.introspection.enabled");
        return { document: { run: (await getRun(deployment, sender, run)) as Json } };
      },
    },
  ),

  "admin.pause": op(
    { run: run.optional(), reason },
    {
      reply: "task",
      isFor: isOperator,
      async perform(deployment, { run, reason }, { sender }): Promise<Outcome> {
        await (run ? pauseRun(deployment, sender, run, { reason }) : pauseDeployment(deployment, sender, { reason }));
        return { deed: run ? { ok: true, paused: run } : { ok: true, state: "paused", reason: reason ?? "" } };
      },
    },
  ),

  "admin.resume": op(
    { run: run.optional() },
    {
      reply: "task",
      isFor: isOperator,
      async perform(deployment, { run }, { sender }): Promise<Outcome> {
        await (run ? resumeRun(deployment, sender, run) : resumeDeployment(deployment, sender));
        return { deed: run ? { ok: true, resumed: run } : { ok: true, state: "running" } };
      },
    },
  ),

  "admin.cancel": op(
    { run, reason },
    {
      reply: "task",
      isFor: isOperator,
      async perform(deployment, { run, reason }, { sender }) {
        await cancelRun(deployment, sender, run, { reason });
        return { deed: { ok: true, cancelled: run } };
      },
    },
  ),
};
