/** Which workflows exist, and which are armed. No run calls it: each process caches what it says. */

import { type Applied, type Catalog, type CatalogChange, type CatalogEntry, QUIET } from "../protocol/catalog.ts";
import { type Context, defineObject } from "./keeper.ts";
import { redeclare } from "./streams/declaring.ts";
import { rearm } from "./triggers/arming.ts";

const KEY = "catalog";

const read = (ctx: Context): Promise<Catalog | null> => ctx.get<Catalog>(KEY);

async function write(ctx: Context, catalog: Catalog, before: CatalogEntry[], afresh = false): Promise<void> {
  ctx.set(KEY, catalog);
  await rearm(ctx, before, catalog.entries, afresh);
}

async function change(ctx: Context, name: string, entry?: CatalogEntry): Promise<CatalogChange> {
  const catalog = await read(ctx);
  const earlier = catalog?.entries.find((other) => other.name === name);
  if (earlier?.file) return { type: "owned", file: earlier.file };
  if (!catalog || (!earlier && !entry)) return { type: "missing" };
  const others = catalog.entries.filter((other) => other !== earlier);
  await write(ctx, { ...catalog, entries: entry ? [...others, entry] : others }, catalog.entries);
  return { type: "changed" };
}

export const catalog = defineObject(
  "Catalog",
  {
    async apply(ctx, { restarted, ...applied }): Promise<Applied> {
      const { revision = 0, entries: before = [], ambient = QUIET, streams, settings } = (await read(ctx)) ?? {};
      if (applied.revision < revision) return { type: "stale", revision };
      // A process without a gateway may not know where the gateways are.
      applied.settings.urls ??= settings?.urls;
      const owned = new Set(applied.entries.map(({ name }) => name));
      const runtime = before.filter(({ file }) => file === null);
      const entries = [...applied.entries, ...runtime.filter(({ name }) => !owned.has(name))];
      await redeclare(ctx, streams, applied.streams);
      await write(ctx, { ...applied, entries, ambient }, before, restarted);
      return { type: "applied", shadowed: runtime.map(({ name }) => name).filter((name) => owned.has(name)) };
    },
    put: (ctx, entry) => change(ctx, entry.name, entry),
    remove: (ctx, { name }) => change(ctx, name),
    read,
  },
  { shared: ["read"], small: true, exposed: true },
);
