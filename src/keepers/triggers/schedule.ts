/** A schedule awaits one occurrence at a time. Arming it again, however often, leaves that one as it is. */
import type { Clock } from "../../kinds/starts/clocks.ts";
import { keyOf } from "../../protocol/keys.ts";
import type { StartRef } from "../../protocol/triggers.ts";
import { type Context, defineObject } from "../keeper.ts";
import { fire, nameOf, startOf } from "./firing.ts";
import { type Occurrence, Occurrences } from "./occurrences.ts";
import { moveTimer, type Timer } from "./timer.ts";

const KEY = "schedule";

type State = { ref: StartRef; awaited?: Occurrence; timer?: Timer };

const clockOf = async (ctx: Context, ref: StartRef): Promise<Clock> => (await startOf(ctx, ref)).literals as Clock;

/** What is awaited once `clock` is armed, in place of the `earlier` one if there was any. */
function awaitedUnder(
  clock: Clock,
  occurrences: Occurrences,
  now: number,
  earlier?: { clock: Clock; awaited?: Occurrence },
): Occurrence | undefined {
  const keepsDelay = clock.at === earlier?.clock.at;
  if (clock.at !== undefined && !keepsDelay) return { at: now + clock.at, delayed: true };
  if (!earlier) return occurrences.after(now);
  const { awaited } = earlier;
  const keepsPeriod = (["cron", "tz", "every"] as const).every((key) => clock[key] === earlier.clock[key]);
  if (awaited?.delayed ? keepsDelay : keepsPeriod) return awaited;
  // An occurrence that is due, and that the new pattern has too, still fires.
  return occurrences.after(awaited && clock.cron ? Math.min(now, awaited.at - 1) : now);
}

/** The rules of a time zone differ between releases of Node, so all that comes of them is worked out inside `once`. */
type Plan = { now: number; awaited?: Occurrence; firesAt?: number };

const planFor = (awaited: Occurrence | undefined, occurrences: Occurrences, now: number): Plan => ({
  now,
  awaited,
  firesAt: awaited && occurrences.firingTimeOf(awaited),
});

async function save(ctx: Context, ref: StartRef, { now, awaited, firesAt }: Plan, timer?: Timer): Promise<null> {
  ctx.set(KEY, { ref, awaited, timer: await moveTimer(ctx, "Schedule", timer, firesAt, now) });
  return null;
}

export const schedule = defineObject(
  "Schedule",
  {
    async arm(ctx, ref) {
      const state = await ctx.get<State>(KEY);
      const earlier = state ? { ...state, clock: await clockOf(ctx, state.ref) } : undefined;
      const clock = await clockOf(ctx, ref);
      const occurrences = new Occurrences(clock, ctx.key);
      const plan = await ctx.once(({ now }) =>
        planFor(awaitedUnder(clock, occurrences, now, earlier), occurrences, now),
      );
      return save(ctx, ref, plan, state?.timer);
    },

    async disarm(ctx) {
      const state = await ctx.get<State>(KEY);
      if (state?.timer) ctx.cancel(state.timer.id);
      ctx.clearAll();
      return null;
    },

    async tick(ctx, { at }) {
      const { ref, awaited, timer } = (await ctx.get<State>(KEY)) ?? {};
      if (!ref || !awaited || timer?.at !== at) return null;
      const clock = await clockOf(ctx, ref);
      const occurrences = new Occurrences(clock, ctx.key);
      const { firing, missed, plan } = await ctx.once((outside) => {
        // Restate's clock may be ahead of this one.
        const now = Math.max(outside.now, at);
        const { next, ...outcome } = occurrences.settle(awaited, now);
        return { ...outcome, plan: planFor(next, occurrences, now) };
      });
      if (missed) {
        const since = new Date(awaited.at).toISOString();
        ctx.log("warn", `${nameOf(ref)} missed occurrences since ${since}; catch_up is ${clock.catch_up}`);
      }
      // The id rules out a second run even if the workflow is deleted and made again on a replica whose clock lags.
      for (const time of firing) await fire(ctx, ref, { scheduled_for: time }, { id: keyOf(`${ctx.key}@${time}`) });
      return save(ctx, ref, plan);
    },

    next: async (ctx) => (await ctx.get<State>(KEY))?.timer?.at ?? null,
  },
  { shared: ["next"], small: true, exposed: true, reads: ["next"] },
);
