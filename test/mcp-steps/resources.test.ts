import { afterAll, afterEach, describe, expect, it, vi } from "vitest";
import { closeConnections, connections } from "../../src/outbound/mcp/pool.ts";
import { around } from "../support/virtual.ts";
import { HOUR, SECOND, triggered } from "../triggers/deployment.ts";
import { EVERYTHING, hostEverything, hostShop } from "./servers.ts";
import { faultsOf, step } from "./stepping.ts";
import { watching } from "./watching.ts";

const [STOCK, PRICES] = ["shop://stock", "shop://prices"];
const TOKEN = "shop-token-5e1d0b";
const [shop, everything] = await Promise.all([hostShop({ [STOCK]: "0", [PRICES]: "0" }), hostEverything()]);
const servers = [
  { name: "shop", endpoint: shop.url, auth: { token: "{{secret:SHOP_TOKEN}}" } },
  { name: "http", endpoint: everything.url },
  { name: "stdio", command: process.execPath, args: [EVERYTHING] },
  { name: "dead", command: "false" },
];
const config = { mcp: { servers } };
const ON_STOCK = { on: "resource", server: "shop", uri: STOCK };
vi.stubEnv("SHOP_TOKEN", TOKEN);
let here: Awaited<ReturnType<typeof watching>>;

afterEach(async () => {
  here?.stop();
  await closeConnections();
  shop.intercept = () => undefined;
  shop.documents[STOCK] = "0";
});

afterAll(async () => {
  await Promise.all([shop.stop(), everything.stop()]);
  vi.unstubAllEnvs();
});

const lettersTo = (service, handler) =>
  here.world.delivered.filter((letter) => letter.service === service && letter.handler === handler);
const contents = () => here.payloadsOf().map(({ content }) => content);

async function subscribed(start = {}, more = {}) {
  here = await watching(config, [triggered({ kind: "subscribe", server: "shop", uri: STOCK, ...start }, more)]);
  await here.eventually(() => lettersTo("Subscriber", "hear")).toHaveLength(1);
}

/** Writes each value, and waits until the start has heard of it. */
async function write(...values) {
  for (const value of values) {
    const heard = lettersTo("Subscriber", "hear").length;
    shop.write(STOCK, value);
    await here.eventually(() => lettersTo("Subscriber", "hear")).toHaveLength(heard + 1);
  }
}

describe("a subscribe start", () => {
  it("makes a run for each change, with what the resource then holds, and none at its arming", async () => {
    await subscribed({ inputs: { stock: "{{ payload.content }}" } });
    await write('{"id": 9007199254740993123}', `text with ${TOKEN}`, `text with ${TOKEN}`);
    expect(here.payloadsOf()[0]).toEqual({ server: "shop", uri: STOCK, content: { id: "9007199254740993123" } });
    expect(contents().slice(1)).toEqual(["text with ***", "text with ***"]);
    expect(JSON.stringify(here.world.delivered)).not.toContain(TOKEN);
  });

  it("fires once for a burst, with a window of the changes that passed its filter", async () => {
    await subscribed({ debounce_ms: 2000, filter: "content > 0", window: { samples: 3 } });
    await write(1, 2);
    await here.pass(1500);
    await write(3, 4, -1);
    await here.pass(1999);
    expect(contents()).toEqual([]);
    await here.pass(1);
    await write(5);
    await here.pass(HOUR);
    expect(here.payloadsOf()).toMatchObject([
      { content: 4, window: [2, 3, 4] },
      { content: 5, window: [3, 4, 5] },
    ]);
  });

  it("with coalesce, makes one more run for all that changed while its run was live", async () => {
    await subscribed({ coalesce: true }, { steps: { work: "kind: sleep, duration: 1m" } });
    await write(1, 2, 3);
    expect(contents()).toEqual([1]);
    await here.pass(HOUR);
    expect(contents()).toEqual([1, 3]);
  });

  it("fires once for what changed during an outage, and not for the outage itself", async () => {
    await subscribed();
    for (const [index, value] of ["0", "7"].entries()) {
      await shop.stop();
      await here.eventually(() => here.world.log.at(-1), SECOND).toMatch(/warn: cannot watch .*"shop"/);
      shop.documents[STOCK] = value;
      const listens = shop.asked("resources/read").length;
      await shop.start();
      await here.eventually(() => shop.asked("resources/read").length, SECOND).toBeGreaterThan(listens);
      if (!index) await write("0");
    }
    await here.eventually(contents).toEqual([0, 7]);
    expect(here.world.log.at(-1)).toMatch(/watching .* again/);
  });

  it("keeps its window through an edit, and leaves nothing behind when it is disarmed", async () => {
    await subscribed({ window: { samples: 5 } });
    await write(1);
    await here.put(triggered({ kind: "subscribe", server: "shop", uri: STOCK, window: { samples: 2 } }));
    await here.pass();
    await write(2);
    expect(here.payloadsOf().map(({ window }) => window)).toEqual([[1], [1, 2]]);
    const cancelled = shop.asked("notifications/cancelled").length;
    await here.arm(false);
    await here.eventually(() => shop.asked("notifications/cancelled").length).toBeGreaterThan(cancelled);
    expect([...here.keysOf("Subscriber"), ...here.keysOf("Resource")]).toEqual([]);
  });

  it("logs a resource over the limit, and goes on with the next change", async () => {
    await subscribed();
    await write("x".repeat(2 ** 20 + 1));
    expect(here.world.log.at(-1)).toMatch(/error: cannot watch shop:\/\/stock: .*1 MiB/);
    shop.write(STOCK, 1);
    await here.eventually(contents).toEqual([1]);
  });
});

