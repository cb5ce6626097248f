/** Tells a step how other runs stand. It reads their summaries, which waits for no slice. */
import { letter } from "../../protocol/letters.ts";
import { isOpenTo, isRunId } from "../../protocol/reach.ts";
import type { RunSummary } from "../../protocol/runs.ts";
import { defineStateless } from "../keeper.ts";

export const lookup = defineStateless("Lookup", {
  async summaries(ctx, { runs, onlyOf }) {
    const found = await ctx.callAll<RunSummary | null>(
      runs.filter(isRunId).map((run) => letter("Run", run, "summary", null)),
    );
    const byId = new Map(found.flatMap((run) => (run && isOpenTo(run, onlyOf) ? [[run.id, run]] : [])));
    return runs.map((run) => byId.get(run) ?? null);
  },
});
