import { setTimeout as sleep } from "node:timers/promises";
import type { Deployment } from "./deployment.ts";

const EVENT = "lifecycle.shutdown";
const RETRY_MS = 50;

/** Fires the starts that listen for it, and gives their runs `forMs` to end. Those that do not go on later. */
export async function announceShutdown(deployment: Deployment, reason: string, forMs: number): Promise<void> {
  const { restate } = deployment;
  // Where Restate does not answer, this gives up soon.
  const { events, pause } = (await deployment.checkReady()).ambient;
  if (!events.includes(EVENT)) return;
  const signal = AbortSignal.timeout(forMs);
  const announcement = { payload: { reason }, lineage: { causes: [], started: [] } };
  const runs = await restate.call("Event", EVENT, "announce", announcement, { signal });
  const follow = async (id: string): Promise<void> => {
    // The run's start may still be on its way.
    while (!(await restate.call("Run", id, "follow", { pages: null, forMs }, { signal }))) await sleep(RETRY_MS);
  };
  if (!pause) await Promise.allSettled(runs.map(follow));
}
