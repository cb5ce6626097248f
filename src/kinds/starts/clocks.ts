/** The starts that time fires. */
import { z } from "zod";
import { condition } from "../../expressions/fields.ts";
import { cronPattern, timeZone } from "../../values/cron.ts";
import { duration, positiveDuration } from "../../values/duration.ts";
import { atMostOneOf } from "../fields.ts";
import { defineStart } from "./start.ts";

const clock = z.object({
  cron: cronPattern.optional(),
  every: positiveDuration.optional(),
  at: duration.optional(),
  tz: timeZone.default("UTC"),
  jitter: duration.default(0),
  catch_up: z.enum(["none", "one", "all"]).default("none"),
});

export type Clock = z.output<typeof clock>;

export const schedule = defineStart({
  name: "schedule",
  summary: "Starts a run at each occurrence of a cron pattern or an interval, or once after a delay",
  output: ["scheduled_for"],
  literals: clock.shape,
  check: (written) =>
    ["cron", "every", "at"].some((key) => key in written)
      ? [...atMostOneOf(written, "every", "cron"), ...atMostOneOf(written, "every", "at")]
      : [{ path: [], message: "a schedule needs `cron`, `every` or `at`" }],
  warn(written) {
    if (typeof written.at === "string" && /\d[:-]\d|\d ?[ap]m/i.test(written.at))
      return [{ path: ["at"], message: 'at is a delay from the arming; for a time, write cron, such as "0 9 * * *"' }];
    return "tz" in written && !("cron" in written) ? [{ path: ["tz"], message: "tz has no effect without cron" }] : [];
  },
  keeper: (_, key) => ({ service: "Schedule", key }),
});

const pace = z.object({
  interval: duration.default(0),
  delay: duration.default(0),
  until: condition.optional(),
  max_iterations: z.int().min(1).optional(),
  backoff: z
    .strictObject({ initial: positiveDuration, max: positiveDuration.optional() })
    .refine(({ initial, max = initial }) => max >= initial, { error: "max must not be shorter than initial" })
    .optional(),
});

export type Pace = z.output<typeof pace>;

export const loop = defineStart({
  name: "loop",
  summary: "Starts a run when the workflow is armed, and another after each one ends",
  output: ["iteration"],
  literals: pace.shape,
  localNames: () => ["outcome", "last"],
  keeper: (_, key) => ({ service: "Loop", key }),
});
