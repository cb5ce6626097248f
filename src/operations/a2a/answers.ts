/** A message that names its task. It answers the task's gate, or else goes to a step of the task that waits for one. */
import { z } from "zod";
import { textOf, workIdOf } from "../../protocol/conversations.ts";
import { INPUT_REQUIRED, isTerminal, type TaskMessage } from "../../protocol/tasks.ts";
import { isObject, type Json, tryParseJson, valueAt } from "../../values/json.ts";
import { JsonSchema } from "../../values/json-schema.ts";
import type { Deployment } from "../deployment.ts";
import { type Answer, answerGate, listGates } from "../gates.ts";
import { refuseAgent } from "../permissions.ts";
import type { GateRecord } from "../records.ts";
import { Refusal } from "../refusal.ts";
import { type Outcome, post } from "./outcomes.ts";
import { A2aRefusal } from "./refusals.ts";
import type { SentMessage } from "./starts.ts";
import { type FoundTask, noSuchTask } from "./tasks.ts";

const MAX_GATES = 1000;

const decision = z.strictObject({
  decision: z.enum(["approve", "deny"]),
  comment: z.string().max(2000).nullish(),
  gate: z.string().optional(),
});

const dataIn = ({ parts }: TaskMessage): Json | undefined => parts.find((part) => "data" in part)?.data;

/** Text never approves: no wording is sure to mean yes. */
function decisionIn(message: TaskMessage): Answer {
  const { data } = decision.safeParse(dataIn(message));
  if (data) return { decision: data.decision, comment: data.comment };
  throw new Refusal("malformed", 'an approval takes a data part {"decision": "approve" or "deny"}, and no text');
}

/** The first reading of the message that fits the gate's schema. */
function answerIn(message: TaskMessage, { schema }: GateRecord): Answer {
  const data = dataIn(message);
  const text = textOf(message.parts);
  if (data === undefined && !text) throw new Refusal("malformed", "a human gate takes a text part or a data part");
  const isWrapped = isObject(data) && Object.keys(data).every((key) => key === "answer" || key === "gate");
  const readings = data === undefined ? [text, tryParseJson(text)] : [isWrapped ? data.answer : undefined, data];
  const possible = readings.filter((reading) => reading !== undefined);
  const expected = new JsonSchema((schema ?? { type: "string" }) as JsonSchema["source"]);
  const fitting = possible.findIndex((reading) => !expected.mismatch(reading, "answer"));
  return { answer: possible.at(fitting < 0 && data !== undefined ? 0 : fitting) };
}

function chooseGate(gates: GateRecord[], message: TaskMessage): GateRecord {
  const named = message.metadata?.gate ?? valueAt(dataIn(message), ["gate"]);
  const chosen = gates.find(({ id }) => id === named);
  if (chosen) return chosen;
  if (typeof named === "string" && named.startsWith(`${message.taskId}.`))
    throw new Refusal("conflict", "the gate that the message names is not open");
  const answerable = gates.filter((gate) => gate.may_answer);
  if (answerable.length > 1)
    throw new Refusal("malformed", `${answerable.length} gates are open; give the id of one as metadata.gate`);
  return answerable[0] ?? (gates[0] as GateRecord);
}

/** Without `found`, the sender cannot see the task, though an approval in it may be addressed to them. */
export async function continueTask(
  deployment: Deployment,
  found: FoundTask | undefined,
  message: TaskMessage & { taskId: string },
  sent: SentMessage,
): Promise<Outcome> {
  const { taskId: run } = message;
  const { sender } = sent;
  const state = found?.task.status.state;
  const open =
    !state || state === INPUT_REQUIRED ? await listGates(deployment, sender, { run, limit: MAX_GATES }) : undefined;
  const gates = open?.approvals ?? [];
  if (!found && !gates.length) throw noSuchTask(run);

  const bind = (gate?: string) => deployment.restate.call("Task", run, "bind", { message: workIdOf(sent), gate });
  const earlier = await bind();
  const isSpent = earlier !== null && !gates.some(({ id }) => id === earlier);
  if (found && isSpent) return { run };
  if (state && isTerminal(state))
    throw new A2aRefusal("UNSUPPORTED_OPERATION", `the task has ended as ${state}, and takes no more messages`);
  if (!gates.length) {
    const otherwise = { refusal: "the task has no open gate, and none of its steps waits for a message from you" };
    return post(deployment, { message: sent, onlyRun: run, otherwise });
  }

  refuseAgent(sender, "answers a gate");
  const gate = chooseGate(gates, message);
  const answer = gate.kind === "approval" ? decisionIn(message) : answerIn(message, gate);
  if ((await bind(gate.id)) !== gate.id) throw new Refusal("conflict", "this message has answered another gate");
  const record = await answerGate(deployment, sender, gate.id, { ...answer, via: "a2a" });
  return found ? { run } : { document: record };
}
