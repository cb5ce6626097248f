import { z } from "zod";
import { cronPattern, instantOf, nextOccurrence, timeZone } from "../../values/cron.ts";
import { MAX_DURATION_MS } from "../../values/limits.ts";
import { messageOf } from "../../values/text.ts";
import { atMostOneOf } from "../fields.ts";
import { defineKind, done, fail } from "../kind.ts";

/** A smaller number is a time in 1973 or before, and far more likely counts seconds. */
const LEAST_EPOCH_MS = 1e11;

const moment = z.union([z.string(), z.int()]).superRefine((given, context) => {
  if (typeof given === "number" && given < LEAST_EPOCH_MS)
    context.addIssue(`a number is milliseconds since the epoch, and ${given} looks like seconds`);
  try {
    if (typeof given === "string") instantOf(given, "UTC");
  } catch (error) {
    context.addIssue(messageOf(error));
  }
});

export const scheduleWait = defineKind({
  name: "schedule.wait",
  group: "wait",
  summary: "Waits until a date and time, or for the next occurrence of a cron pattern",
  output: ["scheduled_for"],
  fields: { until: moment.optional(), cron: cronPattern.optional(), tz: timeZone.default("UTC") },
  check: (written) =>
    "until" in written || "cron" in written
      ? atMostOneOf(written, "until", "cron")
      : [{ path: [], message: "a schedule.wait needs `until` or `cron`" }],
  begin({ until, cron, tz }, { now }) {
    const at = cron ? nextOccurrence(cron, tz, now) : typeof until === "string" ? instantOf(until, tz) : until;
    if (at === undefined || at - now > MAX_DURATION_MS)
      return fail("that time is past the limit of 100 years from now");
    return at <= now ? done({ scheduled_for: at }) : { type: "sleep", forMs: at - now, memo: at };
  },
  onWake: (at: number) => done({ scheduled_for: at }),
});
