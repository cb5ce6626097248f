/** A run is a virtual object. Its exclusive handlers are slices; its shared ones read, and never wait for a slice. */

import * as restate from "@restatedev/restate-sdk";
import { openCallback } from "../src/engine/callbacks.ts";
import { openInstancesOf, summaryOf, viewOf } from "../src/engine/view.ts";
import type { Definition } from "../src/language/definition.ts";
import type { Moment } from "../src/protocol/catalog.ts";
import type { Gate } from "../src/protocol/gates.ts";
import { filled } from "../src/protocol/letters.ts";
import { type HistoryEntry, hasEnded, type RunEvent, type RunSummary } from "../src/protocol/runs.ts";
import { OPEN_GATE_PREFIX, type OutputOf, SUMMARY_KEY } from "../src/protocol/services.ts";
import { audit, fingerprintOf } from "./audit.ts";
import type { Caller } from "./caller.ts";
import { defineObject, exclusive, type Host, Peers, READS, shared } from "./handlers.ts";
import {
  CLOSED_GATE_PREFIX,
  checked,
  chunkKey,
  closedGateKey,
  historyKey,
  isAwaited,
  openGateKey,
  RUN_KEY,
  readSaved,
  type Saved,
} from "./records.ts";
import { inherit, retry } from "./retrying.ts";
import { Slice } from "./slice.ts";

/** In one round trip. */
async function savedAndMoment(ctx: restate.ObjectContext, host: Host): Promise<[Saved | null, Moment]> {
  const saved = ctx.get<Saved>(RUN_KEY) as restate.RestatePromise<Saved | null>;
  const reading = ctx.run("moment", async () => ({ ambient: (await host.catalog()).ambient, now: Date.now() }));
  const [state, moment] = await restate.RestatePromise.all([saved, reading]);
  return [checked(state), moment];
}

/** Its first calls read the clock before any timer is set, so it can begin on its caller's time, however old. */
const opensWithCalls = ({ starts, deadlineMs }: Definition): boolean =>
  !deadlineMs &&
  starts
    .flatMap(({ followers }) => followers)
    .every(({ kind, when, retry, onError }) => kind.group === "call" && !when && !retry && onError === "fail");

const viewOfSaved = (saved: Saved | null): OutputOf<"Run", "view"> =>
  saved && { historyPages: saved.historyPages, ...viewOf(saved.run) };

