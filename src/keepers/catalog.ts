/** Which workflows exist, and which are armed. No run calls it: each process caches what it says. */

import { clashOf } from "../language/clashes.ts";
import type { Act } from "../protocol/audit.ts";
import {
  type Applied,
  type Catalog,
  type CatalogChange,
  type CatalogEntry,
  QUIET,
  versionOf,
} from "../protocol/catalog.ts";
import { resizeDeployment, resizeWorkflows } from "./admission/resizing.ts";
import { record } from "./audit.ts";
import { type Context, defineObject } from "./keeper.ts";
import { releaseAll } from "./parking.ts";
import { tellRosters } from "./roster.ts";
import { redeclare } from "./streams/declaring.ts";
import { eventsHeardBy, forgetReaders, rearm } from "./triggers/arming.ts";

const KEY = "catalog";
/** How often the deployment has been paused. */
const PAUSES = "pauses";

const read = (ctx: Context): Promise<Catalog | null> => ctx.get<Catalog>(KEY);

async function write(ctx: Context, catalog: Catalog, before: CatalogEntry[], afresh = false): Promise<void> {
  const { entries } = catalog;
  // A run that finds its roster unloaded is cancelled, so that comes before anyone can start one.
  await tellRosters(ctx, "load", entries, before);
  ctx.set(KEY, { ...catalog, ambient: { ...catalog.ambient, events: await eventsHeardBy(ctx, entries) } });
  await resizeWorkflows(ctx, before, entries);
  await rearm(ctx, before, entries, afresh);
  await forgetReaders(ctx, before, entries);
  await tellRosters(ctx, "unload", before, entries);
}

/** An operator's arming or disarming outlasts edits and reloads, until the definition says the same. */
const succeeding = (earlier: CatalogEntry | undefined, entry: CatalogEntry): CatalogEntry =>
  earlier?.overridden && earlier.armed !== entry.armed ? { ...entry, armed: earlier.armed, overridden: true } : entry;

async function clashIn(ctx: Context, { hash }: CatalogEntry, others: CatalogEntry[]): Promise<string | undefined> {
  const definitions = await Promise.all(others.map((other) => ctx.definition(other.hash)));
  return clashOf(await ctx.definition(hash), definitions)?.message;
}

/** What has become of each workflow, for the audit trail. */
function actsBetween(before: CatalogEntry[], after: CatalogEntry[], by: string | null): Omit<Act, "at">[] {
  const [old, fresh] = [before, after].map((entries) => new Map(entries.map((entry) => [entry.name, entry])));
  return [...new Set([...before, ...after].map(({ name }) => name))].flatMap((workflow) => {
    const [earlier, later] = [old?.get(workflow), fresh?.get(workflow)];
    if (earlier?.hash === later?.hash) return [];
    const action = earlier ? (later ? "workflow.changed" : "workflow.deleted") : "workflow.created";
    const file = (later ?? earlier)?.file ?? undefined;
    return { action, by, workflow, details: { hash: later?.hash, earlier_hash: earlier?.hash, file } };
  });
}

async function change(
  ctx: Context,
  by: string | null,
  name: string,
  entry?: CatalogEntry,
  replaces?: string | null,
): Promise<CatalogChange> {
  const catalog = await read(ctx);
  const earlier = catalog?.entries.find((other) => other.name === name);
  if (earlier?.file) return { type: "owned", file: earlier.file };
  if (!catalog || (!earlier && !entry)) return { type: "missing" };
  // A repeat of the same put is no conflict.
  if (earlier && replaces !== undefined && ![replaces, entry?.text].includes(versionOf(earlier))) {
    const state = replaces === null ? "exists already" : "has been changed since that version was read";
    return { type: "clash", message: `workflow "${name}" ${state}` };
  }
  const others = catalog.entries.filter((other) => other !== earlier);
  const clash = entry && (await clashIn(ctx, entry, others));
  if (clash) return { type: "clash", message: clash };
  const later = entry && succeeding(earlier, entry);
  const entries = later ? [...others, later] : others;
  await write(ctx, { ...catalog, entries }, catalog.entries);
  await record(ctx, actsBetween(catalog.entries, entries, by));
  return { type: "changed", armed: later?.armed ?? false };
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
      const configured = new Map(before.flatMap((entry) => (entry.file === null ? [] : [[entry.name, entry]])));
      const own = applied.entries.map((entry) => succeeding(configured.get(entry.name), entry));
      const entries = [...own, ...runtime.filter(({ name }) => !owned.has(name))];
      for (const entry of entries.slice(own.length)) {
        const clash = await clashIn(ctx, entry, own);
        if (clash) ctx.log("warn", `workflow "${entry.name}" has lost a webhook to the configuration: ${clash}`);
      }
      resizeDeployment(ctx, settings?.maxRuns, applied.settings.maxRuns);
      await redeclare(ctx, streams, applied.streams);
      await write(ctx, { ...applied, entries, ambient }, before, restarted);
      await record(ctx, actsBetween(before, entries, null));
      if (ambient.pause) ctx.log("warn", `no step starts: ${ambient.pause.by} has paused the deployment`);
      return { type: "applied", shadowed: runtime.map(({ name }) => name).filter((name) => owned.has(name)) };
    },
    put: (ctx, { replaces, by = null, ...entry }) => change(ctx, by, entry.name, entry, replaces),
    remove: (ctx, { name, by = null }) => change(ctx, by, name),
    async arm(ctx, { name, armed, by = null }): Promise<CatalogChange> {
      const catalog = await read(ctx);
      const earlier = catalog?.entries.find((entry) => entry.name === name);
      if (!catalog || !earlier) return { type: "missing" };
      if (earlier.armed !== armed) {
        const later: CatalogEntry = { ...earlier, armed, overridden: earlier.overridden ? undefined : true };
        const entries = catalog.entries.map((entry) => (entry === earlier ? later : entry));
        await write(ctx, { ...catalog, entries }, catalog.entries);
        await record(ctx, [{ action: armed ? "workflow.armed" : "workflow.disarmed", by, workflow: name }]);
      }
      return { type: "changed", armed };
    },
    async pause(ctx, asker) {
      const catalog = (await read(ctx)) as Catalog;
      if (catalog.ambient.pause) return catalog.ambient.pause;
      const number = ((await ctx.get<number>(PAUSES)) ?? 0) + 1;
      const pause = { ...asker, number, at: await ctx.once(({ now }) => now) };
      ctx.set(PAUSES, number);
      ctx.set(KEY, { ...catalog, ambient: { ...catalog.ambient, pause } });
      ctx.log("warn", `${asker.by} paused the deployment${asker.reason ? `: ${asker.reason}` : ""}`);
      await record(ctx, [{ action: "deployment.paused", by: asker.by, details: { reason: asker.reason } }]);
      return pause;
    },
    async resume(ctx, asker) {
      const catalog = (await read(ctx)) as Catalog;
      const { pause, ...ambient } = catalog.ambient;
      if (!pause) return null;
      ctx.set(KEY, { ...catalog, ambient });
      releaseAll(ctx, { ...asker, number: pause.number });
      ctx.log("info", `${asker.by} resumed the deployment${asker.reason ? `: ${asker.reason}` : ""}`);
      await record(ctx, [{ action: "deployment.resumed", by: asker.by, details: { reason: asker.reason } }]);
      return null;
    },
    read,
  },
  { shared: ["read"], small: true, exposed: true, reads: ["read"] },
);
