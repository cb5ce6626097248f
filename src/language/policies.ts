/** The policies that wrap each attempt of a step: `cache` on most kinds, `breaker` and `rate` on the `remote` ones. */
import { z } from "zod";
import type { Expression } from "../expressions/expression.ts";
import { templated } from "../expressions/fields.ts";
import type { Kind } from "../kinds/kind.ts";
import type { BreakerTerms } from "../protocol/policies.ts";
import { positiveDuration, type Rate, rate } from "../values/duration.ts";
import type { JsonObject } from "../values/json.ts";
import { refused } from "../values/shapes.ts";
import { hashOf } from "./hash.ts";

export interface Policies {
  /** `version` changes with any edit of the step, which so gets none of the outputs of what it was. */
  cache?: { key?: Expression; ttlMs: number; version: string };
  breaker?: BreakerTerms;
  rate?: Rate;
}

const cache = z.strictObject({ key: templated().optional(), ttl: positiveDuration.prefault("30d") });
const noCache = refused("is not for a wait, a finish or a step with a body");
const noSharing = refused("would hand one principal's artifact to the runs of another");
const breaker = z
  .strictObject({ failures: z.int().min(1), cooldown: positiveDuration })
  .transform(({ failures, cooldown }): BreakerTerms => ({ failures, cooldownMs: cooldown }));

const onCacheable = { cache: cache.optional() };
const onRemote = { breaker: breaker.optional(), rate: rate.optional() };

export function policyShapeOf({ name, group, contains, remote }: Kind): Record<string, z.ZodType> {
  if (group === "start") return {};
  if (group === "wait" || contains || name === "finish") return { cache: noCache };
  if (name.startsWith("artifact.")) return { cache: noSharing };
  return { ...onCacheable, ...(remote && onRemote) };
}

export function policiesOf(kind: Kind, literals: Record<string, unknown>, written: JsonObject): Policies | undefined {
  const { cache } = literals as z.output<z.ZodObject<typeof onCacheable>>;
  const { breaker, rate } = (kind.remote ? literals : {}) as z.output<z.ZodObject<typeof onRemote>>;
  if (!cache && !breaker && !rate) return undefined;
  return {
    cache: cache && { key: cache.key, ttlMs: cache.ttl, version: hashOf(written) },
    breaker,
    rate,
  };
}
