import { z } from "zod";
import type { JoinOutcome } from "../../protocol/children.ts";
import { letter } from "../../protocol/letters.ts";
import { boundOf } from "../../protocol/reach.ts";
import { MAX_ELEMENTS, MAX_REQUEST_BYTES } from "../../values/limits.ts";
import { oneOrMany } from "../../values/shapes.ts";
import { checkFits } from "../../values/size.ts";
import { runId } from "../fields.ts";
import { type Action, defineKind, done, fail, failForGood } from "../kind.ts";

type Memo = { min: number; partials: boolean };

export const join = defineKind({
  name: "join",
  group: "wait",
  summary: "Waits for several runs to end",
  output: "how each ended, by its handle",
  fields: { handles: oneOrMany(runId), min: z.int().min(1).optional(), partials: z.boolean().default(false) },
  begin({ handles: given, min: least, partials }, { run, self: waiter, attemptId: id }): Action<Memo> {
    if (given.length > MAX_ELEMENTS) return fail(`${given.length} handles are over the limit of ${MAX_ELEMENTS}`);
    const handles = [...new Set(given)];
    const min = least ?? handles.length;
    checkFits(handles, MAX_REQUEST_BYTES);
    if (min > handles.length) return fail(`min is ${min}, but handles names only ${handles.length}`);
    if (handles.includes(run.id)) return fail("a run cannot wait for its own end");
    if (!min) return done({});
    return {
      type: "wait",
      memo: { min, partials },
      waitsFor: `the end of ${min} of its ${handles.length} handles`,
      tell: [letter("Join", id, "open", { waiter, handles, min, onlyOf: boundOf(run)?.id })],
      expire: letter("Join", id, "expire", null),
      leave: [letter("Join", id, "close", null)],
    };
  },
  onHeard(value, { min, partials }: Memo) {
    const outcome = value as JoinOutcome;
    if ("refusal" in outcome) return failForGood(outcome.refusal);
    const { results, timedOut } = outcome;
    if (!timedOut) return done(results);
    if (partials) return done({ partial: true, results });
    return { ...fail(`timed out with ${Object.keys(results).length} of ${min} handles ended`), timedOut };
  },
});
