/**
 * The signals that were sent to one run. A wait only borrows a signal: the run may drop that wait before it hears,
 * as a race does with its loser, and the signal then goes back to its place in the queue.
 */
import { blank, letter } from "../../protocol/letters.ts";
import { type Listener, type Signal, signalKey } from "../../protocol/signals.ts";
import { MAX_HELD_SIGNALS } from "../../values/limits.ts";
import { type Context, defineObject } from "../keeper.ts";
import { wake } from "./waking.ts";

/** Signals are numbered as they come. */
type Tally = { posted: number; held: number };
const TALLY = "tally";
const signalAt = (number: number): string => `signal/${number}`;
const borrowersOf = (number: number): string => `borrowers/${number}`;
const loanTo = (id: string): string => `loan/${id}`;
const queueOf = (name: string): string => `queue/${signalKey(name)}`;
const armedFor = (name: string): string => `armed/${signalKey(name)}`;

const listAt = async <Item>(ctx: Context, name: string): Promise<Item[]> => (await ctx.get<Item[]>(name)) ?? [];
const keepList = (ctx: Context, name: string, list: unknown[]): void =>
  list.length ? ctx.set(name, list) : ctx.clear(name);

function lend(ctx: Context, number: number, listeners: Listener[]): void {
  ctx.set(borrowersOf(number), listeners.length);
  for (const { id } of listeners) ctx.set(loanTo(id), number);
}

/** Wakes the run's armed waits, and says how many. */
async function offer(ctx: Context, number: number, signal: Signal): Promise<number> {
  const woken = await wake(ctx, await listAt<Listener>(ctx, armedFor(signal.signal)), signal);
  ctx.clear(armedFor(signal.signal));
  if (woken.length) lend(ctx, number, woken);
  return woken.length;
}

async function changeHeld(ctx: Context, by: number): Promise<void> {
  const tally = (await ctx.get<Tally>(TALLY)) as Tally;
  ctx.set(TALLY, { ...tally, held: tally.held + by });
}

async function hold(ctx: Context, number: number, { signal: name }: Signal): Promise<void> {
  const queue = [...(await listAt<number>(ctx, queueOf(name))), number].sort((a, b) => a - b);
  ctx.set(queueOf(name), queue);
  await changeHeld(ctx, 1);
}

/** A signal that woke several waits is used up if any of them heard it. */
async function giveBack(ctx: Context, number: number): Promise<void> {
  const borrowers = await ctx.get<number>(borrowersOf(number));
  if (borrowers === null) return;
  if (borrowers > 1) return ctx.set(borrowersOf(number), borrowers - 1);
  ctx.clear(borrowersOf(number));
  const signal = (await ctx.get<Signal>(signalAt(number))) as Signal;
  if (!(await offer(ctx, number, signal))) await hold(ctx, number, signal);
}

export const mailbox = defineObject("Mailbox", {
  async post(ctx, signal) {
    const { posted, held } = (await ctx.get<Tally>(TALLY)) ?? { posted: 0, held: 0 };
    const delivered = await offer(ctx, posted, signal);
    if (!delivered && held >= MAX_HELD_SIGNALS) {
      const message = `run ${ctx.key} already holds the limit of ${MAX_HELD_SIGNALS} signals that it has not waited for`;
      return { reason: "full" as const, message };
    }
    ctx.set(TALLY, { posted: posted + 1, held });
    ctx.set(signalAt(posted), signal);
    if (!delivered) await hold(ctx, posted, signal);
    const closing = blank("Mailbox", ctx.key, "close", {});
    if (!posted) ctx.send(letter("Run", ctx.key, "event", { type: "subscribe", name: "mailbox", blank: closing }));
    return { delivered };
  },

  async listen(ctx, { name, listener }) {
    const [oldest, ...rest] = await listAt<number>(ctx, queueOf(name));
    if (oldest !== undefined) {
      keepList(ctx, queueOf(name), rest);
      await changeHeld(ctx, -1);
      lend(ctx, oldest, [listener]);
      return ctx.get<Signal>(signalAt(oldest));
    }
    if (!(await ctx.call("Signal", signalKey(name), "add", listener)))
      return { reason: "full" as const, message: `too many waits are armed for the signal "${name}"` };
    ctx.set(armedFor(name), [...(await listAt(ctx, armedFor(name))), listener]);
    return null;
  },

  async leave(ctx, { name, listener, heard }) {
    const others = (await listAt<Listener>(ctx, armedFor(name))).filter(({ id }) => id !== listener.id);
    keepList(ctx, armedFor(name), others);
    ctx.send(letter("Signal", signalKey(name), "remove", listener));
    ctx.send(letter("Wait", listener.id, "run", null));
    const number = await ctx.get<number>(loanTo(listener.id));
    if (number === null) return null;
    ctx.clear(loanTo(listener.id));
    if (heard) for (const key of [signalAt(number), borrowersOf(number)]) ctx.clear(key);
    else await giveBack(ctx, number);
    return null;
  },

  async close(ctx) {
    ctx.clearAll();
    return null;
  },
});
