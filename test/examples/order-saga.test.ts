/** examples/order-saga, on a real server, with a stand-in for the shop. */
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { afterAll, expect, test } from "vitest";
import { parse } from "yaml";
import { stepwell } from "../support/command.ts";
import { Remote } from "../support/remote.ts";
import { serve, tokenOf, until } from "../support/stepwell.ts";

const shop = await Remote.start();
const made = (response, id) => response.writeHead(201, { "content-type": "application/json" }).end(`{"id": "${id}"}`);
const refuse = (response, why) => response.writeHead(409).end(why);
shop.on("/reservations", (response, { body: { order, sku } }) =>
  sku === "unicorn" ? refuse(response, "out of stock") : made(response, `${order}-${sku}`),
);
shop.on("/charges", (response, { body }) => made(response, `${body.order}-charge`));
shop.on("/shipments", (response, { body: { order } }) =>
  order.startsWith("moon") ? refuse(response, "no carrier") : made(response, `${order}-parcel`),
);

const { connectors } = parse(readFileSync("examples/order-saga/stepwell.yaml", "utf8"));
const api = await serve(
  {
    workflows: [{ name: "order", file: resolve("examples/order-saga/order.yaml") }],
    connectors: { shop: { ...connectors.shop, base_url: shop.url, allow_private: true } },
  },
  { env: { SHOP_TOKEN: "made-up-shop-token" } },
);
afterAll(() => Promise.all([api.dispose(), shop.close()]));

const place = (order, skus, customer = order) =>
  api.begin("order", { order, customer, amount: 90, items: skus.map((sku) => ({ sku, count: 1 })) });
const callsFor = (order) =>
  shop.calls.filter(({ path, raw }) => (path + raw).includes(order)).map(({ method, path }) => `${method} ${path}`);
const RESERVE = "POST /reservations";

test.concurrent("an order that is shipped undoes nothing", async ({ expect }) => {
  const { id } = await place("fine", ["lamp"]);
  expect((await api.ended(id)).output).toEqual({ charge: "fine-charge", parcel: "fine-parcel" });
  expect(callsFor("fine")).toEqual([RESERVE, "POST /charges", "POST /shipments"]);
});

test.concurrent("an item that is out of stock releases the others, and nothing is charged", async ({ expect }) => {
  const { id } = await place("short", ["lamp", "unicorn"]);
  expect(await api.ended(id)).toMatchObject({ status: "failed", error: expect.stringContaining("out of stock") });
  expect(callsFor("short")).toEqual([RESERVE, RESERVE, "DELETE /reservations/short-lamp"]);
});

test.concurrent("cancel says that a run is compensating, and --no-compensate ends it", async ({ expect }) => {
  shop.hold("/reservations/stuck-lamp");
  const { id } = await place("stuck", ["lamp", "unicorn"]);
  await shop.called("/reservations/stuck-lamp");
  const env = { STEPWELL_URL: api.url, STEPWELL_TOKEN: tokenOf("ops") };
  const cancel = async (...flags) => (await stepwell(["cancel", id, ...flags], { env })).stdout;
  expect(await cancel()).toContain(`Compensating run ${id} of order, which will end failed.`);
  expect(await cancel("--no-compensate")).toBe(
    `Stopped the compensations of run ${id} of order, which ended failed.\n`,
  );
});

test("compensations go on after SIGKILL, repeat only the call in flight, and keep the slot", {
  timeout: 180_000,
}, async () => {
  // The items are reserved side by side, so either may be the first to be released.
  const paths = ["/reservations/moon-desk", "/reservations/moon-lamp"];
  const releases = paths.map((path) => shop.hold(path));
  const { id } = await place("moon", ["lamp", "desk"], "ada");
  const next = await place("next", ["lamp"], "ada");
  const first = await until("a release", () => shop.calls.find(({ path }) => paths.includes(path)));
  await expect
    .poll(() => api.get(id))
    .toMatchObject({ status: "running", compensation: { ends_as: "failed", done: 1, failed: 0, left: 2 } });

  await api.crash();

  expect((await shop.called(first.path, 2)).key).toBe(first.key);
  expect((await api.get(next.id)).status).toBe("pending");
  for (const release of releases) release();
  expect(await api.ended(id)).toMatchObject({
    status: "failed",
    error: expect.stringContaining("no carrier"),
    compensation: { done: 3, failed: 0, left: 0 },
  });
  expect(callsFor("moon")).toEqual([
    ...[RESERVE, RESERVE, "POST /charges", "POST /shipments", "POST /refunds"],
    ...[first.path, first.path, paths.find((path) => path !== first.path)].map((path) => `DELETE ${path}`),
  ]);
  expect((await api.ended(next.id)).status).toBe("completed");
});
