/** Runs the keepers of `src/keepers` as Restate services. */

import * as restate from "@restatedev/restate-sdk";
import type { Context, Keeper, PromiseContext } from "../src/keepers/keeper.ts";
import { checkFormat, type Message, messageWith } from "../src/protocol/format.ts";
import { letter } from "../src/protocol/letters.ts";
import { postExactly } from "./alarm.ts";
import { claim } from "./gate.ts";
import { type Host, opening, Peers, READS } from "./handlers.ts";

type Restate = restate.ObjectContext & restate.WorkflowSharedContext;

/** Each value is stored with its format, as a message is. */
function opened<Value>(stored: Message<Value> | null): Value | null {
  if (stored) checkFormat(stored);
  return stored ? stored.body : null;
}

const all = async <Value>(promises: restate.RestatePromise<Value>[]): Promise<Value[]> =>
  promises.length ? await restate.RestatePromise.all(promises) : [];

function contextOver(ctx: Restate, host: Host): Context & PromiseContext {
  const peers = new Peers(ctx, host);
  const read = <Value>(name: string) => ctx.get(name) as restate.RestatePromise<Message<Value> | null>;
  return {
    get key() {
      return ctx.key;
    },
    get: async <Value>(name: string) => opened(await read<Value>(name)),
    getAll: async <Value>(names: string[]) => (await all(names.map(read<Value>))).map(opened),
    names: () => ctx.stateKeys(),
    set: (name, value) => ctx.set(name, messageWith(value)),
    clear: (name) => ctx.clear(name),
    clearAll: () => ctx.clearAll(),
    once: (read) => ctx.run(async () => read({ now: Date.now(), catalog: host.catalog })),
    definition: (hash) => host.store.definition(hash),
    call: (service, key, handler, input) => peers.ask(letter(service, key, handler, input)),
    callAll: <Reply>(letters: Parameters<Peers["ask"]>[0][]) => all(letters.map((one) => peers.ask<Reply>(one))),
    send(sent, at) {
      const handle = peers.post(sent, at);
      return { id: () => handle.invocationId };
    },
    sendExactly(sent, at, now) {
      const handle = postExactly(peers, sent, at, now);
      return { id: () => handle.invocationId };
    },
    cancel: (id) => ctx.cancel(restate.InvocationIdParser.fromString(id)),
    log: (level, message, fields) => ctx.console[level](message, fields),
    claim: (name, value) => claim(ctx, name, value),
    peek: <Value>(name: string) => ctx.promise<Value>(name).peek(),
  };
}

export function keeperService(host: Host, keeper: Keeper) {
  const name = host.restate.prefix + keeper.name;
  // Cancelling a timer that has just begun must not break its handler off.
  const options = { ingressPrivate: !keeper.exposed, explicitCancellation: true };
  const { object, workflow } = restate.handlers;
  type Handle = (ctx: restate.Context, message: Message<never>) => Promise<unknown>;
  const handlersAs = (wrap: (handle: Handle, name: string) => unknown): object =>
    Object.fromEntries(
      Object.entries(keeper.handlers).map(([name, handle]) => [
        name,
        wrap(
          opening((ctx, input) => handle(contextOver(ctx as Restate, host), input)),
          name,
        ),
      ]),
    );
  switch (keeper.shape) {
    case "stateless":
      return restate.service({ name, options, handlers: handlersAs((handle) => handle) });
    case "object": {
      const handlers = handlersAs((handle, name) => {
        const isHidden = Array.isArray(keeper.exposed) && !keeper.exposed.includes(name);
        const terms = isHidden ? { ingressPrivate: true } : keeper.reads?.includes(name) ? READS : {};
        return keeper.shared?.includes(name) ? object.shared(terms, handle) : object.exclusive(terms, handle);
      });
      return restate.object({ name, options: { ...options, enableLazyState: !keeper.small }, handlers });
    }
    case "promises": {
      const handlers = handlersAs((handle, name) => (name === "run" ? handle : workflow.shared(handle))) as never;
      return restate.workflow({ name, options: { ...options, workflowRetention: { hours: 1 } }, handlers });
    }
  }
}
