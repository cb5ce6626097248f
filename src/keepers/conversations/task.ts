/** What an A2A task has that its run does not: its messages, and where to push its changes. It goes with the run. */
import { keyOf } from "../../protocol/keys.ts";
import { letter } from "../../protocol/letters.ts";
import { MAX_PUSH_TARGETS, type PushOrder, type PushRef, type TaskNotes } from "../../protocol/tasks.ts";
import { type Context, defineObject } from "../keeper.ts";

const [NOTES, PUSHES, SWEEPING] = ["notes", "pushes", "sweeping"];
const MAX_MESSAGES = 20;
const DAY_MS = 24 * 3_600_000;

const pushesIn = async (ctx: Pick<Context, "get">): Promise<PushOrder[]> => (await ctx.get<PushOrder[]>(PUSHES)) ?? [];

const without = (orders: PushOrder[], { owner, id }: Omit<PushRef, "task">): PushOrder[] =>
  orders.filter((order) => order.owner !== owner || order.id !== id);

/** A `Push` that finds its order gone forgets itself. */
function wake(ctx: Context, { owner, id }: Omit<PushRef, "task">): void {
  const ref = { task: ctx.key, owner, id };
  ctx.send(letter("Push", keyOf(JSON.stringify(ref)), "deliver", ref));
}

async function sweepLater(ctx: Context, from: number | null = null): Promise<void> {
  const at = await ctx.once(async ({ now, catalog }) =>
    Math.max(now + DAY_MS, (from ?? now) + ((await catalog()).settings.retentionMs ?? 0)),
  );
  ctx.set(SWEEPING, true);
  ctx.send(letter("Task", ctx.key, "sweep", null), at);
}

async function keep(ctx: Context, name: string, value: unknown): Promise<void> {
  ctx.set(name, value);
  if (!(await ctx.get(SWEEPING))) await sweepLater(ctx);
}

export const task = defineObject(
  "Task",
  {
    async note(ctx, { message, ...more }) {
      const { messages = [], ...known } = (await ctx.get<TaskNotes>(NOTES)) ?? {};
      if (!messages.some(({ messageId }) => messageId === message.messageId))
        await keep(ctx, NOTES, { ...more, ...known, messages: [...messages, message].slice(-MAX_MESSAGES) });
      return null;
    },

    async bind(ctx, { message, gate = null }) {
      const earlier = await ctx.get<string>(`answer/${message}`);
      if (!earlier && gate) await keep(ctx, `answer/${message}`, gate);
      return earlier ?? gate;
    },

    async addPush(ctx, order) {
      const others = without(await pushesIn(ctx), order);
      if (others.length >= MAX_PUSH_TARGETS) return false;
      await keep(ctx, PUSHES, [...others, order]);
      ctx.send(letter("Run", ctx.key, "observe", letter("Task", ctx.key, "changed", null)));
      return true;
    },

    async removePush(ctx, ref) {
      const orders = await pushesIn(ctx);
      if (orders.length) ctx.set(PUSHES, without(orders, ref));
      wake(ctx, ref);
      return null;
    },

    async changed(ctx) {
      for (const order of await pushesIn(ctx)) wake(ctx, order);
      return null;
    },

    async sweep(ctx) {
      const run = await ctx.call("Run", ctx.key, "summary", null);
      if (run) await sweepLater(ctx, run.finishedAt);
      else {
        const orders = await pushesIn(ctx);
        ctx.clearAll();
        for (const order of orders) wake(ctx, order);
      }
      return null;
    },

    notes: (ctx) => ctx.get<TaskNotes>(NOTES),
    pushes: pushesIn,
  },
  { exposed: true, reads: ["notes", "pushes"], shared: ["notes", "pushes"] },
);
