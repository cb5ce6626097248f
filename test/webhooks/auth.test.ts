import { createHmac } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sign as signAsGitHub } from "@octokit/webhooks-methods";
import { Webhook } from "standardwebhooks";
import Stripe from "stripe";
import { describe, expect, onTestFinished, test } from "vitest";
import { hooked, NAMED, SECRET, virtualGateway } from "./virtual-gateway.ts";

const JSON_TYPE = { "content-type": "application/json" };
const STANDARD_SECRET = `whsec_${Buffer.from(SECRET).toString("base64")}`;
process.env.STANDARD_SECRET = STANDARD_SECRET;

const mac = (bytes, encoding = "hex", secret = SECRET) => createHmac("sha256", secret).update(bytes).digest(encoding);
const guarded = (auth, more = {}) => virtualGateway([hooked({ auth, ...more })]);
const schemed = (scheme, more = {}) =>
  guarded({ hmac: { scheme, secret: scheme === "standard" ? "{{secret:STANDARD_SECRET}}" : NAMED } }, more);
const nowSeconds = () => Math.floor(Date.now() / 1000);

/** Each gives the headers that its sender puts on an event. Slack's libraries only verify, so its steps are spelled out. */
const SENDERS = {
  github: async (id, body) => ({
    "X-Hub-Signature-256": await signAsGitHub(SECRET, body),
    "X-Hub-Signature": `sha1=${createHmac("sha1", SECRET).update(body).digest("hex")}`,
    "X-GitHub-Delivery": id,
  }),
  stripe: (_, payload, timestamp = nowSeconds()) => ({
    "Stripe-Signature": Stripe.webhooks.generateTestHeaderString({ payload, secret: SECRET, timestamp }),
  }),
  slack: (_, body, timestamp = nowSeconds()) => ({
    "X-Slack-Request-Timestamp": String(timestamp),
    "X-Slack-Signature": `v0=${mac(`v0:${timestamp}:${body}`)}`,
  }),
  standard: (id, body, timestamp = nowSeconds()) => ({
    "webhook-id": id,
    "webhook-timestamp": String(timestamp),
    "webhook-signature": new Webhook(STANDARD_SECRET).sign(id, new Date(timestamp * 1000), body),
  }),
};

describe.each(Object.keys(SENDERS))("the %s scheme", (scheme) => {
  const bodyOf = (id) => `{ "id":"${id}",\r\n\t"event_id" : "${id}", "text": "naïve ✓" }\n`;
  const signed = async (id, timestamp = undefined) => ({
    ...JSON_TYPE,
    ...(await SENDERS[scheme](id, bodyOf(id), timestamp)),
  });

  test("takes what its sender signed, and keeps no signature", async () => {
    const { send, payloadOf, world } = await schemed(scheme);
    const reply = await send("/in", bodyOf("e1"), await signed("e1"));
    expect(payloadOf(reply)).toMatchObject({ body: { text: "naïve ✓" }, raw_body: bodyOf("e1") });
    expect(JSON.stringify(world.delivered)).not.toMatch(/signature/i);
  });

  test("refuses one changed byte, another event's signature and none, and starts nothing", async () => {
    const { send, simulation } = await schemed(scheme);
    const replies = [
      await send("/in", bodyOf("e1").replace("\t", " "), await signed("e1")),
      await send("/in", bodyOf("e1"), await signed("e2")),
      await send("/in", bodyOf("e1"), JSON_TYPE),
    ];
    expect([...replies.map(({ status }) => status), simulation.runs.size]).toEqual([401, 401, 401, 0]);
  });

  test("knows a redelivery by the sender's event id", async () => {
    const { send, simulation } = await schemed(scheme);
    const first = await send("/in", bodyOf("e1"), await signed("e1", nowSeconds() - 60));
    const again = await send("/in", bodyOf("e1"), await signed("e1"));
    await send("/in", bodyOf("e2"), await signed("e2"));
    expect(again).toMatchObject({ status: 200, json: { status: "duplicate", run_id: first.json.run_id } });
    expect(simulation.runs.size).toBe(2);
  });

  if (scheme !== "github")
    test.each([
      [-200, 202],
      [-310, 401],
      [400, 401],
    ])("answers a signature made %i s from now with %i", async (offset, status) => {
      const { send } = await schemed(scheme);
      expect((await send("/in", bodyOf("e1"), await signed("e1", nowSeconds() + offset))).status).toBe(status);
    });
});

