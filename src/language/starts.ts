/** What must hold before a run exists: its inputs and its key. */
import { type Environment, Meter } from "../expressions/expression.ts";
import { asText, isObject, type Json, type JsonObject } from "../values/json.ts";
import { messageOf } from "../values/text.ts";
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

/** What a start gives when someone fires it, and not its trigger. */
export const payloadByHand = ({ kind }: Step, principal: string | null, now: number): Json =>
  kind.name === "once" ? { fired_at: now } : { requested_by: principal };

export async function prepareStart(
  definition: Definition,
  firing: Firing,
): Promise<{ inputs: Json; key: string | null }> {
  const { start, payload, given, instance, now } = firing;
  const seeing = (more: JsonObject): Environment => ({
    names: { payload, env: { instance, ts: now }, ...more },
    now,
    meter: new Meter(),
    random: Math.random,
  });
  let subject = `the inputs of start "${start.id}"`;
  try {
    const { inputs: own = {} } = { ...start.literals, ...(await start.fields.render(seeing({}))) } as {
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
