/** The tool calls of one turn of an agent. Whatever goes wrong with one goes back to the model, as that tool's error. */
import { z } from "zod";
import type { ModelMessage, ToolUse } from "../../protocol/model-calls.ts";
import { type Caller, findTool, noSuchTool } from "../../protocol/tools.ts";
import { asText, isObject, type Json, type JsonObject, valueAt } from "../../values/json.ts";
import { MAX_APPROVERS } from "../../values/limits.ts";
import { sha256, shorten } from "../../values/text.ts";
import type { Action, Failure, StepContext, Success } from "../kind.ts";
import { askApproval } from "../tools/approving.ts";
import { callTool } from "../tools/calling.ts";
import { gateNotify } from "../waits/gate-notify.ts";
import { approvers } from "../waits/gates.ts";
import { barToReaching, type Held, isMatched, needsApproval, patterns } from "./toolbox.ts";

/** About 25,000 tokens. One careless tool would otherwise fill the model's window, and be paid for at each turn. */
const MAX_RESULT_LENGTH = 100_000;

const terms = z
  .strictObject({
    tools: patterns,
    to: approvers.optional(),
    required: z.int().min(1).max(MAX_APPROVERS).default(1),
    allow_initiator: z.boolean().default(true),
    notify: gateNotify.optional(),
  })
  .refine(({ to, required }) => !to?.ids || new Set(to.ids).size >= required, "to.ids names fewer than are required");

export type Approve = z.output<typeof terms>;
export const approve = z.union([patterns.transform((tools): Approve => terms.parse({ tools })), terms]);

export type Loop = {
  caller: Caller;
  held: Held[];
  /** How many answers the model has given. */
  steps: number;
  maxSteps: number;
  corrections: number;
  /** Of this turn, those that have no result yet. The first is under way. */
  uses: ToolUse[];
  isAtGate?: boolean;
  /** How often each call has been made, by the hash of its tool and its arguments. */
  made: Record<string, number>;
  /** The runs that its tools have started and named to it. */
  started: string[];
};

function resultOf({ id, name }: ToolUse, result: Json, isError?: true): ModelMessage {
  const whole = asText(result);
  const cut = `\n[cut off: the result has ${whole.length} characters]`;
  const content = whole.length > MAX_RESULT_LENGTH ? shorten(whole, MAX_RESULT_LENGTH) + cut : whole;
  return { role: "tool", id, name, content, isError };
}

function resolve({ name, args }: ToolUse, { held, caller, started }: Loop): { tool: Held; args: JsonObject } | string {
  const tool = findTool(held, name);
  if (!tool) return noSuchTool(name, "this agent");
  if (!isObject(args)) return `the arguments must be a JSON object, and are: ${shorten(asText(args), 200)}`;
  return (!caller.principal && barToReaching(tool, args, started)) || { tool, args };
}

/** The key follows the call and not its place, so a retry that makes the same call gives it the same key. */
function call(tool: Held, args: JsonObject, loop: Loop, { idempotencyKey: ofStep }: StepContext) {
  const hash = sha256(JSON.stringify([tool.name, args])).slice(0, 16);
  const times = (loop.made[hash] ?? 0) + 1;
  const idempotencyKey = sha256(`${ofStep} ${hash} ${times}`).slice(0, 32);
  const { grantee, chosen = [] } = loop.caller;
  const caller = tool.target.type === "workflow" && isMatched(tool, chosen) ? { grantee } : loop.caller;
  const memo = { ...loop, isAtGate: false, made: { ...loop.made, [hash]: times } };
  return callTool<Loop>({ tool, args, caller, idempotencyKey }, memo);
}

function seekApproval(tool: Held, args: JsonObject, loop: Loop, { id }: StepContext, approve: Approve) {
  const { to = null, required, allow_initiator: allowInitiator, notify } = approve;
  const question = `May the agent of step "${id}" call ${tool.name}?`;
  const details = { tool: tool.name, arguments: args };
  const terms = { kind: "approval", question, details, schema: null, to, required, allowInitiator } as const;
  return askApproval<Loop>({ terms, notify }, { ...loop, isAtGate: true });
}

/** Begins the next call that can be made, or gives the turn back to the model. */
export function useTools(before: Loop, said: ModelMessage[], context: StepContext, approve?: Approve): Action<Loop> {
  const say = [...said];
  for (const [at, use] of before.uses.entries()) {
    const loop = { ...before, uses: before.uses.slice(at) };
    const found = resolve(use, loop);
    if (typeof found === "string") {
      say.push(resultOf(use, found, true));
      continue;
    }
    const { tool, args } = found;
    const isGuarded = approve && needsApproval(approve.tools, tool, args, loop.held);
    return { ...(isGuarded ? seekApproval(tool, args, loop, context, approve) : call(tool, args, loop, context)), say };
  }
  return { type: "consult", say, memo: { ...before, uses: [] } };
}

const startsRuns = ({ name, target }: Held): boolean =>
  target.type === "workflow" ? target.mode === "async" : target.type === "built-in" && name === "workflow.run";

/** The call that is under way has ended, or its gate has closed. */
export function hearTool(
  outcome: Success | Failure,
  loop: Loop,
  context: StepContext,
  approve?: Approve,
): Action<Loop> {
  const [use, ...uses] = loop.uses as [ToolUse, ...ToolUse[]];
  const tool = findTool(loop.held, use.name) as Held;
  const rest = { ...loop, uses, isAtGate: false };
  if (outcome.type === "fail") return useTools(rest, [resultOf(use, outcome.error, true)], context, approve);
  if (loop.isAtGate) return call(tool, use.args as JsonObject, loop, context);
  if (startsRuns(tool)) rest.started = [...loop.started, String(valueAt(outcome.output, ["run"]))];
  return useTools(rest, [resultOf(use, outcome.output)], context, approve);
}