describe("what is particular to a sender", () => {
  test("while Stripe rolls a secret, any v1 signature will do, and no other version", async () => {
    const { send } = await schemed("stripe");
    const [time, right] = SENDERS.stripe("", "{}")["Stripe-Signature"].split(",");
    const statusWith = async (...parts) => (await send("/in", "{}", { "stripe-signature": parts.join(",") })).status;
    expect(await statusWith(time, `v1=${"0".repeat(64)}`, right, "v0=abc")).toBe(202);
    expect([await statusWith(time, right.replace("v1", "v0")), await statusWith(right)]).toEqual([401, 401]);
  });

  test("Standard Webhooks may list several signatures, under Svix's header names too, and the id is signed", async () => {
    const { send } = await schemed("standard");
    const headers = SENDERS.standard("m1", "{}");
    const several = { ...headers, "webhook-signature": `v1a,AAAA v1,AAAA ${headers["webhook-signature"]}` };
    const svix = Object.entries(SENDERS.standard("m2", "{}")).map(([name, value]) => [
      name.replace("webhook", "svix"),
      value,
    ]);
    const all = [several, Object.fromEntries(svix), { ...headers, "webhook-id": "m3" }];
    const replies = await Promise.all(all.map((one) => send("/in", "{}", one)));
    expect(replies.map(({ status }) => status)).toEqual([202, 202, 401]);
  });

  test("Slack's url_verification is echoed, whatever the filter, only if signed, and starts nothing", async () => {
    const { send, simulation } = await schemed("slack", { filter: "body.event.type == 'app_mention'" });
    const body = JSON.stringify({ type: "url_verification", challenge: "c-123" });
    expect(await send("/in", body, SENDERS.slack("", body))).toMatchObject({
      status: 200,
      json: { challenge: "c-123" },
    });
    expect([(await send("/in", body)).status, simulation.runs.size]).toEqual([401, 0]);
  });

  test("a Slack command is a signed form, and is taken once", async () => {
    const { send, payloadOf } = await schemed("slack");
    const body = "command=%2Fdeploy&text=api+now&trigger_id=13.7.abc";
    const headers = { ...SENDERS.slack("", body), "content-type": "application/x-www-form-urlencoded" };
    expect(payloadOf(await send("/in", body, headers)).body).toMatchObject({ command: "/deploy", text: "api now" });
    expect((await send("/in", body, headers)).json.status).toBe("duplicate");
  });
});

describe("hmac", () => {
  test("is over the raw bytes, though they are not UTF-8", async () => {
    const { send, payloadOf } = await guarded({ hmac: { secret: NAMED } });
    const bytes = Buffer.from('{"name":  "Zoë"}', "latin1");
    const headers = { ...JSON_TYPE, "x-signature": `sha256=${mac(bytes)}` };
    expect(payloadOf(await send("/in", bytes, headers)).body).toEqual({ name: "Zo\uFFFD" });
    // It decodes to the same text.
    expect((await send("/in", Buffer.from('{"name":  "Zoé"}', "latin1"), headers)).status).toBe(401);
  });

  test.each([
    [{ algo: "sha256" }, "X-Signature", `sha256=${mac("hi").toUpperCase()}`, 202],
    [{}, "X-Signature", mac("hi"), 401],
    [{}, "X-Signature", `sha256=${mac("hi").slice(0, 32)}`, 401],
    [{}, "X-Signature", `sha256=${mac("hi", "hex", "another key")}`, 401],
    [{}, "X-Signature", "sha256=", 401],
    [{ header: "X-Shop-Hmac", prefix: "" }, "x-shop-hmac", mac("hi", "base64"), 202],
    [{ header: "X-Seal", prefix: "v1:" }, "x-seal", `v1:${mac("hi")}`, 202],
    [{ header: "X-Seal" }, "X-Signature", `sha256=${mac("hi")}`, 401],
  ])("with %j answers %s: %s with %i", async (terms, name, value, status) => {
    const { send, world } = await guarded({ hmac: { secret: NAMED, ...terms } });
    expect((await send("/in", "hi", { [name]: value })).status).toBe(status);
    expect(JSON.stringify(world.delivered)).not.toContain(value);
  });

  test("an unsigned body is not even parsed", async () => {
    const { send } = await guarded({ hmac: { secret: NAMED } });
    expect((await send("/in", "{", JSON_TYPE)).status).toBe(401);
  });
});

