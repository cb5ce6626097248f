/** The starts that listen for one event. Announcing only reads, so runs that end together do not queue here. */
import type { Expression } from "../../expressions/expression.ts";
import type { Lineage, StartRef } from "../../protocol/triggers.ts";
import { defineObject } from "../keeper.ts";
import { fire, isTrue, startOf } from "./firing.ts";
import { LISTENING, listeningStarts } from "./listening.ts";

const union = (...lists: string[][]): string[] => [...new Set(lists.flat())];

/**
 * A chain of events never returns to a workflow that it came through. That alone would let n watchers of each other
 * make n! runs, so a watcher that the chain has started before does not start the others that it has started.
 */
function lineageFor(watcher: string, { causes, started, messageDepth }: Lineage, watchers: string[]): Lineage {
  const all = union(started, watchers);
  return { causes: started.includes(watcher) ? union(causes, all) : causes, started: all, messageDepth };
}

export const event = defineObject(
  "Event",
  {
    ...LISTENING,

    async announce(ctx, { payload, lineage }) {
      const chosen: StartRef[] = [];
      for (const ref of await listeningStarts(ctx)) {
        if (lineage.causes.includes(ref.workflow)) continue;
        const filter = (await startOf(ctx, ref)).literals.filter as Expression | undefined;
        if (!filter || (await isTrue(ctx, ref, "filter", filter, { payload }))) chosen.push(ref);
      }
      const watchers = chosen.map(({ workflow }) => workflow);
      const runs: string[] = [];
      for (const ref of chosen) {
        const more = { lineage: lineageFor(ref.workflow, lineage, watchers) };
        const run = await fire(ctx, ref, { event: ctx.key, payload }, more);
        if (run) runs.push(run);
      }
      return runs;
    },
  },
  { shared: ["announce"], small: true, exposed: true },
);
