/** A `subscribe` start. A change passes its filter, joins its window, and then waits out the debounce and its run. */
import type { Subscribing } from "../../kinds/mcp/subscribe.ts";
import { blank, letter } from "../../protocol/letters.ts";
import type { StartRef } from "../../protocol/triggers.ts";
import { keyOfWatch } from "../../protocol/watches.ts";
import type { Json } from "../../values/json.ts";
import { MAX_BATCH_BYTES } from "../../values/limits.ts";
import { type Context, defineObject } from "../keeper.ts";
import { fire, isTrue, startOf } from "../triggers/firing.ts";
import { moveTimer, type Timer } from "../triggers/timer.ts";

const KEY = "subscriber";

interface State {
  ref: StartRef;
  /** The latest changes that passed the filter, oldest first. */
  samples: Json[];
  /** The last sample has made no run yet. */
  isPending?: boolean;
  timer?: Timer;
  /** With `coalesce`, its run while that is live. */
  run?: string;
}

const termsOf = async (ctx: Context, ref: StartRef): Promise<Subscribing> =>
  (await startOf(ctx, ref)).literals as Subscribing;

function newest(samples: Json[], count: number): Json[] {
  let bytes = 0;
  const tooOld = samples.findLastIndex((sample) => {
    bytes += Buffer.byteLength(JSON.stringify(sample));
    return bytes > MAX_BATCH_BYTES;
  });
  return samples.slice(tooOld + 1).slice(-count);
}

async function settle(ctx: Context, state: State): Promise<null> {
  const { ref, samples, isPending, timer, run } = state;
  const { server, uri, window, coalesce } = await termsOf(ctx, ref);
  if (!isPending || timer || (coalesce && run)) {
    ctx.set(KEY, state);
    return null;
  }
  const payload = { server, uri, content: samples.at(-1) ?? null, ...(window && { window: samples }) };
  const subscribers = { subscriber: blank("Subscriber", ctx.key, "ended", {}) };
  const fired = await fire(ctx, ref, payload, coalesce ? { subscribers } : {});
  ctx.set(KEY, { ref, samples: window ? samples : [], run: coalesce ? fired : undefined });
  return null;
}

export const subscriber = defineObject(
  "Subscriber",
  {
    async arm(ctx, ref) {
      const { server, uri } = await termsOf(ctx, ref);
      const since = await ctx.once(({ now }) => now);
      const listener = { name: ctx.key, blank: blank("Subscriber", ctx.key, "hear", {}), since };
      ctx.send(letter("Resource", keyOfWatch({ server, uri }), "listen", { server, uri, listener }));
      return settle(ctx, { samples: [], ...(await ctx.get<State>(KEY)), ref });
    },

    async disarm(ctx, ref) {
      const { server, uri } = await termsOf(ctx, ref);
      const timer = (await ctx.get<State>(KEY))?.timer;
      if (timer) ctx.cancel(timer.id);
      ctx.clearAll();
      ctx.send(letter("Resource", keyOfWatch({ server, uri }), "forget", { name: ctx.key }));
      return null;
    },

    async hear(ctx, { value: news }) {
      const state = await ctx.get<State>(KEY);
      // A fault is in the log already, and the watch goes on trying.
      if (!state || news.type !== "change") return null;
      const { content } = news;
      const { filter, window, debounce_ms: quietMs } = await termsOf(ctx, state.ref);
      if (filter && !(await isTrue(ctx, state.ref, "filter", filter, { content }))) return null;
      const now = await ctx.once(({ now }) => now);
      const timer = await moveTimer(ctx, "Subscriber", state.timer, quietMs ? now + quietMs : undefined, now);
      const samples = newest([...state.samples, content], window?.samples ?? 1);
      return settle(ctx, { ...state, samples, isPending: true, timer });
    },

    async tick(ctx, { at }) {
      const state = await ctx.get<State>(KEY);
      return state?.timer?.at === at ? settle(ctx, { ...state, timer: undefined }) : null;
    },

    async ended(ctx, { value: { run } }) {
      const state = await ctx.get<State>(KEY);
      return state?.run === run ? settle(ctx, { ...state, run: undefined }) : null;
    },
  },
  { small: true },
);
