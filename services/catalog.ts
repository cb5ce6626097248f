/** Which workflows exist, and which are armed. Runs never call it: gateways cache what it says. */
import * as restate from "@restatedev/restate-sdk";
import type { Catalog, CatalogChange, CatalogEntry } from "../src/protocol/catalog.ts";
import { checkFormat, FORMAT } from "../src/protocol/format.ts";
import { arm } from "./arming.ts";
import { defineObject, exclusive, type Host, shared } from "./handlers.ts";

const KEY = "catalog";

async function read(ctx: restate.ObjectSharedContext): Promise<Catalog | null> {
  const catalog = await ctx.get<Catalog & { format: number }>(KEY);
  if (catalog) checkFormat(catalog);
  return catalog;
}

export function catalogService(host: Host): restate.VirtualObjectDefinition<string, unknown> {
  /** Stores the catalog, and arms each workflow that was not armed with this very definition `before`. */
  async function write(ctx: restate.ObjectContext, catalog: Catalog, before: CatalogEntry[]): Promise<void> {
    ctx.set(KEY, { ...catalog, format: FORMAT });
    const armed = new Set(before.filter((entry) => entry.armed).map(({ hash }) => hash));
    for (const entry of catalog.entries)
      if (entry.armed && !armed.has(entry.hash)) await arm(ctx, host, entry, catalog.settings);
  }

  async function change(ctx: restate.ObjectContext, name: string, entry?: CatalogEntry): Promise<CatalogChange> {
    const catalog = await read(ctx);
    if (!catalog) throw new restate.TerminalError("no configuration has been applied yet", { errorCode: 503 });
    const earlier = catalog.entries.find((other) => other.name === name);
    if (earlier?.file) return { type: "owned", file: earlier.file };
    if (!earlier && !entry) return { type: "missing" };
    const others = catalog.entries.filter((other) => other !== earlier);
    await write(ctx, { ...catalog, entries: entry ? [...others, entry] : others }, catalog.entries);
    return { type: "changed" };
  }

  return defineObject(
    host,
    "Catalog",
    {
      apply: exclusive(async (ctx, { restarted, ...applied }) => {
        const { revision = 0, entries: before = [] } = (await read(ctx)) ?? {};
        if (applied.revision < revision) return { type: "stale", revision };
        const owned = new Set(applied.entries.map(({ name }) => name));
        const runtime = before.filter(({ file }) => file === null);
        const entries = [...applied.entries, ...runtime.filter(({ name }) => !owned.has(name))];
        await write(ctx, { ...applied, entries }, restarted ? [] : before);
        return { type: "applied", shadowed: runtime.map(({ name }) => name).filter((name) => owned.has(name)) };
      }),
      put: exclusive((ctx, entry) => change(ctx, entry.name, entry)),
      remove: exclusive((ctx, { name }) => change(ctx, name)),
      read: shared(read),
    },
    { enableLazyState: true },
  );
}
