/** A key for each queued run. It stands apart from its pool, whose small state comes whole with every call. */
import type { QueuePlace } from "../../protocol/admission.ts";
import { defineObject } from "../keeper.ts";

const MAX_READS = 1000;

const nameOf = ({ lane, at }: QueuePlace): string => `${lane}/${at}`;

export const queue = defineObject("Queue", {
  async put(ctx, { run, place }) {
    ctx.set(nameOf(place), run);
    return null;
  },

  async remove(ctx, { run, place }) {
    const isThere = (await ctx.get<string>(nameOf(place))) === run;
    if (isThere) ctx.clear(nameOf(place));
    return isThere;
  },

  async pull(ctx, { from: { lane, at }, step, span, count }) {
    const runs: string[] = [];
    const end = Math.min(span, MAX_READS);
    let passed = 0;
    // A cancelled run leaves its place empty. Each read is twice as wide as the last, so a gap takes few round trips.
    for (let width = count; runs.length < count && passed < end; width *= 2) {
      const length = Math.min(width, end - passed);
      const names = Array.from({ length }, (_, index) => nameOf({ lane, at: at + step * (passed + index) }));
      for (const [index, run] of (await ctx.getAll<string>(names)).entries()) {
        if (runs.length === count) break;
        passed++;
        if (run === null) continue;
        runs.push(run);
        ctx.clear(names[index] as string);
      }
    }
    return { runs, passed };
  },
});
