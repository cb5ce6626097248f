/** The kind registry as plain data, for the designer's forms and for the model that writes workflows. */
import { z } from "zod";
import type { Kind } from "../kinds/kind.ts";
import { KINDS } from "../kinds/registry.ts";
import type { JsonObject } from "../values/json.ts";
import { isAccepted } from "../values/shapes.ts";
import { renderedShapeOf } from "./fields.ts";
import { toJsonSchema } from "./published-schema.ts";
import { literalShapeOf } from "./step.ts";
import { documentSchema } from "./workflow.ts";

export interface KindRecord {
  name: string;
  aliases: string[];
  /** For a form of `wait`: the `on` that chooses it. */
  form: string | null;
  /** The record is for steps that have this field. */
  variant: string | null;
  group: Kind["group"];
  summary: string;
  contains: NonNullable<Kind["contains"]> | null;
  /** Of its own fields. */
  schema: JsonObject;
  /** The properties of the listing's `common` that it takes. */
  common: string[];
}

export type KindListing = { kinds: KindRecord[]; common: JsonObject; workflow: JsonObject };

const WITHOUT_EFFECT = ["idempotent", "otel"];

function describe(): KindListing {
  const shared: Record<string, z.ZodType> = {};
  function recordOf(kind: Kind, variant: string | null): KindRecord {
    const { name, aliases = [], form = null, group, summary, contains = null } = kind;
    const own = { ...kind.fields, ...kind.literals };
    const common = Object.entries({ ...literalShapeOf(kind), ...renderedShapeOf(kind) }).filter(
      ([key, schema]) => !(key in own) && key !== "kind" && !WITHOUT_EFFECT.includes(key) && isAccepted(schema),
    );
    Object.assign(shared, Object.fromEntries(common));
    const schema = toJsonSchema(z.strictObject(own));
    return { name, aliases, form, variant, group, summary, contains, schema, common: common.map(([key]) => key) };
  }
  const kinds = KINDS.flatMap((kind) => [
    recordOf(kind, null),
    ...(kind.variant ? [recordOf(kind.variant.kind, kind.variant.field)] : []),
  ]);
  return { kinds, common: toJsonSchema(z.strictObject(shared)), workflow: toJsonSchema(documentSchema) };
}

let listing: KindListing | undefined;

export function kindListing(): KindListing {
  listing ??= describe();
  return listing;
}
