/** Handlers that change in mid-invocation, on a real Restate. Between them they give every command that ours do. */
import "../../services/polyfill.ts";
import { once } from "node:events";
import { createServer } from "node:http2";
import * as sdk from "@restatedev/restate-sdk";
import { afterAll, beforeAll, expect, test } from "vitest";
import { claim } from "../../services/gate.ts";
import { opening, Peers } from "../../services/handlers.ts";
import { notesMismatch } from "../../services/redo.ts";
import { json } from "../../services/serde.ts";
import { RestateClient } from "../../src/restate/client.ts";
import { register } from "../../src/restate/registration.ts";
import { ownRestate } from "../gateway/own-restate.ts";
import { until } from "../support/stepwell.ts";

const server = await ownRestate();
const restate = new RestateClient({ ingress: server.config.url, admin: server.config.admin_url, prefix: "" });
const heard: string[] = [];
const upgraded = new Set<string>();
const crashes = new Map<string, () => Promise<unknown>>();

/** The second version of a handler begins with an entry that the first has not. */
const changing = (handle) =>
  opening(async (ctx, input) => {
    if (upgraded.has(ctx.key)) await ctx.run("new", () => null);
    return handle(ctx, new Peers(ctx, { restate }), input);
  });

/** The first attempt that comes here fails, and each later one is of the second version. */
const crash = (ctx) =>
  ctx.run("crash", async () => {
    if (upgraded.has(ctx.key)) return;
    await crashes.get(ctx.key)?.();
    upgraded.add(ctx.key);
    throw new Error("crashed");
  });

const note = (ctx, what) => ({ service: "Ear", key: "ear", handler: "hear", input: `${ctx.key} ${what}` });
const heardFrom = (key) => heard.filter((text) => text.startsWith(`${key} `));

const counter = (name, options) =>
  sdk.object({
    name,
    options,
    handlers: {
      seed: opening(async (ctx) => {
        for (const name of ["count", "dropped", "swept"]) ctx.set(name, 1);
        return null;
      }),
      add: changing(async (ctx, peers) => {
        const read = [await ctx.get("count"), await ctx.get("dropped"), await ctx.get("swept"), await ctx.get("fresh")];
        await ctx.stateKeys();
        ctx.clear("dropped");
        ctx.clearAll();
        ctx.set("count", read[0] + 1);
        ctx.set("fresh", "x".repeat(2 ** 20));
        const drawn = await ctx.run("draw", Math.random);
        const reply = await peers.ask(note(ctx, `asked ${drawn}`));
        await ctx.attach(await peers.post(note(ctx, "told")).invocationId);
        await ctx.attach(await peers.postKeyed(note(ctx, "keyed"), ctx.key).invocationId);
        ctx.cancel(await peers.post(note(ctx, "never"), Date.now() + 3_600_000).invocationId);
        const { id, promise } = ctx.awakeable();
        ctx.resolveAwakeable(id, true);
        await sdk.RestatePromise.all([promise, ctx.sleep(1)]);
        await crash(ctx);
        await ctx.sleep(1);
        return { read, drawn, reply };
      }),
      double: opening(async (ctx) => {
        ctx.set("count", (await ctx.get("count")) * 2);
        return null;
      }),
      read: opening(async (ctx) => ({ count: await ctx.get("count"), names: (await ctx.stateKeys()).sort() })),
    },
  });

const services = [
  counter("Lazy", { enableLazyState: true }),
  counter("Eager", {}),
  // It is replayed at each await, before the redo and after.
  counter("Replayed", { enableLazyState: true, inactivityTimeout: 0 }),
  sdk.object({ name: "Ear", handlers: { hear: opening(async (_, text) => heard.push(text) && text) } }),
  sdk.workflow({
    name: "Race",
    handlers: {
      run: async () => null,
      enter: sdk.handlers.workflow.shared(
        changing(async (ctx) => {
          await ctx.promise("first").peek();
          const rivals = [await claim(ctx, "first", "me"), await claim(ctx, "first", "me again")];
          await crash(ctx);
          return rivals;
        }),
      ),
    },
  }),
];

const endpoint = createServer(
  sdk.createEndpointHandler({
    services,
    defaultServiceOptions: { serde: json, retryPolicy: { initialInterval: 20, maxInterval: 100 } },
    logger: ({ context }, _, error) => context && notesMismatch(error, context.invocationId, restate),
  }),
);

beforeAll(async () => {
  server.start();
  await once(endpoint.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${endpoint.address().port}`;
  const serves = () => register(restate, url, false).then(() => restate.call("Ear", "ear", "hear", "ready"));
  await until("Restate", () => serves().catch(() => false), 90_000);
}, 120_000);

afterAll(async () => {
  await Promise.all([restate.close(), server.dispose()]);
  endpoint.close();
});

test.for(["Lazy", "Eager", "Replayed"])(
  "%s: a redone handler sees the state as it first did, sends nothing twice, keeps its turn and answers its caller",
  async (service) => {
    const key = service.toLowerCase();
    await restate.call(service, key, "seed", null);
    crashes.set(key, () => restate.send(service, key, "double", null));
    const { read, drawn, reply } = await restate.call(service, key, "add", null);
    expect(upgraded).toContain(key);
    expect(read).toEqual([1, 1, 1, null]);
    expect(reply).toBe(`${key} asked ${drawn}`);
    expect(heardFrom(key)).toEqual([reply, `${key} told`, `${key} keyed`]);
    expect(await restate.call(service, key, "read", null)).toEqual({ count: (1 + 1) * 2, names: ["count", "fresh"] });
  },
);

test("a redone handler has still won the promise that it had won, and lost the one that it had lost", async () => {
  expect(await restate.call("Race", "race", "enter", null)).toEqual([null, "me"]);
  expect(upgraded).toContain("race");
});
