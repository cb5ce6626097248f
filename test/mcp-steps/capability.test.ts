import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, describe, expect, it, vi } from "vitest";
import { listActions, listConnectors } from "../../src/operations/connectors.ts";
import { closeConnections } from "../../src/outbound/mcp/pool.ts";
import { JsonSchema } from "../../src/values/json-schema.ts";
import { Remote } from "../support/remote.ts";
import { around } from "../support/virtual.ts";
import { hostShop } from "./servers.ts";
import { faultsOf, loaded, settingsIn, step } from "./stepping.ts";

const KEY = "billing-key-5e1d0b";
const openapi = fileURLToPath(new URL("billing/api.yaml", import.meta.url));
const [remote, shop] = await Promise.all([Remote.start(), hostShop()]);
const headers = { "X-Api-Key": "{{secret:BILLING_KEY}}" };
const config = {
  mcp: { servers: [{ name: "shop", endpoint: shop.url, allow: ["refund", "refuse"] }] },
  connectors: {
    billing: { openapi, base_url: `${remote.url}/v2`, allow_private: true, headers },
    hosted: { openapi },
    till: { mcp: "shop" },
    plain: { base_url: remote.url },
  },
};
const settings = settingsIn(await loaded(config));
const folder = mkdtempSync(join(tmpdir(), "stepwell-openapi-"));
vi.stubEnv("BILLING_KEY", KEY);

afterAll(async () => {
  await closeConnections();
  await Promise.all([remote.close(), shop.stop()]);
  rmSync(folder, { recursive: true });
  vi.unstubAllEnvs();
});

const written = (action, args = {}, connector = "billing") => ({ kind: "capability", connector, action, args });
const act = (...given) => step(settings, written(...given));
const urls = [];
for (const path of ["/v2/invoices", "/v2/charges", "/v2/invoices/a%2Fb%3Fc%23"])
  remote.on(path, (response, { headers }) => {
    urls.push(decodeURIComponent(response.req.url));
    response.end(`{"id": 9007199254740993123, "key": "${headers["x-api-key"]}"}`);
  });

describe("an OpenAPI action", () => {
  it("sends its fields as the body, with the connector's credentials and the step's key, and gives the reply", async () => {
    expect((await act("createInvoice", { customer: "ada" })).output).toEqual({ id: "9007199254740993123", key: "***" });
    expect(remote.calls.at(-1)).toMatchObject({
      method: "POST",
      raw: '{"customer":"ada"}',
      key: expect.stringMatching(/^\w{32}$/),
      headers: { "content-type": "application/json", "x-api-key": KEY },
    });
    await act("createInvoice", { body: { customer: "bob" } });
    expect(remote.calls.at(-1).raw).toBe('{"customer":"bob"}');
  });

  it("writes each parameter and form as the document says", async () => {
    await act("listInvoices", { status: ["open", "paid"], ids: [1, 2], created: { gte: 5 }, "X-Tenant": "acme" });
    expect(urls.at(-1)).toBe("/v2/invoices?status=open&status=paid&ids=1,2&created[gte]=5");
    expect(remote.calls.at(-1)).toMatchObject({ key: undefined, headers: { "x-tenant": "acme" } });
    await act("charge", { amount: 5, metadata: { order: "A&1" } });
    expect(remote.calls.at(-1).raw).toBe("amount=5&metadata%5Border%5D=A%261");
  });

  it("keeps an argument in its place", async () => {
    expect((await act("getInvoice", { id: "a/b?c#" })).status).toBe("done");
    const sent = remote.calls.length;
    expect((await act("DELETE /invoices/{id}", { id: "" })).error).toMatch(/"id" cannot be ""/);
    expect((await act("getInvoice", { id: ".." })).error).toMatch(/"id" cannot be ".."/);
    expect((await act("listInvoices", { "X-Tenant": "a\r\nb: c" })).error).toMatch(/line break/);
    expect((await act("getInvoice", { id: null })).error).toMatch(/needs the argument "id"/);
    expect(remote.calls).toHaveLength(sent);
  });

  it("fails on an error status, and records what the server said", async () => {
    remote.on("/v2/invoices/gone", (response) => response.writeHead(404).end('{"reason": "void"}'));
    expect(await act("getInvoice", { id: "gone" })).toMatchObject({
      error: expect.stringContaining("HTTP status 404"),
      output: { reason: "void" },
    });
  });

  it("takes the document's server where the connector names none", () => {
    expect(settings.connectors.hosted.base_url).toEqual(["https://eu.billing.example.com/v2"]);
  });
});

