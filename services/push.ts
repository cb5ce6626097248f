/**
 * Tells one URL how one A2A task stands. It sends the task as it is at that moment, so notifications never come out
 * of order, and a receiver that was down gets the latest.
 */
import type * as restate from "@restatedev/restate-sdk";
import { perform } from "../src/outbound/perform.ts";
import type { HttpReply } from "../src/protocol/calls.ts";
import { checkFormat, type Message, messageWith } from "../src/protocol/format.ts";
import { letter } from "../src/protocol/letters.ts";
import { type PushOrder, type PushRef, standingOf } from "../src/protocol/tasks.ts";
import { readTask } from "../src/restate/tasks.ts";
import { defineObject, exclusive, type Host, Peers } from "./handlers.ts";

const STATE = "state";
const TIMEOUT_MS = 10_000;
/** With delays that double from a second to an hour, about a day. */
const MAX_ATTEMPTS = 36;
const MAX_DELAY_MS = 3_600_000;

/** `told` is what the receiver has taken. `deliveries` counts all attempts, and `failures` the latest in a row. */
type State = { told?: string; deliveries: number; failures: number };
type Outcome = { told?: string } | { error: string; final: boolean; at: number };

async function attempt(host: Host, { task: id }: PushRef, order: PushOrder, told?: string): Promise<Outcome> {
  const run = await host.restate.call("Run", id, "view", null);
  if (!run) return { told };
  const task = await readTask(host, run);
  const standing = `${order.setAt} ${standingOf(task)}`;
  if (standing === told) return { told };
  const { pushCall } = await import("../src/outbound/a2a/push.ts");
  const settings = host.outbound();
  const call = pushCall(order, task, settings.a2a?.push?.allow_private ?? false);
  const result = await perform({ call, timeoutMs: TIMEOUT_MS }, settings);
  if (result.type === "interrupted") throw new Error("the push was interrupted");
  if (result.type === "error") return { error: result.error, final: result.final ?? false, at: Date.now() };
  const { status } = result.value as HttpReply;
  return status < 300 ? { told: standing } : { error: `HTTP status ${status}`, final: status === 410, at: Date.now() };
}

export const pushService = (host: Host): restate.VirtualObjectDefinition<string, unknown> =>
  defineObject(
    host,
    "Push",
    {
      deliver: exclusive(async (ctx, { retry, ...ref }) => {
        const peers = new Peers(ctx, host);
        const orders = await peers.ask<PushOrder[]>(letter("Task", ref.task, "pushes", null));
        const order = orders.find(({ owner, id }) => owner === ref.owner && id === ref.id);
        if (!order) {
          ctx.clearAll();
          return null;
        }
        const stored = await ctx.get<Message<State>>(STATE);
        if (stored) checkFormat(stored);
        const before = stored?.body ?? { deliveries: 0, failures: 0 };
        if (retry !== undefined && retry !== before.deliveries) return null;

        const outcome = await ctx.run(() => attempt(host, ref, order, before.told));
        const deliveries = before.deliveries + 1;
        if (!("error" in outcome)) {
          ctx.set(STATE, messageWith({ ...outcome, deliveries, failures: 0 }));
          return null;
        }
        const failures = retry === undefined ? 1 : before.failures + 1;
        ctx.set(STATE, messageWith({ ...before, deliveries, failures }));
        const dueAt = outcome.at + Math.min(500 * 2 ** failures, MAX_DELAY_MS);
        if (outcome.final || failures === MAX_ATTEMPTS)
          ctx.console.warn(`a push notification of task ${ref.task} was given up: ${outcome.error}`);
        else peers.send("Push", ctx.key, "deliver", { ...ref, retry: deliveries }, dueAt);
        return null;
      }),
    },
    { ingressPrivate: true },
  );
