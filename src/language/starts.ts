/** What must hold before a run exists: its inputs and its key. */
import { type Environment, Meter } from "../expressions/expression.ts";
import { asText, isObject, type Json, type JsonObject } from "../values/json.ts";
import { didYouMean, messageOf, shorten } from "../values/text.ts";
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
export function payloadByHand({ kind }: Step, principal: string | null, now: number): Json {
  const own: JsonObject = { once: { fired_at: now }, schedule: { scheduled_for: now }, loop: { iteration: 0 } };
  return own[kind.name] ?? { requested_by: principal };
}

/** Any principal who sees its workflow may fire it. */
export const isOpenToAll = ({ kind }: Step): boolean => kind.name === "manual" || kind.name === "a2a";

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
  const { start, payload, given, instance, now } = firing;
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
      if (given === undefined || isOpenToAll(start)) throw error;
    });
    const { inputs: own = {} } = { ...start.literals, ...rendered } as {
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
