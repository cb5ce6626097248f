/**
 * Finds a run that holds a slot and would never end, because an invocation that it needs was killed in Restate.
 *
 * 1. `audit` holds no lock. It suspects a run whose effect or alarm is gone, or that awaits a `continue`.
 * 2. Whatever such an invocation sent is in the run's queue before `verify` is, and changes the run's state.
 * 3. So a run that `verify` finds unchanged has lost it.
 */
import * as restate from "@restatedev/restate-sdk";
import { hasEnded } from "../src/protocol/runs.ts";
import { selectLiveInvocations } from "../src/restate/listings.ts";
import { sha256 } from "../src/values/text.ts";
import { type Host, Peers } from "./handlers.ts";
import { readSaved, type Saved } from "./records.ts";

const MAX_INVOCATIONS_CHECKED = 200;
const ATTACH_WITHIN_MS = 2000;
const NOT_FOUND = 404;

export const fingerprintOf = (saved: Saved): string => sha256(JSON.stringify({ ...saved, watchers: [] }));

async function lacksInvocation(ctx: restate.ObjectSharedContext, host: Host, saved: Saved): Promise<boolean> {
  const ids = [saved.alarm?.invocation ?? [], Object.values(saved.effects)].flat().slice(0, MAX_INVOCATIONS_CHECKED);
  if (!ids.length) return false;
  const gone = await ctx.run(async () => {
    // If the admin API is down, the next patrol asks again.
    const live = new Set(await selectLiveInvocations(host.restate, ids).catch(() => ids));
    return ids.find((id) => !live.has(id)) ?? null;
  });
  if (!gone) return false;
  // The answer comes by the same way as all that the invocation sent, and after it.
  const attaching = ctx.attach(restate.InvocationIdParser.fromString(gone), restate.serde.binary);
  return restate.RestatePromise.race([
    attaching.map((_, failure) => failure?.code === NOT_FOUND),
    ctx.sleep(ATTACH_WITHIN_MS).map(() => false),
  ]);
}

export async function audit(ctx: restate.ObjectSharedContext, host: Host, pool: string): Promise<null> {
  const saved = await readSaved(ctx);
  const verify = (suspect?: string): unknown => new Peers(ctx, host).send("Run", ctx.key, "verify", { pool, suspect });
  if (!saved || hasEnded(saved.run.status) || saved.run.status === "pending") verify();
  // With no history, its first slice has not ended.
  else if (saved.continuing || !saved.historyPages || (await lacksInvocation(ctx, host, saved)))
    verify(fingerprintOf(saved));
  return null;
}
