import { letter } from "../../protocol/letters.ts";
import { type Asker, MAX_REASON_LENGTH } from "../../protocol/pauses.ts";
import { duration } from "../../values/duration.ts";
import { text } from "../../values/shapes.ts";
import { shorten } from "../../values/text.ts";
import { defineKind, done } from "../kind.ts";

export const pause = defineKind({
  name: "pause",
  group: "wait",
  summary: "Pauses the whole run until someone resumes it, or for a duration",
  output: ["paused_ms", "by"],
  fields: { duration: duration.optional(), reason: text.optional() },
  begin: ({ duration, reason }, { attemptId, self: waiter, now }) => ({
    type: "wait",
    memo: now,
    pauses: { reason: reason === undefined ? null : shorten(reason, MAX_REASON_LENGTH) },
    wakeInMs: duration,
    expire: letter("Wait", attemptId, "decide", { waiter, verdict: { type: "expired" } }),
    leave: [letter("Wait", attemptId, "run", null)],
  }),
  // A resume may have been acknowledged and still be on its way, so the duration claims the same promise.
  onWake(since: number, { attemptId, self: waiter }) {
    const verdict = { type: "heard", value: { by: null, reason: null } } as const;
    return { type: "wait", memo: since, tell: [letter("Wait", attemptId, "decide", { waiter, verdict })] };
  },
  onHeard: (value, since: number, { now }) => done({ paused_ms: now - since, by: (value as Asker).by }),
});