describe("tokens", () => {
  test.each([
    [{ bearer: NAMED }, "authorization", `bearer ${SECRET}`],
    [{ header: { name: "X-Door", equals: `key ${NAMED}` } }, "x-door", `key ${SECRET}`],
  ])("%j takes only the very value, and none of it goes further", async (auth, name, value) => {
    const { send, world, payloadOf } = await guarded(auth);
    for (const headers of [{}, { [name]: "" }, { [name]: value.slice(0, -1) }, { [name]: `${value}x` }])
      expect((await send("/in", {}, headers)).status).toBe(401);
    const others = {
      cookie: "c1",
      "x-api-key": "c2",
      "x-gitlab-token": "c3",
      "proxy-authorization": "c4",
      "x-event": "push",
    };
    const reply = await send(`/in?key=${SECRET}`, { echo: SECRET }, { [name]: value, ...others });
    const { headers, query, body } = payloadOf(reply);
    expect([name, ...Object.keys(others)].filter((key) => key in headers)).toEqual(["x-event"]);
    expect({ query, body }).toEqual({ query: { key: "***" }, body: { echo: "***" } });
    expect(JSON.stringify(world.delivered)).not.toContain(SECRET);
  });

  test("default_auth guards a path that has none of its own", async () => {
    const open = hooked({ path: "/open", auth: { none: true } }, {}, { name: "open" });
    const { send } = await virtualGateway([hooked(), open], { webhooks: { default_auth: { bearer: NAMED } } });
    const replies = [
      await send("/in"),
      await send("/in", {}, { authorization: `Bearer ${SECRET}` }),
      await send("/open"),
    ];
    expect(replies.map(({ status }) => status)).toEqual([401, 202, 202]);
  });

  test("a secret-file is read for each request, so it can be rotated", async () => {
    const folder = mkdtempSync(join(tmpdir(), "stepwell-test-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const { send } = await guarded({ bearer: `{{secret-file:${join(folder, "token")}}}` });
    const statusOf = async (token) => (await send("/in", {}, { authorization: `Bearer ${token}` })).status;
    writeFileSync(join(folder, "token"), "first-token\n");
    expect(await statusOf("first-token")).toBe(202);
    writeFileSync(join(folder, "token"), "second-token\n");
    expect([await statusOf("first-token"), await statusOf("second-token")]).toEqual([401, 202]);
  });

  test("a secret that is not set lets nobody in, asks for a retry, and is named only in the log", async () => {
    const { send, log } = await guarded({ bearer: "{{secret:NEVER_SET}}" });
    const reply = await send("/in", {}, { authorization: "Bearer " });
    expect(reply.status).toBe(503);
    expect(reply.json.detail).not.toContain("NEVER_SET");
    expect(log.join()).toContain("NEVER_SET");
  });

  test("a path that was defined without auth is shut once the server is off loopback", async () => {
    const { send, deployment } = await virtualGateway([hooked()]);
    deployment.policy.webhooks.needsAuth = true;
    expect((await send("/in")).status).toBe(401);
  });
});
