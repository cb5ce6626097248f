/**
 * Deletes the runs and the audit trail's acts whose retention is over. It looks for them now and then, because a timer
 * for each run would cost a seventh of a short run's time.
 */
import * as restate from "@restatedev/restate-sdk";
import { dayOf } from "../src/protocol/audit.ts";
import { letter } from "../src/protocol/letters.ts";
import { selectExpiredActs } from "../src/restate/audit.ts";
import { selectExpiredRuns } from "../src/restate/listings.ts";
import { defineObject, exclusive, type Host, Peers } from "./handlers.ts";

const PLAN = "plan";
const RUNS_PER_SWEEP = 20_000;
/** So many are deleted at a time, which leaves room for live runs. */
const RUNS_PER_BATCH = 100;
const ACTS_PER_SWEEP = 5000;
const HOUR_MS = 3_600_000;

/** A sweep from before the latest plan has an older `round`, and does nothing. */
type Plan = { round: number; everyMs: number; auditMs?: number };

const periodOf = (retentionMs: number): number => Math.min(Math.max(retentionMs / 20, 1000), HOUR_MS);

export const retentionService = (host: Host): restate.VirtualObjectDefinition<string, unknown> =>
  defineObject(host, "Retention", {
    plan: exclusive(async (ctx, { retentionMs, auditMs }) => {
      const earlier = await ctx.get<Plan>(PLAN);
      const plan = { round: (earlier?.round ?? 0) + 1, everyMs: periodOf(retentionMs), auditMs };
      // A process that restarts more often than it sweeps must not put the sweep off for ever.
      if (plan.everyMs === earlier?.everyMs && auditMs === earlier.auditMs) return null;
      ctx.set(PLAN, plan);
      new Peers(ctx, host).send("Retention", ctx.key, "sweep", plan, Date.now() + plan.everyMs);
      return null;
    }),

    sweep: exclusive(
      async (ctx, { round }) => {
        const plan = await ctx.get<Plan>(PLAN);
        if (plan?.round !== round) return null;
        const now = await ctx.date.now();
        // If the admin API is down, the next sweep asks again.
        const runs = await ctx.run(() => selectExpiredRuns(host.restate, now, RUNS_PER_SWEEP).catch(() => []));
        const keptFrom = Math.max(0, now - (plan.auditMs ?? now));
        const { days, keys } = await ctx.run(() =>
          selectExpiredActs(host.restate, keptFrom, ACTS_PER_SWEEP).catch(() => ({ days: [], keys: [] })),
        );
        const peers = new Peers(ctx, host);
        for (const day of days) peers.send("Audit", day, "forget", null);
        if (keys.length) peers.send("Audit", dayOf(keptFrom), "trim", { keys });
        for (let start = 0; start < runs.length; start += RUNS_PER_BATCH)
          peers.send("Retention", ctx.key, "purge", { runs: runs.slice(start, start + RUNS_PER_BATCH), now });
        peers.send("Retention", ctx.key, "sweep", plan, runs.length < RUNS_PER_SWEEP ? now + plan.everyMs : undefined);
        return null;
      },
      { ingressPrivate: true },
    ),

    purge: exclusive(
      async (ctx, { runs, now }) => {
        const peers = new Peers(ctx, host);
        await restate.RestatePromise.allSettled(runs.map((run) => peers.ask(letter("Run", run, "purge", { now }))));
        return null;
      },
      { ingressPrivate: true },
    ),
  });
