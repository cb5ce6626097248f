/** The ended run plans its retry and hands over its pages. It holds its lock meanwhile, so it cannot be purged. */
import type * as restate from "@restatedev/restate-sdk";
import { planRetry } from "../src/engine/retrying/plan.ts";
import type { TurnedAway } from "../src/protocol/admission.ts";
import { letter } from "../src/protocol/letters.ts";
import { noSuchRun } from "../src/protocol/reach.ts";
import type { Bequest, RetryOrder, RetryReply } from "../src/protocol/retries.ts";
import type { HistoryEntry, RunView } from "../src/protocol/runs.ts";
import { type Host, Peers } from "./handlers.ts";
import { RUN_KEY, readSaved, writePage } from "./records.ts";
import { recordActs } from "./reporting.ts";
import { writeSummary } from "./saving.ts";

const PAGES_AT_ONCE = 8;

/** An ended run's history never changes, so it is read outside the journal, as pages are. */
async function* historyOf(host: Host, run: string, pages: number): AsyncGenerator<HistoryEntry> {
  for (let page = 0; page < pages; page++) yield* (await host.restate.call("Run", run, "history", { page })) ?? [];
}

function* inParts({ from, copies, pages }: Bequest): Generator<Bequest> {
  for (let at = 0; at < Math.max(copies.length, pages.length); at += PAGES_AT_ONCE)
    yield { from, copies: copies.slice(at, at + PAGES_AT_ONCE), pages: pages.slice(at, at + PAGES_AT_ONCE) };
}

export async function retry(ctx: restate.ObjectContext, host: Host, order: RetryOrder): Promise<RetryReply> {
  const { store } = host;
  const peers = new Peers(ctx, host);
  const saved = await readSaved(ctx);
  if (!saved) return { refused: "missing", message: noSuchRun(ctx.key) };
  const ended = {
    run: saved.run,
    definition: await store.definition(saved.run.hash),
    history: historyOf(host, ctx.key, saved.historyPages),
    readPage: async (page: string) => JSON.parse(await store.page(ctx.key, page)),
  };
  const plan = await planRetry(ended, await store.definition(order.hash), order);
  if ("refused" in plan) return plan;

  for (const part of inParts(plan.bequest)) await peers.ask(letter("Run", order.id, "inherit", part));
  const started = await peers.ask<RunView | TurnedAway>(letter("Run", order.id, "start", plan.request));
  if ("turnedAway" in started) peers.send("Run", order.id, "inherit", null);
  else {
    saved.run.retriedAs = order.id;
    ctx.set(RUN_KEY, saved);
    writeSummary(ctx, saved);
    const { createdAt: at, workflow } = started;
    const details = { retried_as: order.id, from: order.from, hash: order.hash };
    recordActs(ctx, host, [{ at, action: "run.retried", by: order.by.id, workflow, run: ctx.key, details }]);
  }
  return started;
}

export async function inherit(ctx: restate.ObjectContext, host: Host, bequest: Bequest | null): Promise<null> {
  if (!bequest) ctx.clearAll();
  else {
    for (const [page, text] of bequest.pages) writePage(ctx, page, text);
    for (const page of bequest.copies) writePage(ctx, page, await host.store.page(bequest.from, page));
  }
  return null;
}
