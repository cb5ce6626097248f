/** The `idempotency` field of the calls that are not plain HTTP. */
import { z } from "zod";
import { text } from "../../values/shapes.ts";
import type { StepContext } from "../kind.ts";

export const idempotency = z.union([z.boolean(), z.strictObject({ value: text.optional() })]).default(true);

export function keyOf(written: z.output<typeof idempotency>, { idempotencyKey }: StepContext): string | undefined {
  if (written === false) return undefined;
  return (written === true ? undefined : written.value) ?? idempotencyKey;
}
