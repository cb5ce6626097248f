import type { Environment } from "../../expressions/expression.ts";
import type { Action, StepContext, Success } from "../../kinds/kind.ts";
import type { Step } from "../../language/definition.ts";
import { type Letter, letter } from "../../protocol/letters.ts";
import type { Json } from "../../values/json.ts";
import { MIB } from "../../values/limits.ts";
import { bounded } from "../../values/size.ts";
import { messageOf, sha256 } from "../../values/text.ts";
import { succeed } from "../conclusions.ts";
import type { Place } from "../place.ts";
import type { Check, Clearance } from "./clearance.ts";

/** An entry is one message, and may hold its output twice. */
const MAX_OUTPUT_BYTES = 8 * MIB;

/** In the rendering that gave the action, so that both have read the same memory. */
export async function cacheKeyOf(
  { policies, fields, site }: Step,
  action: Action,
  { evaluate, run }: StepContext,
  environment: Environment,
): Promise<string> {
  const { key, version } = policies?.cache ?? {};
  // The expressions of a step that only computes, and a model step's `reads`, can read what none of its fields holds.
  const computed = action.type === "done" || action.type === "consult" ? action : null;
  try {
    const subject = key ? await evaluate(key) : [await fields.fill(environment), computed];
    return `${run.workflow}/${site}/${sha256(JSON.stringify([version, bounded(subject as Json)]))}`;
  } catch (error) {
    throw new Error(`cache.key: ${messageOf(error)}`);
  }
}

export const cacheCheck: Check = {
  question: (_machine, _place, { cacheKey }) => letter("Cache", cacheKey, "get", null),
  async hear(machine, place, _clearance, reply) {
    const { entry } = reply as { entry: Success | null };
    if (!entry) return true;
    machine.history.push({ at: machine.now, type: "cache.hit", step: place.id });
    await succeed(machine, place, entry);
    return false;
  },
};

export function cacheEntry({ step, state }: Place, { cacheKey }: Clearance, success: Success): Letter | undefined {
  const cache = step.policies?.cache;
  if (!cache || (state.output && "size" in state.output && state.output.size > MAX_OUTPUT_BYTES)) return undefined;
  const { tell: _, ...entry } = success;
  return letter("Cache", cacheKey, "put", { entry: entry as Json, ttlMs: cache.ttlMs });
}