it("an action of an MCP connector is a tool of its server", async () => {
  expect((await act("refund", { order: "A1" }, "till")).output).toEqual({ refunded: "A1" });
  expect(shop.asked("tools/call").at(-1).params._meta).toHaveProperty("agent/idempotency_key");
  expect((await act("refuse", {}, "till")).error).toBe("the tool failed: the till is closed");
});

describe("the listing", () => {
  const [deployment, operator] = [{ outbound: settings }, { role: "operator" }];

  it("gives each action a schema that stands by itself", async () => {
    const { actions } = await listActions(deployment, operator, "billing");
    const names = ["listInvoices", "createInvoice", "getInvoice", "DELETE /invoices/{id}", "charge"];
    expect(actions.map(({ name }) => name)).toEqual(names);
    expect(actions[0].schema.required).toEqual([]);
    const schema = new JsonSchema(JSON.parse(JSON.stringify(actions[1].schema)));
    expect(schema.mismatch({ customer: "ada", lines: [{ amount: 1 }] }, "args")).toBeUndefined();
    expect(schema.mismatch({ customer: "ada", lines: [{ amount: 1, parts: [{}] }] }, "args")).toMatch(/amount/);
    const tools = await listActions(deployment, operator, "till");
    expect(tools.actions).toMatchObject([{ name: "refund", schema: { required: ["order"] } }, { name: "refuse" }]);
  });

  it("is for operators", () => {
    expect(listConnectors(deployment, operator).connectors.map(({ type }) => type)).toEqual([
      "openapi",
      "openapi",
      "mcp",
      "http",
    ]);
    expect(() => listConnectors(deployment, { role: "user" })).toThrow("only an operator");
  });
});

describe("loading", () => {
  it("follows a $ref to a file with a space in its name", async () => {
    writeFileSync(join(folder, "our paths.yaml"), "/ping: {get: {operationId: ping}}");
    writeFileSync(join(folder, "api.yaml"), "openapi: 3.1.0\npaths: {$ref: our paths.yaml}");
    const connectors = { it: { openapi: "api.yaml", base_url: remote.url } };
    const { connectors: known } = settingsIn(await loaded({ connectors }, join(folder, "stepwell.json")));
    expect([...known.it.operations.keys()]).toEqual(["ping"]);
  });

  it.each([
    [written("getInvoce", { id: 1 }), 'no action "getInvoce"; did you mean "getInvoice"?'],
    [written("createInvoice"), 'needs the argument "customer"'],
    [written("listInvoices", { staus: "open" }), 'takes no argument "staus"; did you mean "status"?'],
    [written("createInvoice", { customer: "a", line: [] }), 'goes into the body; did you mean "lines"?'],
    [written("upload"), "needs multipart/form-data"],
    [written("say", {}, "till"), 'does not allow the tool "say"'],
    [written("get", {}, "plain"), "neither openapi nor mcp"],
    [{ kind: "http", connector: "till" }, "use kind capability"],
  ])("reports %j", async (step, fault) => {
    expect(await faultsOf({ ...config, workflows: [around(step)] })).toEqual([expect.stringContaining(fault)]);
  });

  it.each([
    ["swagger: '2.0'", "Swagger 2.0"],
    ["openapi: 3.1.0\nservers: [{url: /v1}]", "needs base_url"],
    ["openapi: [", "api.yaml: "],
    ["openapi: 3.1.0\npaths: {$ref: '#/nowhere'}", "nowhere"],
    ["openapi: 3.1.0\npaths: {$ref: other.yaml}", "other.yaml: there is no such file"],
    [`openapi: 3.1.0\npaths: {$ref: "${remote.url}/paths.yaml"}`, "paths.yaml"],
  ])("names what is wrong with the document %j", async (text, fault) => {
    writeFileSync(join(folder, "api.yaml"), text);
    const faults = await faultsOf({ connectors: { it: { openapi: "api.yaml" } } }, join(folder, "stepwell.json"));
    expect(faults).toEqual([expect.stringContaining(fault)]);
    expect(remote.callsTo("/paths.yaml")).toEqual([]);
  });
});
