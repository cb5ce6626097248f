/** What must hold before a run exists: its inputs and its key. */

import { type Environment, Meter } from "../expressions/expression.ts";
import type { Principal } from "../protocol/principals.ts";
import type { StartRequest } from "../protocol/runs.ts";
import { asText, isObject, type Json, type JsonObject, valueAt } from "../values/json.ts";
import { didYouMean, messageOf, shorten } from "../values/text.ts";
import { a2aTermsOf } from "./commands.ts";
import type { Definition, Step } from "./definition.ts";

const MAX_KEY_LENGTH = 512;

export class BadInputsError extends Error {}

export interface Firing {
  start: Step;
  payload: Json;
  /** The caller's inputs, which go over the start's own. */
  given?: Json;
  instance: string;
  now: number;
}

type Asker = Pick<StartRequest, "id" | "principal" | "actor" | "conversation">;

/** What a start gives when someone fires it, and not its trigger. An `a2a` start takes their inputs as its `args`. */
export function payloadByHand(start: Step, by: Asker, now: number, given: Json = {}): Json {
  const { kind } = start;
  const { principal, actor, conversation = null } = by;
  const terms = a2aTermsOf(start);
  if (terms) {
    const sender = { principal, role: actor?.role ?? null, conversation, task: by.id, message_id: null };
    return { command: terms.command ?? null, args: given, text: "", parts: [], ...sender };
  }
  const own: JsonObject = { once: { fired_at: now }, schedule: { scheduled_for: now }, loop: { iteration: 0 } };
  return own[kind.name] ?? { requested_by: principal };
}

/** A principal who sees its workflow may fire it by hand, if its `roles` allow. */
export const isOpenToAll = ({ kind, literals }: Step): boolean =>
  kind.name === "manual" || (kind.name === "a2a" && !literals.into);

/** Why someone who sees its workflow, and is no operator, may not fire it by hand. */
export function barToFiring(start: Step, { role }: Principal): string | undefined {
  if (!isOpenToAll(start)) return `only an operator may fire a ${start.kind.name} start`;
  if (a2aTermsOf(start)?.roles?.includes(role) === false)
    return `the roles of start "${start.id}" do not include ${role}`;
}

/** Gives the `args` in the payload of an `a2a` start, if they fit its schema. */
export function checkArguments(start: Step, payload: Json): Json {
  const args = valueAt(payload, ["args"]) ?? {};
  const mismatch = a2aTermsOf(start)?.schema?.mismatch(args, "args");
  if (mismatch) throw new BadInputsError(mismatch);
  return args;
}

/** The start that is named, or the one that is meant to be fired by hand. */
export function findStart({ name, starts }: Definition, named: string | undefined): Step {
  const usual = (): Step | undefined =>
    ["manual", "once", "a2a"].flatMap((kind) => starts.filter((start) => start.kind.name === kind))[0] ?? starts[0];
  const start = named === undefined ? usual() : starts.find(({ id }) => id === named);
  if (start) return start;
  const ids = starts.map(({ id }) => id);
  throw new BadInputsError(
    `workflow "${name}" has no start "${shorten(named ?? "", 70)}"${didYouMean(named ?? "", ids)}`,
  );
}

export async function prepareStart(
  definition: Definition,
  firing: Firing,
): Promise<{ inputs: Json; key: string | null }> {
  const { start, payload, instance, now } = firing;
  const args = a2aTermsOf(start) && checkArguments(start, payload);
  const given = args === undefined ? firing.given : undefined;
  const seeing = (more: JsonObject): Environment => ({
    names: { payload, env: { instance, ts: now }, ...more },
    now,
    meter: new Meter(),
    random: Math.random,
  });
  let subject = `the inputs of start "${start.id}"`;
  try {
    const rendered = await start.fields.render(seeing({})).catch((error) => {
      // A trigger that is fired by hand lacks the payload that its inputs read, so the caller's stand alone.
      if (given === undefined || start.kind.name === "manual") throw error;
    });
    const { inputs: own = isObject(args) ? args : {} } = { ...start.literals, ...rendered } as {
      inputs?: JsonObject;
    };
    const inputs = given === undefined || isObject(given) ? { ...own, ...given } : given;
    const mismatch = definition.inputs?.mismatch(inputs, "inputs");
    if (mismatch) throw new BadInputsError(mismatch);
    if (!definition.key) return { inputs, key: null };
    subject = "the workflow's key";
    const key = asText((await definition.key.render(seeing({ inputs, input: inputs }))) as Json);
    if (key.length > MAX_KEY_LENGTH) throw new Error(`it is over the limit of ${MAX_KEY_LENGTH} characters`);
    return { inputs, key };
  } catch (error) {
    throw error instanceof BadInputsError ? error : new BadInputsError(`${subject}: ${messageOf(error)}`);
  }
}
