/**
 * Makes the runs of one `stream` or `correlate` start. It reads until it has caught up, and then does nothing
 * until the stream wakes it or something that it holds is due.
 */
import type { Consuming, Correlating } from "../../kinds/streams/starts.ts";
import { keyOf } from "../../protocol/keys.ts";
import { letter } from "../../protocol/letters.ts";
import type { StartRef } from "../../protocol/triggers.ts";
import { type Context, defineObject } from "../keeper.ts";
import { fireInOrder, isTrue, nameOf, startOf } from "../triggers/firing.ts";
import { moveTimer, type Timer } from "../triggers/timer.ts";
import { consuming } from "./consuming.ts";
import { correlating } from "./correlating.ts";
import type { Outlet } from "./intake.ts";

const KEY = "reader";
/** A turn reads this many events at most, so that disarming never waits behind a backlog. */
const TURN_EVENTS = 50;

interface State {
  ref: StartRef;
  armed: boolean;
  /** When it was first armed. A start that is removed and made again may read the same events anew. */
  since: number;
  timer?: Timer;
}

const termsOf = async (ctx: Context, ref: StartRef) => (await startOf(ctx, ref)).literals as Consuming | Correlating;

const wakeLater = (ctx: Context): void => void ctx.send(letter("StreamReader", ctx.key, "wake", null));

async function turn(ctx: Context, state: State, notBefore = 0): Promise<void> {
  const { ref, since } = state;
  const terms = await termsOf(ctx, ref);
  const { stream, filter } = terms;
  const outlet: Outlet = {
    // Read before the stream is, so whatever was appended by this time is seen before a window closes on it.
    now: Math.max(notBefore, await ctx.once(({ now }) => now)),
    fire: (payload, eventId) =>
      fireInOrder(ctx, ref, payload, eventId ? { id: keyOf(`${ctx.key}@${since}/${eventId}`) } : {}),
    warn: (message) => ctx.log("warn", `${nameOf(ref)} ${message}`),
  };
  const intake = await ("on" in terms ? correlating(ctx, terms, outlet) : consuming(ctx, terms, outlet));
  let more = true;
  for (let left = TURN_EVENTS; more && left && intake.room(); ) {
    const limit = Math.min(left, intake.room());
    const taken = await ctx.call("Stream", stream, "take", { reader: ctx.key, limit });
    for (const event of taken.events)
      if (!filter || (await isTrue(ctx, ref, "filter", filter, { event }))) await intake.add(event);
    more = taken.more;
    left -= limit;
  }
  const dueAt = await intake.close(!more);
  const goesOn = (more && intake.room() > 0) || (dueAt !== undefined && dueAt <= outlet.now);
  if (goesOn) wakeLater(ctx);
  const timer = await moveTimer(ctx, "StreamReader", state.timer, goesOn ? undefined : dueAt, outlet.now);
  ctx.set(KEY, { ...state, timer });
}

async function leave(ctx: Context, gone: boolean): Promise<null> {
  const state = await ctx.get<State>(KEY);
  if (!state) return null;
  if (state.timer) ctx.cancel(state.timer.id);
  await ctx.call("Stream", (await termsOf(ctx, state.ref)).stream, "leave", { reader: ctx.key, gone });
  if (gone) ctx.clearAll();
  else ctx.set(KEY, { ...state, armed: false, timer: undefined });
  return null;
}

export const streamReader = defineObject("StreamReader", {
  async arm(ctx, ref) {
    const terms = await termsOf(ctx, ref);
    const [patterns, from] = "on" in terms ? [terms.on, "earliest" as const] : [[terms.subject], terms.from];
    await ctx.call("Stream", terms.stream, "join", { reader: ctx.key, workflow: ref.workflow, patterns, from });
    const state = (await ctx.get<State>(KEY)) ?? { since: await ctx.once(({ now }) => now) };
    ctx.set(KEY, { ...state, ref, armed: true });
    wakeLater(ctx);
    return null;
  },

  disarm: (ctx) => leave(ctx, false),
  forget: (ctx) => leave(ctx, true),

  async wake(ctx) {
    const state = await ctx.get<State>(KEY);
    if (state?.armed) await turn(ctx, state);
    return null;
  },

  async tick(ctx, { at }) {
    const state = await ctx.get<State>(KEY);
    if (state?.timer?.at === at) await turn(ctx, { ...state, timer: undefined }, at);
    return null;
  },
});
