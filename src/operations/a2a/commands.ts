/** A command: a message whose data part names a built-in op, or the `command` of an `a2a` start. */
import { workIdOf } from "../../protocol/conversations.ts";
import type { Principal } from "../../protocol/principals.ts";
import { type BuiltInOp, COMMAND_KEY } from "../../protocol/tasks.ts";
import { isObject, type Json } from "../../values/json.ts";
import { check } from "../../values/shapes.ts";
import { didYouMean, shorten } from "../../values/text.ts";
import type { Deployment } from "../deployment.ts";
import { mayCommand, maySeeWorkflow } from "../permissions.ts";
import { Refusal } from "../refusal.ts";
import { OPS, type Op } from "./ops.ts";
import { type Outcome, post } from "./outcomes.ts";
import { A2aRefusal } from "./refusals.ts";
import { type A2aStart, armedStarts, findA2aStart, type SentMessage, workFor } from "./starts.ts";
import { lookUpTask } from "./tasks.ts";

const forbidden = (op: string): Refusal => new Refusal("forbidden", `your role and grants do not reach the op ${op}`);

/** The ops and the commands that a principal may send; without one, the built-in ops. */
export async function vocabularyOf(deployment: Deployment, principal?: Principal) {
  const ops = Object.entries(OPS)
    .filter(([, { isFor }]) => !principal || (isFor?.(principal) ?? true))
    .map(([op, { reply }]) => ({ op, reply }));
  if (!principal) return { ops };
  const commands = (await armedStarts(deployment, true)).flatMap(({ definition, terms }) =>
    terms.command && mayCommand(principal, definition, terms)
      ? { op: terms.command, workflow: definition.name, schema: terms.schema?.source }
      : [],
  );
  return { ops, commands };
}

function perform(deployment: Deployment, name: string, op: Op, args: Json, message: SentMessage): Promise<Outcome> {
  if (op.isFor?.(message.sender) === false) throw forbidden(name);
  const { value, findings } = check(op.args, args, `the op ${name}`);
  if (!findings) return op.perform(deployment, value, message);
  const violations = findings.map(({ path, message }) => ({
    field: [COMMAND_KEY, ...path].join("."),
    description: message,
  }));
  throw new A2aRefusal("INVALID_COMMAND_ARGS", findings.map(({ message }) => message).join("; "), violations);
}

async function fire(deployment: Deployment, found: A2aStart, args: Json, message: SentMessage): Promise<Outcome> {
  const work = await workFor(deployment, found, message, args);
  if ("refusal" in work)
    throw new A2aRefusal("INVALID_COMMAND_ARGS", work.refusal, [{ field: COMMAND_KEY, description: work.refusal }]);
  return post(deployment, { message, otherwise: work, isCommand: true });
}

export async function obey(deployment: Deployment, envelope: Json, message: SentMessage): Promise<Outcome> {
  const { op: name, ...args } = isObject(envelope) ? envelope : {};
  if (typeof name !== "string") throw new A2aRefusal("UNKNOWN_OP", `${COMMAND_KEY} must be an object with an op`);
  const { sender } = message;
  const builtIn = Object.hasOwn(OPS, name) ? OPS[name as BuiltInOp] : undefined;
  // Whatever has become of its workflow since, a repeated message gets the task that it began.
  const earlier = builtIn?.reply !== "message" && (await lookUpTask(deployment, sender, workIdOf(message)));
  if (earlier) return earlier.run ? { run: earlier.run.id } : { deed: null };
  if (builtIn) return perform(deployment, name, builtIn, args, message);

  const found = await findA2aStart(deployment, ({ terms }) => terms.command === name);
  if (found && mayCommand(sender, found.definition, found.terms)) return fire(deployment, found, args, message);
  if (found && maySeeWorkflow(sender, found.definition)) throw forbidden(name);
  const { ops, commands = [] } = await vocabularyOf(deployment, sender);
  const shown = shorten(name, 130);
  const known = [...ops, ...commands].map(({ op }) => op);
  throw new A2aRefusal("UNKNOWN_OP", `there is no op "${shown}"${didYouMean(shown, known)}`);
}
