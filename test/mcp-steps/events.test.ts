import { afterAll, afterEach, describe, expect, it } from "vitest";
import { closeConnections } from "../../src/outbound/mcp/pool.ts";
import { around } from "../support/virtual.ts";
import { HOUR, MINUTE, SECOND, triggered } from "../triggers/deployment.ts";
import { hostOrders, hostShop } from "./servers.ts";
import { faultsOf } from "./stepping.ts";
import { watching } from "./watching.ts";

const shop = await hostOrders();
let here: Awaited<ReturnType<typeof watching>>;

afterEach(async () => {
  here?.stop();
  await closeConnections();
  shop.intercept = () => undefined;
  shop.requests.length = 0;
});
afterAll(() => shop.stop());

const GRANT = { name: "order.paid", fixed: { region: "Zürich" }, into: { stream: "orders", subject: "paid" } };
const configOf = (grant = {}, endpoint = shop.url) => ({
  streams: { orders: {} },
  mcp: { servers: [{ name: "shop", endpoint, event_grants: [{ ...GRANT, ...grant }] }] },
});
const on = (given, more = {}) => ({
  on: "event",
  subscribe: { server: "shop", event: "order.paid", arguments: given },
  ...more,
});
const polls = () => shop.asked("events/poll");

describe("a wait that subscribes", () => {
  it("ends at the first later event that matches, which is on the grant's stream too", async () => {
    shop.pay("A1", 900);
    here = await watching(configOf(), [triggered({ kind: "stream", stream: "orders" })]);
    const match = "event.data.payload.amount >= inputs.least";
    const waiting = await here.wait(on({ order: "{{ inputs.order }}" }, { match }), { order: "A1", least: 100 });
    shop.pay("B2", 500);
    shop.pay("A1", 5);
    const id = shop.pay("A1", 200);
    await here.eventually(() => waiting().status, SECOND).toBe("done");
    expect(waiting().output).toMatchObject({
      id: `mcp/shop/order.paid/${id}`,
      seq: 2,
      subject: "paid",
      data: { payload: { order: "A1", amount: 200 }, event_id: id, schema_ok: true, server: "shop" },
    });
    expect(here.payloadsOf().map(({ data }) => data.payload.amount)).toEqual([5, 200]);
    expect(polls()[0].params.arguments).toEqual({ order: "A1", region: "Zürich" });
    expect([...here.keysOf("Subscription"), ...here.keysOf("Grant")]).toEqual([]);
  });

  it("shares one poll with its equals, at the server's pace, and no more than max are live", async () => {
    here = await watching(configOf({ max: 1, into: undefined }));
    const [first, second] = [await here.wait(on({ order: "C3" })), await here.wait(on({ order: "C3" }))];
    await here.pass(29 * SECOND);
    expect(here.world.delivered.filter(({ service }) => service === "Courier")).toHaveLength(1);
    expect((await here.wait(on({ order: "D4" })))().error).toMatch(/is at its max of 1 subscriptions/);
    shop.pay("C3", 1);
    await here.pass(SECOND);
    await here.eventually(() => [first().status, second().status]).toEqual(["done", "done"]);
    expect(first().output).toMatchObject({ stream: null, subject: "order.paid" });
    expect((await here.wait(on({ order: "D4" })))().status).toBe("suspended");
  });

  it("goes on from its cursor after an outage", async () => {
    here = await watching(configOf({ replay: "1h" }));
    const waiting = await here.wait(on({ order: "E5" }));
    await shop.stop();
    shop.pay("E5", 1);
    await here.eventually(() => here.world.log.join(), 10 * SECOND).toMatch(/cannot watch the event "order.paid"/);
    await shop.start();
    await here.eventually(() => waiting().status, SECOND).toBe("done");
    expect(polls().at(-1).params.maxAgeMs).toBe(HOUR + 40 * SECOND);
  });

  it("passes events on at the grant's rate, each once", async () => {
    here = await watching(configOf({ rate: "1/1m" }), [triggered({ kind: "stream", stream: "orders" })]);
    await here.wait(on({ order: "F6" }, { match: "false" }));
    shop.pay("F6", 1, "same");
    shop.pay("F6", 1, "same");
    shop.pay("F6", 2);
    await here.eventually(() => here.payloadsOf(), 5 * SECOND).toHaveLength(2);
    const [first, second] = here.payloadsOf();
    expect([second.data.payload.amount, second.ts - first.ts]).toEqual([2, MINUTE]);
  });

  it("times out with its grant's lifetime", async () => {
    here = await watching(configOf({ lifetime: "1h" }));
    const waiting = await here.wait(on({ order: "G7" }));
    await here.pass(HOUR);
    expect(waiting()).toMatchObject({ status: "timeout", error: expect.stringContaining("lifetime of 1h") });
    expect(here.keysOf("Grant")).toEqual([]);
  });

  it("fails, saying why, when it is refused or its grant is taken away", async () => {
    here = await watching(configOf());
    expect((await here.wait(on({ order: 7 })))().error).toMatch(/it refused the subscription: .*order/s);
    expect((await here.wait(on("{{ inputs }}"), { region: "all" }))().error).toMatch(/fixes the argument "region"/);
    const waiting = await here.wait(on({ order: "H8" }));
    const asked = polls().length;
    here.settings.mcp.servers[0].event_grants = [];
    await here.eventually(() => waiting().error, MINUTE).toMatch(/no `event_grants` entry grants/);
    expect(polls()).toHaveLength(asked);
  });

  it("asks nothing of a server that lacks the extension or the event", async () => {
    const plain = await hostShop();
    here = await watching(configOf({}, plain.url));
    expect((await here.wait(on({})))().error).toMatch(/does not offer the Events extension/);
    expect(plain.requests.filter(({ method }) => method.startsWith("events/"))).toEqual([]);
    await plain.stop();
    here = await watching(configOf({ name: "order.payd" }));
    const misnamed = { on: "event", subscribe: { server: "shop", event: "order.payd" } };
    expect((await here.wait(misnamed))().error).toMatch(/no event "order.payd"; did you mean "order.paid"/);
  });
});

describe("loading", () => {
  it.each([
    [{ server: "shop", event: "order.payd" }, 'no `event_grants` entry grants; did you mean "order.paid"?'],
    [{ server: "shp", event: "order.paid" }, 'no mcp server "shp"'],
    [{ server: "shop", event: "{{ inputs.event }}" }, "cannot be templated"],
    [{ server: "shop", event: "order.paid", arguments: { region: "all" } }, 'fixes the argument "region"'],
  ])("refuses to subscribe to %j", async (subscribe, fault) => {
    const workflows = [around({ kind: "wait", on: "event", subscribe })];
    expect(await faultsOf({ ...configOf(), workflows })).toEqual([expect.stringContaining(fault)]);
  });

  it.each([
    [{ into: { stream: "ordrs" } }, 'is not declared under `streams:`; did you mean "orders"?'],
    [{ delivery: ["webhook"] }, "it must include poll"],
    [{ tools: true }, "a model cannot subscribe"],
  ])("refuses a grant with %j", async (grant, fault) => {
    expect(await faultsOf(configOf(grant))).toEqual([expect.stringContaining(fault)]);
  });
});
