/** The gateway alone, with requests that name the address that they come from. */
import { pino } from "pino";
import { expect, test } from "vitest";
import { buildGateway } from "../../src/gateway/gateway.ts";
import { Deployment } from "../../src/operations/deployment.ts";
import { Failures, MAX_FAILURES, WINDOW_MS } from "../../src/operations/identity/failures.ts";
import { tokenOf } from "../support/stepwell.ts";

const [SHORT, LONG] = ["hunter2", tokenOf("ops")];
const PROXY = "10.0.0.1";
const DOORS = ["POST /v1/session", "GET /v1/runs", "POST /mcp", "POST /a2a", "GET /.well-known/agent-card.json"];

const deployment = Object.assign(new Deployment(undefined), { isOpen: true });
const access = {
  principals: [SHORT, LONG].map((token, at) => ({ id: `p${at}`, role: "user", labels: {}, grants: [], token })),
  gateway: { trusted_proxies: ["10.0.0.0/24"] },
};
deployment.configure(access);
const app = await buildGateway(deployment, pino({ level: "silent" }));

function send(token, remoteAddress, headers = {}, door = DOORS[0]) {
  const [method, url] = door.split(" ");
  return app.inject({ method, url, remoteAddress, headers: { authorization: `Bearer ${token}`, ...headers } });
}
const statusOf = async (...args) => (await send(...args)).statusCode;

async function useUp(sending) {
  for (let tried = 0; tried < MAX_FAILURES; tried++)
    expect((await sending(`wrong-${tried}`, tried)).statusCode).toBe(401);
}

test("wrong tokens count together at every door, and then each door answers 429, even after a reload", async () => {
  await useUp((token, at) => send(token, "192.0.2.1", {}, DOORS[at % DOORS.length]));
  deployment.configure(access);
  for (const door of DOORS) {
    const { statusCode, headers } = await send("wrong", "192.0.2.1", {}, door);
    expect([door, statusCode, headers["retry-after"]]).toEqual([door, 429, expect.stringMatching(/^[1-9]\d?$/)]);
  }
});

test("a right guess is refused as a wrong one is, while long tokens, sessions and other addresses go on", async () => {
  const [cookie] = (await send(SHORT, "192.0.2.2")).headers["set-cookie"].split(";");
  await useUp((token) => send(token, "192.0.2.2"));
  expect(await statusOf(SHORT, "192.0.2.2")).toBe(429);
  expect(await statusOf(LONG, "192.0.2.2")).toBe(200);
  expect(await statusOf(SHORT, "192.0.2.3")).toBe(200);
  expect((await app.inject({ url: "/v1/session", remoteAddress: "192.0.2.2", headers: { cookie } })).statusCode).toBe(
    200,
  );
});

test("a client that repeats one stale token locks nobody out", async () => {
  await useUp(() => send("stale", "192.0.2.4"));
  expect(await statusOf(SHORT, "192.0.2.4")).toBe(200);
});

test("X-Forwarded-For counts only from a trusted proxy, and only what that proxy added", async () => {
  const via = (...addresses) => ({ "x-forwarded-for": addresses.join(", ") });
  await useUp((token, at) => send(token, "192.0.2.5", via(`198.51.100.${at}`)));
  expect(await statusOf("wrong", "192.0.2.5", via("198.51.100.99"))).toBe(429);
  await useUp((token, at) => send(token, PROXY, via(`198.51.100.${at}`, `192.0.2.6:${5000 + at}`)));
  expect(await statusOf(SHORT, PROXY, via("192.0.2.6"))).toBe(429);
  expect(await statusOf(SHORT, PROXY, via("192.0.2.7"))).toBe(200);
});

test("an IPv6 /64 is one address, and its tries come back when the minute is over", () => {
  const failures = new Failures();
  for (let tried = 0; tried < MAX_FAILURES; tried++) failures.count(`2001:db8::${tried}`, `hash-${tried}`, 0);
  expect(() => failures.check("2001:db8::ffff", WINDOW_MS - 1)).toThrow("try again in 1 s");
  expect(() => failures.check("2001:db8:0:1::1", 0)).not.toThrow();
  failures.count("2001:db8::1", "another", WINDOW_MS);
  expect(() => failures.check("2001:db8::1", WINDOW_MS)).not.toThrow();
});
