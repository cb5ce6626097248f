import { afterAll, beforeAll, describe, expect, it, vi } from "vitest";
import { closeConnections } from "../../src/outbound/mcp/pool.ts";
import { CLIENT, oauthOn } from "../support/oauth.ts";
import { Remote } from "../support/remote.ts";
import { around } from "../support/virtual.ts";
import { EVERYTHING, type Hosted, hostEverything, hostShop } from "./servers.ts";
import { call, faultsOf, loaded, settingsOf, step } from "./stepping.ts";

const TOKEN = "shop-token-5e1d0b";
let shop: Hosted;
let everything: Hosted;
let settings: object;

beforeAll(async () => {
  vi.stubEnv("SHOP_TOKEN", TOKEN).stubEnv("CLIENT_SECRET", CLIENT.secret);
  [shop, everything] = await Promise.all([hostShop({ "shop://stock": '{"tea": 3}' }), hostEverything()]);
  const servers = [
    {
      name: "shop",
      endpoint: shop.url,
      auth: { kind: "static", token: "{{secret:SHOP_TOKEN}}" },
      headers: { "X-Till": 7 },
    },
    { name: "narrow", endpoint: shop.url, allow: ["ref*", "say"], exclude: "refuse" },
    { name: "http", endpoint: everything.url },
    { name: "stdio", command: process.execPath, args: [EVERYTHING], env: { GIVEN: "{{secret:SHOP_TOKEN}}" } },
  ];
  settings = settingsOf({ mcp: { servers }, knowledge: { server: "shop" }, search: { server: "shop" } });
});

afterAll(async () => {
  await closeConnections();
  await Promise.all([shop.stop(), everything.stop()]);
  vi.unstubAllEnvs();
});

const tool = (server, tool, args = {}, more = {}) => step(settings, { kind: "mcp.tool", server, tool, args, ...more });
const resource = async (server, op, more = {}) => {
  const { output, error } = await step(settings, { kind: "mcp.resource", server, op, ...more });
  return error ?? output;
};
const only = (server) => settingsOf({ mcp: { servers: [{ name: "it", ...server }] } });
const ECHO = { kind: "mcp.tool", server: "it", tool: "say", args: { text: "hi" } };