describe("a wait on a resource", () => {
  it("ends at the next change of its own resource", async () => {
    here = await watching(config);
    const [first, second] = [await here.wait(ON_STOCK), await here.wait(ON_STOCK)];
    const other = await here.wait({ ...ON_STOCK, uri: "shop://{{ inputs.what }}" }, { what: "prices" });
    shop.write(STOCK, { tea: 3 });
    await here.eventually(() => second().output).toEqual({ server: "shop", uri: STOCK, content: { tea: 3 } });
    expect([first().status, other().status]).toEqual(["done", "suspended"]);
    const again = await here.wait(ON_STOCK);
    shop.write(PRICES, "free");
    await here.eventually(() => other().output?.content).toBe("free");
    expect(again().status).toBe("suspended");
  });

  it("sees a resource appear and go", async () => {
    here = await watching(config);
    const order = { ...ON_STOCK, uri: "shop://orders/1" };
    const appearing = await here.wait(order);
    shop.write(order.uri, "paid");
    await here.eventually(() => appearing().output?.content).toBe("paid");
    const going = await here.wait(order);
    delete shop.documents[order.uri];
    shop.handler.notify.resourceUpdated(order.uri);
    await here.eventually(() => going().output).toMatchObject({ content: null });
  });

  it("times out, and then holds nothing", async () => {
    here = await watching(config);
    const waiting = await here.wait({ ...ON_STOCK, timeout: "1h" });
    await here.pass(HOUR);
    expect(waiting().status).toBe("timeout");
    expect(here.keysOf("Resource")).toEqual([]);
  });

  it("fails with the cause if it cannot subscribe", async () => {
    here = await watching(config);
    expect((await here.wait({ ...ON_STOCK, server: "dead" }))().error).toMatch(/"dead": its process exited/);
    const plain = await hostShop({}, undefined, {});
    here.settings.mcp.servers.push({ name: "plain", endpoint: [plain.url] });
    expect((await here.wait({ ...ON_STOCK, server: "plain" }))().error).toMatch(/offers no subscriptions/);
    await plain.stop();
  });
});

describe.each(["stdio", "http"])("the reference server over %s", (server) => {
  const uri = "demo://resource/static/document/features.md";
  const announce = () => step(here.settings, { kind: "mcp.tool", server, tool: "toggle-subscriber-updates" });

  it("wakes a wait that began before the server was restarted", async () => {
    here = await watching(config);
    const waiting = await here.wait({ on: "resource", server, uri });
    const pidOf = async () => (await [...connections.values()][0].ready).transport.pid;
    if (server === "stdio") process.kill(await pidOf(), "SIGKILL");
    else await everything.stop().then(() => everything.start());
    await here.eventually(() => here.world.log.join()).toMatch(/cannot watch/);
    await here.eventually(() => here.world.log.join(), SECOND).toMatch(/watching .* again/);
    expect(waiting().status).toBe("suspended");
    await announce();
    await here.eventually(() => waiting().output?.content).toMatch(/^# /);
  });
});

it.each([
  [triggered({ kind: "subscribe", server: "shp", uri: STOCK }), 'no mcp server "shp"; did you mean "shop"?'],
  [triggered({ kind: "subscribe", server: "shop", uri: "shop://{{ inputs.a }}" }), "cannot be templated"],
  [triggered({ kind: "subscribe", server: "shop", uri: STOCK, window: { samples: 257 } }), "256"],
  [around({ kind: "wait", ...ON_STOCK, server: "shp" }), 'no mcp server "shp"'],
])("the loader refuses %j", async (workflow, fault) => {
  expect(await faultsOf({ ...config, workflows: [workflow] })).toEqual([expect.stringContaining(fault)]);
});
