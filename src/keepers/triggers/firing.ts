/** How every trigger makes a run. */

import { ulid } from "ulid";
import { type Expression, Meter } from "../../expressions/expression.ts";
import { holds } from "../../expressions/fields.ts";
import type { Step } from "../../language/definition.ts";
import { prepareStart } from "../../language/starts.ts";
import { letter } from "../../protocol/letters.ts";
import type { StartRequest } from "../../protocol/runs.ts";
import type { StartRef } from "../../protocol/triggers.ts";
import type { Json, JsonObject } from "../../values/json.ts";
import { MAX_LETTER_BYTES } from "../../values/limits.ts";
import { checkSize } from "../../values/size.ts";
import { messageOf } from "../../values/text.ts";
import type { SharedContext } from "../keeper.ts";

type Firer = Pick<SharedContext, "definition" | "once" | "send" | "log">;

export const startOf = async (ctx: Pick<Firer, "definition">, { hash, start }: StartRef): Promise<Step> =>
  (await ctx.definition(hash)).graph.byId.get(start) as Step;

export const nameOf = ({ workflow, start }: StartRef): string => `start "${start}" of workflow "${workflow}"`;

/** Evaluates the condition in a start's `field`. One that fails is false, and is logged. */
export async function isTrue(
  ctx: Pick<Firer, "once" | "log">,
  ref: StartRef,
  field: string,
  condition: Expression,
  names: JsonObject,
): Promise<boolean> {
  const verdict = await ctx.once(async ({ now, catalog }) => {
    const env = { instance: (await catalog()).settings.instance, ts: now };
    return holds(condition, { names: { env, ...names }, now, meter: new Meter(), random: Math.random }).catch(
      messageOf,
    );
  });
  if (typeof verdict === "string") ctx.log("warn", `the ${field} of ${nameOf(ref)} failed: ${verdict}`);
  return verdict === true;
}

type Extras = Partial<Pick<StartRequest, "id" | "lineage" | "principal" | "subscribers">>;

/** Or logs why its inputs make no run. */
async function requestFor(ctx: Firer, ref: StartRef, payload: Json, more: Extras): Promise<StartRequest | undefined> {
  const [definition, start] = [await ctx.definition(ref.hash), await startOf(ctx, ref)];
  const prepared = await ctx.once(async ({ now, catalog }) => {
    const { settings } = await catalog();
    try {
      const made = await prepareStart(definition, { start, payload, instance: settings.instance, now });
      checkSize("its payload with its inputs", [payload, made.inputs], MAX_LETTER_BYTES);
      return { id: ulid(now), settings, ...made };
    } catch (error) {
      return { refusal: messageOf(error) };
    }
  });
  if ("refusal" in prepared) {
    ctx.log("error", `${nameOf(ref)} made no run: ${prepared.refusal}`);
    return undefined;
  }
  return { hash: ref.hash, start: ref.start, payload, principal: null, ...prepared, ...more };
}

/** Gives the run's id, if it makes one. An `id` that is in use makes no second run. */
export async function fire(ctx: Firer, ref: StartRef, payload: Json, more: Extras = {}): Promise<string | undefined> {
  const request = await requestFor(ctx, ref, payload, more);
  if (request) ctx.send(letter("Run", request.id, "start", request));
  return request?.id;
}

/** Returns once the run exists, so that the next is made after it. Only for a keeper that no slice asks. */
export async function fireInOrder(ctx: SharedContext, ref: StartRef, payload: Json, more: Extras): Promise<void> {
  const request = await requestFor(ctx, ref, payload, more);
  if (request) await ctx.call("Run", request.id, "start", request);
}
