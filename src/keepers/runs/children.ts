/**
 * Starts and cancels the children of one run, so a cancellation cannot overtake the start. It does call `Run.start`,
 * so that a child exists before anyone knows its id. That is safe because no slice ever waits for this keeper.
 */

import type { Definition } from "../../language/definition.ts";
import { barToFiring, findStart, payloadByHand, prepareStart } from "../../language/starts.ts";
import type { CatalogEntry } from "../../protocol/catalog.ts";
import type { ChildNews, ChildOrder } from "../../protocol/children.ts";
import { blank, filled, type Letter, letter, replyTo } from "../../protocol/letters.ts";
import { admits } from "../../protocol/principals.ts";
import { type Ending, hasEnded, type RunSettings, type StartRequest } from "../../protocol/runs.ts";
import { mayRunByName } from "../../protocol/tools.ts";
import { messageOf, shorten } from "../../values/text.ts";
import { type Context, defineObject, type Outside } from "../keeper.ts";

/** Set while it is subscribed to the parent. Each other name is a tied child that has not ended. */
const WATCHING = "(watching)";

const cancelling = (child: string, reason: string): Letter =>
  letter("Run", child, "event", { type: "cancel", by: null, reason });

async function findEntry({ catalog }: Outside, { name, version = "" }: ChildOrder): Promise<CatalogEntry | null> {
  const find = async (fresh: boolean) => (await catalog({ fresh })).entries.find((entry) => entry.name === name);
  const cached = await find(false);
  return cached?.hash.startsWith(version) ? cached : ((await find(true)) ?? null);
}

async function requestFor(definition: Definition, order: ChildOrder, now: number, settings: RunSettings) {
  const { name, hash } = definition;
  const { version = "", heritage, rights } = order;
  if (!hash.startsWith(version))
    throw new Error(`workflow "${name}" is at version ${hash.slice(0, 12)}, not ${version}`);
  const start = findStart(definition, order.start);
  const bar = rights.start && barToFiring(start, rights.start);
  if (bar) throw new Error(bar);
  const payload = payloadByHand(start, heritage, now, order.inputs);
  const firing = { start, payload, given: order.inputs, instance: settings.instance, now };
  return { ...heritage, hash, start: start.id, payload, settings, ...(await prepareStart(definition, firing)) };
}

async function prepare(ctx: Context, order: ChildOrder): Promise<StartRequest | string> {
  const hash = order.hash ?? (await ctx.once((outside) => findEntry(outside, order)))?.hash;
  const definition = hash && (await ctx.definition(hash));
  const { workflow: bound, caller } = order.rights;
  if (
    !definition ||
    (bound && !admits(definition.access ?? {}, bound)) ||
    (caller && !mayRunByName(caller, definition))
  )
    return `there is no workflow "${shorten(order.name, 70)}"`;
  return ctx.once(async ({ now, catalog }) =>
    requestFor(definition, order, now, (await catalog()).settings).catch(messageOf),
  );
}

async function tie(ctx: Context, child: string): Promise<void> {
  ctx.set(child, true);
  if (await ctx.get(WATCHING)) return;
  ctx.set(WATCHING, true);
  const closing = blank("Children", ctx.key, "close", {});
  ctx.send(letter("Run", ctx.key, "event", { type: "subscribe", name: "children", blank: closing }));
}

async function start(ctx: Context, order: ChildOrder): Promise<ChildNews | undefined> {
  const { waiter, awaited, tied } = order;
  const request = await prepare(ctx, order);
  if (typeof request === "string") return { refusal: request };
  const child = request.id;
  const parent = awaited ? replyTo(waiter) : tied && blank("Children", ctx.key, "forget", { child });
  const made = await ctx.call("Run", child, "start", {
    ...request,
    subscribers: parent ? { parent } : undefined,
  });
  if ("turnedAway" in made) return awaited ? undefined : { refusal: made.message };
  if (hasEnded(made.status)) return awaited ? undefined : { started: child, status: made.status };
  if (tied) await tie(ctx, child);
  return { started: child, status: made.status };
}

export const children = defineObject("Children", {
  async start(ctx, order) {
    const news = await start(ctx, order);
    if (news) ctx.send(filled(replyTo(order.waiter), news));
    return null;
  },

  async cancel(ctx, { child, reason }) {
    ctx.send(cancelling(child, reason));
    return null;
  },

  async forget(ctx, { child }) {
    ctx.clear(child);
    return null;
  },

  async close(ctx, { value }) {
    if ((value as Ending | null)?.status === "cancelled") {
      for (const child of await ctx.names())
        if (child !== WATCHING) ctx.send(cancelling(child, `its parent, run ${ctx.key}, was cancelled`));
    }
    ctx.clearAll();
    return null;
  },
});
