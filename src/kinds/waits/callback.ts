import { z } from "zod";
import { positiveDuration } from "../../values/duration.ts";
import { isObject } from "../../values/json.ts";
import { jsonSchema } from "../../values/json-schema.ts";
import { defineKind, done } from "../kind.ts";

const UNIT_SECONDS = { minutes: 60, hours: 3600, days: 86_400 };

const counted = z
  .strictObject({ value: z.number().positive(), unit: z.enum(["minutes", "hours", "days"]) })
  .transform(({ value, unit }): z.input<typeof positiveDuration> => value * UNIT_SECONDS[unit])
  .pipe(positiveDuration);

/** Not a union: a map could be of either form, and then neither would explain its fault. */
const timeout = z.unknown().transform((written, context) => {
  const { data, error } = (isObject(written) && !("ms" in written) ? counted : positiveDuration).safeParse(written);
  for (const issue of error?.issues ?? []) context.addIssue({ ...issue });
  return data;
});

export const webhookWait = defineKind({
  name: "webhook.wait",
  group: "wait",
  summary: "Waits for one POST to a URL of its own; a timeout is no failure",
  output: ["webhook_received", "timed_out", "body", "headers"],
  defaultTimeoutMs: 24 * 3_600_000,
  fields: { timeout: timeout.optional() },
  literals: { schema: jsonSchema.optional() },
  callback: ({ schema }) => ({
    schema,
    outputOf: ({ body, headers }) => ({ webhook_received: true, timed_out: false, body, headers }),
  }),
  begin: () => ({ type: "callback" }),
  onHeard: done,
  onTimeout: () => done({ webhook_received: false, timed_out: true, body: null, headers: {} }),
});
