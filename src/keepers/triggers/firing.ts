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

/** Gives the run's id, or logs why its inputs make no run. An `id` that is in use makes no second run. */
export async function fire(
  ctx: Firer,
  ref: StartRef,
  payload: Json,
  more: Partial<Pick<StartRequest, "id" | "lineage" | "principal" | "subscribers">> = {},
): Promise<string | undefined> {
  const [definition, start] = [await ctx.definition(ref.hash), await startOf(ctx, ref)];
  const prepared = await ctx.once(async ({ now, catalog }) => {
    const { settings } = await catalog();
    return prepareStart(definition, { start, payload, instance: settings.instance, now }).then(
      (inputs) => ({ id: ulid(now), settings, ...inputs }),
      (error) => ({ refusal: messageOf(error) }),
    );
  });
  if ("refusal" in prepared) {
    ctx.log("error", `${nameOf(ref)} made no run: ${prepared.refusal}`);
    return undefined;
  }
  const request = { hash: ref.hash, start: ref.start, payload, principal: null, ...prepared, ...more };
  ctx.send(letter("Run", request.id, "start", request));
  return request.id;
}
