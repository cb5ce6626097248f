import { afterAll, beforeAll, expect, it } from "vitest";
import { chain, type Served, serve, until } from "../support/stepwell.ts";
import { triggered } from "../triggers/deployment.ts";
import { EVERYTHING, hostOrders } from "./servers.ts";

const STOCK = "shop://stock";
const shop = await hostOrders({ [STOCK]: "0" }, 1000);
let served: Served;

beforeAll(async () => {
  const subscribe = { server: "shop", event: "order.paid", arguments: { order: "A1" } };
  const waiting = (name, wait) => chain({ it: { kind: "wait", ...wait } }, "{{ steps.it.output }}", { name });
  const sum = { kind: "capability", connector: "sums", action: "get-sum", args: { a: 2, b: 3 } };
  served = await serve({
    mcp: {
      servers: [
        { name: "shop", endpoint: shop.url, event_grants: [{ name: "order.paid", fixed: { region: "eu" } }] },
        { name: "demo", command: process.execPath, args: [EVERYTHING] },
      ],
    },
    connectors: { sums: { mcp: "demo" } },
    workflows: [
      triggered({ kind: "subscribe", server: "shop", uri: STOCK }, { done: { output: "{{ steps.start.output }}" } }),
      waiting("restocked", { on: "resource", server: "shop", uri: STOCK }),
      waiting("paid", { on: "event", subscribe }),
      chain({ sum }, "{{ steps.sum.output }}", { name: "add" }),
    ],
  });
}, 120_000);

afterAll(() => Promise.all([served?.dispose(), shop.stop()]));

async function firings(count) {
  const runs = await until(`${count} runs`, () => served.runsOf("job").then((runs) => runs.length >= count && runs));
  const ended = await Promise.all(runs.map(({ id }) => served.ended(id)));
  return ended.map(({ output }) => output.content).reverse();
}

it("calls a connector's tool, and lists its actions", async () => {
  expect((await served.run("add")).output).toBe("The sum of 2 and 3 is 5.");
  const { actions } = await served.ok("GET", "/v1/connectors/sums/actions");
  expect(actions.map(({ name }) => name)).toContain("get-sum");
});

it("misses no change and no event that came while Stepwell was down", async () => {
  await until("the first reading", () => shop.asked("resources/read").length);
  shop.write(STOCK, 1);
  expect(await firings(1)).toEqual([1]);
  const [restocked, paid] = [await served.begin("restocked"), await served.begin("paid")];
  for (const { id } of [restocked, paid]) await served.reaches(id, "suspended");
  await served.kill();
  shop.write(STOCK, 2);
  shop.pay("A1", 900);
  await served.start();
  expect((await served.ended(restocked.id)).output.content).toBe(2);
  expect((await served.ended(paid.id)).output.data.payload.amount).toBe(900);
  shop.write(STOCK, 3);
  expect(await firings(3)).toEqual([1, 2, 3]);
}, 120_000);

it("takes a shutdown for no outage, and goes on watching after it", async () => {
  const logged = served.log.length;
  expect(await served.kill("SIGTERM")).toBe(0);
  await served.start();
  shop.write(STOCK, 4);
  expect((await firings(4)).slice(0, 4)).toEqual([1, 2, 3, 4]);
  expect(served.log.slice(logged)).not.toContain("cannot watch");
}, 120_000);
