/** Tells the keeper behind each start what a change of the catalog means for it. */
import type { CatalogEntry } from "../../protocol/catalog.ts";
import type { Letter } from "../../protocol/letters.ts";
import type { SharedContext } from "../keeper.ts";

type Trigger = Omit<Letter, "handler">;

/** By what stays the same when a definition changes, so that a redeployed trigger is never disarmed in between. */
async function triggersOf(ctx: SharedContext, entries: CatalogEntry[]): Promise<Map<string, Trigger>> {
  const triggers = new Map<string, Trigger>();
  for (const { name: workflow, hash } of entries) {
    for (const { id: start, kind, literals } of (await ctx.definition(hash)).starts) {
      const keeper = kind.keeper?.(literals, `${workflow}/${start}`);
      if (keeper)
        triggers.set(JSON.stringify([keeper, workflow, start]), { ...keeper, input: { workflow, hash, start } });
    }
  }
  return triggers;
}

const armedOnlyIn = (entries: CatalogEntry[], others: CatalogEntry[]): CatalogEntry[] => {
  const hashes = new Set(others.filter(({ armed }) => armed).map(({ hash }) => hash));
  return entries.filter(({ armed, hash }) => armed && !hashes.has(hash));
};

/** Returns once every trigger is in place. `afresh` also arms those that have not changed. */
export async function rearm(
  ctx: SharedContext,
  before: CatalogEntry[],
  after: CatalogEntry[],
  afresh: boolean,
): Promise<void> {
  const old = await triggersOf(ctx, armedOnlyIn(before, after));
  const current = await triggersOf(ctx, armedOnlyIn(after, afresh ? [] : before));
  await ctx.callAll([
    ...[...old].flatMap(([name, trigger]) => (current.has(name) ? [] : { ...trigger, handler: "disarm" })),
    ...[...current.values()].map((trigger) => ({ ...trigger, handler: "arm" })),
  ]);
}

/** A stream's reader keeps its place while it is disarmed, so it must hear when no workflow has its start any more. */
export async function forgetReaders(ctx: SharedContext, before: CatalogEntry[], after: CatalogEntry[]): Promise<void> {
  const onlyIn = (entries: CatalogEntry[], others: CatalogEntry[]): CatalogEntry[] => {
    const hashes = new Set(others.map(({ hash }) => hash));
    return entries.filter(({ hash }) => !hashes.has(hash));
  };
  const old = await triggersOf(ctx, onlyIn(before, after));
  const current = await triggersOf(ctx, onlyIn(after, before));
  const gone = [...old].filter(([name, { service }]) => service === "StreamReader" && !current.has(name));
  await ctx.callAll(gone.map(([, trigger]) => ({ ...trigger, handler: "forget" })));
}

export async function eventsHeardBy(ctx: SharedContext, entries: CatalogEntry[]): Promise<string[]> {
  const triggers = [...(await triggersOf(ctx, armedOnlyIn(entries, []))).values()];
  return [...new Set(triggers.flatMap(({ service, key }) => (service === "Event" && key ? key : [])))].sort();
}
