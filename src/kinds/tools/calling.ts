/** One call of a tool by a step. What waits for a run does so as the steps of those names do, holding nothing. */
import { type BuiltInName, parseArgs } from "../../protocol/built-ins.ts";
import type { ChildNews } from "../../protocol/children.ts";
import { letter } from "../../protocol/letters.ts";
import { boundOf, noSuchRun } from "../../protocol/reach.ts";
import { type Ending, hasEnded, type RunSummary } from "../../protocol/runs.ts";
import { faultInSignal } from "../../protocol/signals.ts";
import type { Caller, Tool } from "../../protocol/tools.ts";
import type { Json, JsonObject } from "../../values/json.ts";
import { type Action, definePart, done, fail, type Kind, type StepContext } from "../kind.ts";
import { concludeTool, metaOf } from "../mcp/tool.ts";
import { FOLLOWING, outcomeOf, workflowCancel } from "../runs/following.ts";
import { workflowSignal } from "../runs/signal.ts";
import { concluding, startChild } from "../runs/workflow.ts";

export type ToolOrder = {
  /** One that `listTools` gave for this caller. */
  tool: Pick<Tool, "name" | "target">;
  args: JsonObject;
  caller: Caller;
  /** What an MCP server gets. A step that makes several calls needs one for each. The default is the step's. */
  idempotencyKey?: string;
  /** The arguments that the definition writes out. They are its author's choice, and not held to the caller's rights. */
  writtenOut?: string[];
};

type Stage =
  | { at: "mcp" | "built-in" | "child" }
  | { at: "starting"; waits: boolean; timeoutMs?: number }
  | { at: "following"; run: string }
  | { at: "signal" | "cancel"; memo: unknown };

/** The step's `onPart` gets the tool's result as the output, or its error. */
export const callTool = <Memo>(order: ToolOrder, memo: Memo | null): Extract<Action<Memo>, { type: "part" }> => ({
  type: "part",
  part: "callTool",
  input: order,
  memo,
});

const staged = (action: Action, stage: (memo: unknown) => Stage): Action<Stage> =>
  "memo" in action ? { ...action, memo: stage(action.memo) } : action;

function follow(run: string, timeoutMs: number | undefined, context: StepContext): Action<Stage> {
  const action = staged(FOLLOWING.begin({ run }, context), () => ({ at: "following", run }));
  return action.type === "wait" ? { ...action, wakeInMs: timeoutMs } : action;
}

async function callBuiltIn(order: ToolOrder, context: StepContext): Promise<Action<Stage>> {
  const { args, caller, writtenOut = [] } = order;
  const name = order.tool.name as BuiltInName;
  const isWrittenOut = (field: string): boolean => writtenOut.includes(field);
  const asStep = async (kind: Kind, at: "signal" | "cancel", fields: object): Promise<Action<Stage>> =>
    staged(await kind.begin({ ...fields }, Object.assign(Object.create(context), { isWrittenOut })), (memo) => ({
      at,
      memo,
    }));
  switch (name) {
    case "workflow.run": {
      const { wait: waits, timeout: timeoutMs, ...fields } = parseArgs(name, args);
      const bound = boundOf(context.run);
      const rights = isWrittenOut("name")
        ? { start: isWrittenOut("start") || fields.start === undefined ? undefined : bound }
        : { caller, workflow: bound, start: bound };
      const action = startChild({ ...fields, mode: "async" }, rights, context);
      return staged(action, () => ({ at: "starting", waits, timeoutMs }));
    }
    case "workflow.wait": {
      const { run, timeout } = parseArgs(name, args);
      return follow(run, timeout, context);
    }
    case "workflow.cancel":
      return asStep(workflowCancel, "cancel", parseArgs(name, args));
    case "workflow.signal": {
      const { payload = null, ...fields } = parseArgs(name, args);
      const fault = faultInSignal({ signal: fields.name, payload, from: null });
      return fault ? fail(fault) : asStep(workflowSignal, "signal", { ...fields, payload });
    }
    default: {
      parseArgs(name, args);
      const bound = { ...caller, principal: caller.principal ?? boundOf(context.run) };
      return { type: "call", call: { type: "built-in", name, args, caller: bound }, memo: { at: "built-in" } };
    }
  }
}

function hearOfChild(heard: ChildNews | Ending, stage: Stage, context: StepContext): Action<Stage> {
  if ("refusal" in heard) return fail(heard.refusal);
  if (!("started" in heard)) {
    const action = concluding(heard);
    return action.type === "done" ? done(heard.output) : action;
  }
  if (stage.at !== "starting") return { type: "wait", memo: stage };
  const { started: run, status } = heard;
  return stage.waits ? follow(run, stage.timeoutMs, context) : done({ run, status });
}

export const calling = definePart<ToolOrder, Stage>({
  begin(order, context) {
    const { tool, args, caller, idempotencyKey = context.idempotencyKey } = order;
    const { target } = tool;
    if (target.type === "built-in") return callBuiltIn(order, context);
    if (target.type === "mcp") {
      const { server, tool } = target;
      const meta = metaOf(idempotencyKey, context);
      return { type: "call", call: { type: "mcp", server, op: "call", tool, args, meta }, memo: { at: "mcp" } };
    }
    const { workflow: name, mode } = target;
    const start = caller.principal?.role === "operator" ? undefined : caller.principal;
    const action = startChild({ name, inputs: args, mode }, { start }, context);
    return staged(action, () => (mode === "sync" ? { at: "child" } : { at: "starting", waits: false }));
  },

  onReply: (reply, { at }) => (at === "mcp" ? concludeTool(reply) : done(reply)),

  async onHeard(value, stage, context) {
    switch (stage.at) {
      case "signal":
        return (await workflowSignal.onHeard?.(value, stage.memo, context, {})) as Action<never>;
      case "cancel": {
        const action = (await workflowCancel.onHeard?.(value, stage.memo, context, {})) as Action<never>;
        const { status } = (value as unknown as RunSummary[])[0] ?? {};
        if (action.type !== "done" || !status) return action;
        return { ...action, output: cancellationOf(status) };
      }
      case "following": {
        const heard = Array.isArray(value) ? value[0] : value;
        if (!heard) return fail(noSuchRun(stage.run));
        if (!Array.isArray(value)) return outcomeOf(value as Ending);
        const { status } = heard as unknown as RunSummary;
        // The ending of a run that has just ended is on its way.
        if (hasEnded(status)) return { type: "wait", memo: stage };
        const unsubscribe = letter("Run", stage.run, "event", { type: "unsubscribe", name: context.attemptId });
        return { ...done({ run: stage.run, status }), tell: [unsubscribe] };
      }
      default: {
        const heard = value as ChildNews | Ending;
        const child = "started" in heard ? heard.started : "run" in heard ? heard.run : undefined;
        return { ...hearOfChild(heard, stage, context), child };
      }
    }
  },

  /** The wait for a run has passed its `timeout`. */
  onWake(stage, { run: own }) {
    const runs = stage.at === "following" ? [stage.run] : [];
    const ask = letter("Lookup", undefined, "summaries", { runs, onlyOf: boundOf(own)?.id });
    return { type: "wait", memo: stage, ask };
  },
});

const cancellationOf = (before: RunSummary["status"]): Json =>
  hasEnded(before) ? { ok: before === "cancelled", status: before } : { ok: true, status: "cancelled" };