export function runService(host: Host, caller: Caller): restate.VirtualObjectDefinition<string, unknown> {
  const take = async (ctx: restate.ObjectContext, saved: Saved, moment: Moment, event: RunEvent): Promise<Saved> =>
    new Slice(ctx, host, caller, await host.store.definition(saved.run.hash), moment).take(saved, event);

  return defineObject(
    host,
    "Run",
    {
      start: exclusive(async (ctx, { eager = false, minted, ...request }) => {
        const definition = await host.store.definition(request.hash);
        const [earlier, moment] =
          minted && opensWithCalls(definition) ? [null, minted] : await savedAndMoment(ctx, host);
        const saved = earlier ?? (await new Slice(ctx, host, caller, definition, moment).start(request, eager));
        if (!("turnedAway" in saved)) return viewOf(saved.run);
        // A principal is told, and a trigger is not.
        if (request.principal === null) ctx.console.warn(`start "${request.start}" made no run: ${saved.message}`);
        return saved;
      }),

      event: exclusive(async (ctx, event) => {
        const [saved, moment] = await savedAndMoment(ctx, host);
        const subscribes = event.type === "subscribe";
        if (saved && (subscribes || !hasEnded(saved.run.status))) await take(ctx, saved, moment, event);
        else if (subscribes) new Peers(ctx, host).post(filled(event.blank, null));
        return event.type === "gate" && saved && hasEnded(saved.run.status) ? viewOfSaved(saved) : null;
      }),

      retry: exclusive((ctx, order) => retry(ctx, host, order)),

      inherit: exclusive((ctx, bequest) => inherit(ctx, host, bequest), { ingressPrivate: true }),

      audit: shared((ctx, { pool }) => audit(ctx, host, pool), { ingressPrivate: true }),

      verify: exclusive(
        async (ctx, { pool, suspect }) => {
          const [saved, moment] = await savedAndMoment(ctx, host);
          if (!saved || hasEnded(saved.run.status))
            new Peers(ctx, host).send("Pool", pool, "release", { run: ctx.key });
          else if (saved.run.status === "pending") await take(ctx, saved, moment, { type: "admit", pool });
          else if (suspect === fingerprintOf(saved)) await take(ctx, saved, moment, { type: "lost" });
          return null;
        },
        { ingressPrivate: true },
      ),

      ring: shared(
        async (ctx, { at }) => {
          await ctx.sleep(Math.max(0, at - Date.now()));
          new Peers(ctx, host).send("Run", ctx.key, "event", { type: "alarm", at });
          return null;
        },
        { ingressPrivate: true },
      ),

      watch: exclusive(
        async (ctx, watcher) => {
          const [saved, { now }] = await savedAndMoment(ctx, host);
          if (!saved || isAwaited(watcher, saved)) ctx.resolveAwakeable(watcher.awakeable, true);
          else
            ctx.set(RUN_KEY, { ...saved, watchers: [...saved.watchers.filter(({ until }) => until > now), watcher] });
          return null;
        },
        { ingressPrivate: true },
      ),

      observe: exclusive(
        async (ctx, observer) => {
          const saved = await readSaved(ctx);
          if (saved) ctx.set(RUN_KEY, { ...saved, observer });
          new Peers(ctx, host).post(observer);
          return null;
        },
        { ingressPrivate: true },
      ),

      purge: exclusive(
        async (ctx, { now }) => {
          const { expiresAt = Infinity } = (await ctx.get<{ expiresAt?: number }>(SUMMARY_KEY)) ?? {};
          // Its idempotency key may have begun a new run under the same id.
          if (expiresAt > now) return null;
          const gates = (await ctx.stateKeys()).filter((key) => key.startsWith(CLOSED_GATE_PREFIX));
          for (const key of gates) new Peers(ctx, host).send("Gate", key.slice(CLOSED_GATE_PREFIX.length), "run", null);
          ctx.clearAll();
          return null;
        },
        { ingressPrivate: true },
      ),

      summary: shared(async (ctx) => {
        const summary = await ctx.get<RunSummary>(SUMMARY_KEY);
        // A first slice writes the summary only as it ends.
        const saved = summary ? null : await readSaved(ctx);
        return saved ? summaryOf(saved.run) : summary;
      }),

      view: shared(async (ctx) => viewOfSaved(await readSaved(ctx))),

      viewInTurn: exclusive(async (ctx) => viewOfSaved(await readSaved(ctx)), READS),

      follow: shared(
        async (ctx, { pages, forMs }) => {
          let saved = await readSaved(ctx);
          if (saved && !isAwaited({ pages }, saved)) {
            const { id: awakeable, promise } = ctx.awakeable<boolean>();
            new Peers(ctx, host).send("Run", ctx.key, "watch", {
              pages,
              awakeable,
              until: (await ctx.date.now()) + forMs,
            });
            await restate.RestatePromise.race([promise, ctx.sleep(forMs)]);
            saved = await readSaved(ctx);
          }
          return viewOfSaved(saved);
        },
        // It soon lets go of its connection, so a process can stop while clients wait.
        { inactivityTimeout: { seconds: 1 } },
      ),

      history: shared((ctx, { page }) => ctx.get<HistoryEntry[]>(historyKey(page))),

      openInstances: shared(async (ctx) => {
        const saved = await readSaved(ctx);
        return saved ? openInstancesOf(saved.run) : [];
      }),

      chunk: shared(
        async (ctx, { page, index }) =>
          (await ctx.get(chunkKey(page, index), restate.serde.binary)) ?? new Uint8Array(),
        { output: restate.serde.binary },
      ),

      callback: shared(async (ctx, { token }) => {
        const saved = await readSaved(ctx);
        return saved && openCallback(await host.store.definition(saved.run.hash), saved.run, token, Date.now());
      }),

      gate: shared(async (ctx, { id }) => {
        const open = await ctx.get<Gate>(openGateKey(id));
        const gate = open ?? (await ctx.get<Gate>(closedGateKey(id)));
        return gate && { gate, open: open !== null };
      }),

      gates: shared(async (ctx, { after, limit }) => {
        const keys = (await ctx.stateKeys()).filter(
          (key) => key.startsWith(OPEN_GATE_PREFIX) && key > openGateKey(after),
        );
        const gates: Gate[] = [];
        for (const key of keys.sort()) {
          const gate = await ctx.get<Gate>(key);
          if (gate && gates.push(gate) === limit) break;
        }
        return gates;
      }),
    },
    // Cancelling an alarm that has just begun its slice must not break that slice off.
    { enableLazyState: true, explicitCancellation: true },
  );
}
