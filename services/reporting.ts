/** What a slice tells of itself: to the telemetry, which costs it no journal entry, and to the audit trail. */
import type * as restate from "@restatedev/restate-sdk";
import { LRUCache } from "lru-cache";
import type { RunState } from "../src/engine/state.ts";
import { type Act, recording } from "../src/protocol/audit.ts";
import type { HistoryEntry, RunEvent } from "../src/protocol/runs.ts";
import { type Host, Peers } from "./handlers.ts";

/** If Restate loses a slice's last writes, it has the slice done again, and that is no replay to the SDK. */
const reported = new LRUCache<string, true>({ max: 10_000 });

/** It must come just before the history is written: a replay that has that write has been here already. */
export function report(
  ctx: restate.Context,
  host: Host,
  run: RunState,
  history: HistoryEntry[],
  isFirst: boolean,
): void {
  if (!history.length || !(ctx as unknown as restate.internal.ContextInternal).isProcessing()) return;
  // A slice that is too large to save writes its history twice.
  const key = `${ctx.request().id} ${run.status}`;
  if (reported.has(key)) return;
  reported.set(key, true);
  // The slice's writes, and whoever waits for them, go first.
  const seen = { ...run };
  setImmediate(() => host.telemetry.report(seen, history, isFirst));
}

export function recordActs(ctx: restate.Context, host: Host, acts: Act[]): void {
  for (const sent of recording(acts)) new Peers(ctx, host).post(sent);
}

/** The history would not show a cancellation that only gives up the compensations. */
export function actsOfEvent({ id: run, workflow }: RunState, event: RunEvent, at: number): Act[] {
  if (event.type !== "cancel" || event.by === null) return [];
  const details = { reason: event.reason, compensate: !event.abandons };
  return [{ at, action: "run.cancelled", by: event.by, workflow, run, details }];
}

const STEERING = {
  paused: "run.paused",
  resumed: "run.resumed",
  "breakpoint.set": "breakpoint.set",
  "breakpoint.removed": "breakpoint.removed",
} as const;

/** Nobody acts when a run comes to a breakpoint, and the deployment's pause is one act for all its runs. */
export function actsInHistory({ id: run, workflow }: RunState, history: HistoryEntry[]): Act[] {
  return history.flatMap((entry) => {
    if (!(entry.type in STEERING)) return [];
    const { at, type, by, reason, step, ...rest } = entry as Extract<HistoryEntry, { type: keyof typeof STEERING }>;
    const cause = "cause" in rest ? rest.cause : "request";
    if (by === null || cause === "deployment" || (type === "paused" && cause !== "request")) return [];
    return { at, action: STEERING[type], by, workflow, run, details: { reason, step } };
  });
}
