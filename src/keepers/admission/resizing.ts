/** Tells the pools of a changed limit, so that a queue need not wait for the next start to hear of it. */
import { DEPLOYMENT_POOL } from "../../protocol/admission.ts";
import type { CatalogEntry } from "../../protocol/catalog.ts";
import { letter } from "../../protocol/letters.ts";
import type { SharedContext } from "../keeper.ts";

function resize(ctx: SharedContext, pool: string, before: number | undefined, after: number | undefined): void {
  if (before !== after) ctx.send(letter("Pool", pool, "resize", { limit: after ?? null }));
}

export const resizeDeployment = (ctx: SharedContext, before: number | undefined, after: number | undefined): void =>
  resize(ctx, DEPLOYMENT_POOL, before, after);

/** Nobody knows the pools of a workflow's keys. Each hears with its next run. */
export async function resizeWorkflows(
  ctx: SharedContext,
  before: CatalogEntry[],
  after: CatalogEntry[],
): Promise<void> {
  const hashes = new Map(before.map(({ name, hash }) => [name, hash]));
  for (const { name, hash } of after) {
    const earlier = hashes.get(name) ?? hash;
    if (earlier === hash) continue;
    const [old, { concurrency }] = [await ctx.definition(earlier), await ctx.definition(hash)];
    if (!concurrency?.byKey) resize(ctx, name, old.concurrency?.maxRuns, concurrency?.maxRuns);
  }
}