describe.each(["stdio", "http"])("the reference server over %s", (server) => {
  it("gives a tool's structured content, else its text, and fails on its error", async () => {
    expect((await tool(server, "echo", { message: "héllo" })).output).toBe("Echo: héllo");
    expect((await tool(server, "get-structured-content", { location: "Chicago" })).output).toMatchObject({
      temperature: expect.any(Number),
    });
    expect(await tool(server, "get-sum", { a: "x" })).toMatchObject({
      status: "failed",
      error: expect.stringMatching(/the tool failed: .*Invalid arguments/s),
    });
    expect((await tool(server, "no-such")).error).toMatch(/no-such not found/);
  });

  it("reads resources, templates, prompts and completions", async () => {
    const { resources } = await resource(server, "list");
    const { uri } = resources[0];
    expect(await resource(server, "read", { uri })).toMatchObject({
      uri,
      text: expect.stringMatching(/^# /),
      json: null,
    });
    const blob = await resource(server, "read", { uri: "demo://resource/dynamic/blob/1" });
    expect(blob).toMatchObject({ text: null, contents: [{ blob: expect.any(String) }] });
    expect((await resource(server, "templates")).templates).toHaveLength(2);
    const prompt = await resource(server, "prompt", { name: "args-prompt", arguments: { city: 1066 } });
    expect(prompt.text).toBe("What's weather in 1066?");
    const reference = { type: "ref/prompt", name: "completable-prompt" };
    const more = { reference, argument: { name: "name", value: "A" }, arguments: { department: "Engineering" } };
    expect((await resource(server, "complete", more)).values).toEqual(["Alice"]);
    expect(await resource(server, "read", { uri: "demo://nothing" })).toMatch(/demo:\/\/nothing not found/);
  });
});

describe("a tool call", () => {
  const lastMeta = () => shop.asked("tools/call").at(-1).params._meta;

  it("carries the step's key and attempt, the token and the headers", async () => {
    expect((await tool("shop", "refund", { order: "A1" })).output).toEqual({ refunded: "A1" });
    expect(lastMeta()).toMatchObject({
      "agent/idempotency_key": expect.stringMatching(/^\w{32}$/),
      "agent/attempt": 1,
    });
    expect(shop.requests.at(-1).headers).toMatchObject({ authorization: `Bearer ${TOKEN}`, "x-till": "7" });
    await tool("shop", "refund", { order: "A1" }, { idempotency: { value: "order-A1" } });
    expect(lastMeta()["agent/idempotency_key"]).toBe("order-A1");
    await tool("shop", "refund", { order: "A1" }, { idempotency: false });
    expect(lastMeta()).not.toHaveProperty("agent/idempotency_key");
  });

  it("keeps a 19-digit id, and masks an echoed secret", async () => {
    expect((await tool("shop", "say", { text: '{"id": 9007199254740993123}' })).output).toEqual({
      id: "9007199254740993123",
    });
    expect((await tool("shop", "say", { text: `it is ${TOKEN}` })).output).toBe("it is ***");
  });

  it("is listed and sent only if the configuration allows it", async () => {
    const { value } = await call(settings, { type: "mcp", server: "narrow", op: "tools" });
    expect(value.tools.map(({ name }) => name)).toEqual(["say", "refund"]);
    expect(value.tools[1].inputSchema.required).toEqual(["order"]);
    const sent = shop.requests.length;
    const written = { kind: "mcp.tool", server: "narrow", tool: "{{ inputs.tool }}" };
    expect((await step(settings, written, { tool: "refuse" })).error).toMatch(/does not allow the tool "refuse"/);
    expect(shop.requests).toHaveLength(sent);
  });

  it("ends at the step's timeout, and at a reply over the limit", async () => {
    expect((await tool("shop", "hang", {}, { timeout: "200ms" })).status).toBe("timeout");
    expect((await tool("shop", "flood")).error).toMatch(/over the limit of 16 MiB/);
    expect((await tool("shop", "say", { text: "still here" })).output).toBe("still here");
  });

  it("is what each knowledge and search step makes, under its own name", async () => {
    for (const [kind, args] of Object.entries({
      "knowledge.search": { query: "tea", top_k: 2, filters: { lang: "en" } },
      "knowledge.get": { id: "d1" },
      "search.query": { query: "tea", freshness: "week" },
      "search.fetch": { url: "https://example.com", max_bytes: 10 },
    }))
      expect((await step(settings, { kind, ...args })).output).toEqual({ tool: kind, args });
  });
});

describe("a connection", () => {
  it("names an outage, and is made again after it", async () => {
    for (const [server, hosted] of Object.entries({ shop, http: everything })) {
      await resource(server, "list");
      await hosted.stop();
      expect(await resource(server, "list")).toMatch(new RegExp(`mcp server "${server}": .*(ECONN|closed)`));
      await hosted.start();
      expect(await resource(server, "list")).toHaveProperty("resources");
    }
  });

  it("fails a call that an outage cuts off, without waiting for its timeout", async () => {
    const calls = everything.asked("tools/call").length;
    const cut = tool("http", "trigger-long-running-operation", { duration: 20, steps: 1 });
    await expect.poll(() => everything.asked("tools/call").length).toBe(calls + 1);
    await everything.stop();
    expect((await cut).status).toBe("failed");
    await everything.start();
  });

  it("renews an OAuth token that the server has turned down", async () => {
    const remote = await Remote.start();
    const { connector, valid, grants } = oauthOn(remote, "mcp");
    shop.intercept = ({ headers }) =>
      valid.has(headers.authorization?.slice(7)) ? undefined : new Response(null, { status: 401 });
    const guarded = only({ endpoint: shop.url, auth: { kind: "oauth2", ...connector.auth.oauth2 } });
    expect((await step(guarded, ECHO)).output).toBe("hi");
    valid.clear();
    expect((await step(guarded, { ...ECHO, args: { text: "mcp-token-2" } })).output).toBe("***");
    expect(grants()).toHaveLength(2);
    expect((await step(only({ endpoint: shop.url }), ECHO)).error).toMatch(/401/);
    shop.intercept = () => undefined;
    await remote.close();
  });

  it("gives a child only its own variables, and starts it again when it has died", async () => {
    const { output: env } = await tool("stdio", "get-env");
    expect(env.GIVEN).toBe("***");
    expect(env).not.toHaveProperty("SHOP_TOKEN");
    const script = 'console.error("no database at " + process.env.DB); process.exit(3)';
    const broken = only({ command: process.execPath, args: ["-e", script], env: { DB: "{{secret:SHOP_TOKEN}}" } });
    expect((await step(broken, ECHO)).error).toMatch(/exited with code 3: no database at \*\*\*$/);
    expect((await step(only({ command: "no-such-program" }), ECHO)).error).toMatch(/no-such-program.*not found/);
  });
});

describe("loading", () => {
  const servers = [{ name: "shop", endpoint: "https://shop.example.com/mcp", allow: "say" }];

  it.each([
    [{ kind: "mcp.tool", server: "shp", tool: "say" }, 'no mcp server "shp"; did you mean "shop"?'],
    [{ kind: "mcp.tool", server: "shop", tool: "refund" }, 'does not allow the tool "refund"'],
    [{ kind: "mcp.resource", server: "shop", op: "read" }, 'op "read" needs uri'],
    [{ kind: "mcp.resource", server: "shop", op: "list", uri: "a:b" }, 'op "list" takes no uri'],
    [{ kind: "search.query", query: "tea" }, "needs search.server"],
  ])("refuses %j", async (written, fault) => {
    expect(await faultsOf({ mcp: { servers }, workflows: [around(written)] })).toEqual([
      expect.stringContaining(fault),
    ]);
  });

  it.each([
    [{ mcp: { servers: [{ name: "a" }] } }, "either endpoint or command"],
    [{ mcp: { servers: [{ name: "a", command: "x", headers: {} }] } }, "only with endpoint"],
    [{ mcp: { servers: [...servers, ...servers] } }, "defined twice"],
    [{ mcp: { servers }, knowledge: { server: "docs" } }, 'no mcp server "docs"'],
  ])("refuses %j", async (config, fault) => {
    expect(await faultsOf(config)).toEqual([expect.stringContaining(fault)]);
  });
});

describe("a workflow by uri", () => {
  const uri = "shop://flows/restock";
  const both = () => [
    { name: "http", endpoint: everything.url },
    { name: "shop", endpoint: shop.url },
  ];

  it("is read from the one server that has it", async () => {
    shop.write(uri, around({ kind: "noop" }));
    const { configuration } = await loaded({ mcp: { servers: both() }, workflows: [{ name: "restock", uri }] });
    expect(configuration.workflows).toMatchObject([{ definition: { name: "restock" }, file: uri }]);
  });

  it("is not taken from whichever server happens to answer", async () => {
    const faults = (more, entry = {}) =>
      faultsOf({ mcp: { servers: [...both(), more] }, workflows: [{ uri, ...entry }] });
    const [twin, dead] = [
      { name: "twin", endpoint: shop.url },
      { name: "dead", command: "false" },
    ];
    expect(await faults(twin)).toEqual([`cannot fetch ${uri}: shop and twin have it; set server`]);
    expect(await faults(dead)).toEqual([expect.stringMatching(/"dead".*set server/)]);
    expect(await faults(dead, { server: "shop" })).toEqual([]);
    expect(await faults(dead, { server: "http" })).toEqual([expect.stringContaining("no such resource on http")]);
  });
});
