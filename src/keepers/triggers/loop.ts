/** A loop has a run under way, or a timer for the next one, or has stopped. It never has two runs. */
import type { Pace } from "../../kinds/starts/clocks.ts";
import { blank } from "../../protocol/letters.ts";
import type { StartRef } from "../../protocol/triggers.ts";
import type { Json } from "../../values/json.ts";
import { type Context, defineObject } from "../keeper.ts";
import { fire, isTrue, startOf } from "./firing.ts";
import { moveTimer, type Timer } from "./timer.ts";

const KEY = "loop";
/** Or a loop with no interval and no backoff would fail as fast as the machine can. */
const PAUSE_AFTER_FAILURE_MS = 1000;

interface State {
  /** Absent once it is disarmed, while its last run goes on. */
  ref?: StartRef;
  /** The number of the next run. */
  iteration: number;
  /** How many runs in a row have not completed. */
  failures: number;
  /** When it was armed, or when its last run ended. */
  since: number;
  /** The `until` that stopped it. */
  stoppedBy?: string;
  run?: string;
  timer?: Timer;
}

const paceOf = async (ctx: Context, ref: StartRef): Promise<Pace> => (await startOf(ctx, ref)).literals as Pace;

function pauseMs({ iteration, failures }: State, { delay, interval, backoff }: Pace): number {
  if (!iteration) return delay;
  if (!failures) return interval;
  if (!backoff) return interval || PAUSE_AFTER_FAILURE_MS;
  return Math.min(backoff.initial * 2 ** (failures - 1), backoff.max ?? backoff.initial);
}

/** Sets the timer from the state and the definition as it is now, so an edit takes effect on the current pause. */
async function plan(ctx: Context, state: State & { ref: StartRef }, now: number): Promise<null> {
  const pace = await paceOf(ctx, state.ref);
  const stoppedBy = state.stoppedBy === pace.until?.source ? state.stoppedBy : undefined;
  const goesOn = !state.run && stoppedBy === undefined && state.iteration < (pace.max_iterations ?? Infinity);
  const at = goesOn ? state.since + pauseMs(state, pace) : undefined;
  ctx.set(KEY, { ...state, stoppedBy, timer: await moveTimer(ctx, "Loop", state.timer, at, now) });
  return null;
}

async function conclude(ctx: Context, state: State & { ref: StartRef }, ok: boolean, output: Json): Promise<null> {
  const { ref, iteration, failures } = state;
  const { until } = await paceOf(ctx, ref);
  const now = await ctx.once(({ now }) => now);
  // A run from before the loop was armed afresh only held it back.
  if (!iteration) return plan(ctx, { ...state, run: undefined }, now);
  const stops = until && (await isTrue(ctx, ref, "until", until, { outcome: { ok, output }, last: output }));
  const stoppedBy = stops ? until.source : undefined;
  return plan(ctx, { ref, iteration, failures: ok ? 0 : failures + 1, since: now, stoppedBy }, now);
}

export const loop = defineObject(
  "Loop",
  {
    async arm(ctx, ref) {
      const state = await ctx.get<State>(KEY);
      const now = await ctx.once(({ now }) => now);
      return plan(
        ctx,
        { iteration: 0, failures: 0, since: now, ...(state?.ref ? state : { run: state?.run }), ref },
        now,
      );
    },

    async disarm(ctx) {
      const state = await ctx.get<State>(KEY);
      if (state?.timer) ctx.cancel(state.timer.id);
      if (state?.run) ctx.set(KEY, { ...state, ref: undefined });
      else ctx.clearAll();
      return null;
    },

    async tick(ctx, { at }) {
      const state = await ctx.get<State>(KEY);
      if (!state?.ref || state.timer?.at !== at) return null;
      const { ref, iteration } = state;
      const subscribers = { loop: blank("Loop", ctx.key, "ended", {}) };
      const run = await fire(ctx, ref, { iteration }, { subscribers });
      const fired = { ...state, ref, iteration: iteration + 1, run, timer: undefined };
      if (!run) return conclude(ctx, fired, false, null);
      ctx.set(KEY, fired);
      return null;
    },

    async ended(ctx, { value: { run, status, output } }) {
      const state = await ctx.get<State>(KEY);
      if (state?.run !== run) return null;
      if (state.ref) return conclude(ctx, { ...state, ref: state.ref }, status === "completed", output);
      ctx.clearAll();
      return null;
    },

    next: async (ctx) => (await ctx.get<State>(KEY))?.timer?.at ?? null,
  },
  { shared: ["next"], small: true, exposed: true, reads: ["next"] },
);
