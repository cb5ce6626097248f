import { type Action, fail, type Success } from "../../kinds/kind.ts";
import { type Letter, letter } from "../../protocol/letters.ts";
import type { Json } from "../../values/json.ts";
import { MIB } from "../../values/limits.ts";
import { bounded } from "../../values/size.ts";
import { messageOf, sha256 } from "../../values/text.ts";
import { failAttempt, succeed } from "../conclusions.ts";
import type { Machine } from "../machine.ts";
import { compute } from "../names.ts";
import type { Place } from "../place.ts";
import type { Check, Clearance } from "./clearance.ts";

/** An entry is one message, and may hold its output twice. */
const MAX_OUTPUT_BYTES = 8 * MIB;

/** False if the key cannot be rendered, which fails the attempt. */
export async function findCacheKey(
  machine: Machine,
  place: Place,
  clearance: Clearance,
  action: Action,
): Promise<boolean> {
  const { policies, fields, site } = place.step;
  const { key, version } = policies?.cache ?? {};
  const found = await compute(machine, place, async (context, environment) => {
    // The expressions of a step that only computes can read what none of its fields holds.
    const computed = action.type === "done" ? action : null;
    const subject = key ? await context.evaluate(key) : [await fields.fill(environment), computed];
    return sha256(JSON.stringify([version, bounded(subject as Json)]));
  });
  if ("error" in found) await failAttempt(machine, place, fail(`cache.key: ${messageOf(found.error)}`));
  else clearance.cacheKey = `${machine.state.workflow}/${site}/${found.value}`;
  return "value" in found;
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
