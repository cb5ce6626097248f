/** Nothing is timed: with `timingSafeEqual` made to say no, a right credential must be refused. */
import crypto from "node:crypto";
import { syncBuiltinESMExports } from "node:module";
import { expect, test, vi } from "vitest";
import { flow } from "../support/virtual.ts";
import { hooked, NAMED, SECRET, virtualGateway } from "../webhooks/virtual-gateway.ts";

/** The statuses of a request while no comparison holds, and then as it is. */
async function statusesOf(request) {
  const comparing = vi.spyOn(crypto, "timingSafeEqual").mockReturnValue(false);
  syncBuiltinESMExports();
  const refused = await request().finally(() => {
    comparing.mockRestore();
    syncBuiltinESMExports();
  });
  return [refused.status, (await request()).status];
}

test.each([
  ["bearer", NAMED, { authorization: `Bearer ${SECRET}` }],
  ["header", { name: "X-Key", equals: NAMED }, { "x-key": SECRET }],
  [
    "hmac",
    { secret: NAMED },
    { "x-signature": `sha256=${crypto.createHmac("sha256", SECRET).update("{}").digest("hex")}` },
  ],
])("a webhook's %s is compared in constant time", async (way, terms, headers) => {
  const { send } = await virtualGateway([hooked({ auth: { [way]: terms } })]);
  expect(await statusesOf(() => send("/in", {}, headers))).toEqual([401, 202]);
});

test("a session's signature is compared in constant time", async () => {
  const { api, send } = await virtualGateway([hooked()]);
  const [cookie] = (await api("POST", "/v1/session")).headers["set-cookie"].split(";");
  expect(await statusesOf(() => send("/v1/session", undefined, { cookie }, "GET"))).toEqual([401, 200]);
});

test("a callback's token is compared in constant time", async () => {
  const paid = { kind: "webhook.wait", depends_on: "start" };
  const { api, send, start } = await virtualGateway([flow({ paid, done: { kind: "finish", depends_on: "paid" } })]);
  const { url } = (await api("GET", `/v1/runs/${(await start()).state.id}`)).json.steps.paid;
  expect(await statusesOf(() => send(url, {}))).toEqual([404, 202]);
});
