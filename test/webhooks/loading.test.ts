import { describe, expect, test } from "vitest";
import { loadConfiguration } from "../../src/config/load.ts";
import { Reader } from "../../src/config/reader.ts";
import { configSchema } from "../../src/config/schema.ts";
import { runtimePolicyOf } from "../../src/config/settings.ts";
import { publicUrlsOf } from "../../src/config/webhooks.ts";
import { Source } from "../../src/language/source.ts";
import { around, errorsOf } from "../support/virtual.ts";
import { hooked, loading, NAMED } from "./virtual-gateway.ts";

const said = (workflows, config = {}) =>
  loading({ workflows, ...config }).diagnostics.map(({ severity, message }) => `${severity}: ${message}`);
const only = (part) => [expect.stringContaining(part)];
const waiting = (webhook) => ({ ...around({ kind: "wait", on: "webhook", webhook }), name: "waiter" });
const OPEN = { gateway: { host: "0.0.0.0" } };

test.each([
  [{ path: undefined }, 'requires field "path"'],
  [{ path: "/hooks/:id" }, "must be a plain path"],
  [{ path: "https://example.com/in" }, "must be a plain path"],
  [{ path: "/in?a=1" }, "must be a plain path"],
  [{ path: "/v1/runs" }, "belongs to the gateway's API"],
  [{ path: "/readyz/" }, "belongs to the gateway's API"],
  [{ path: "/_callbacks/a" }, "kept for the URLs of callbacks"],
  [{ methods: [] }, "one method at least"],
  [{ methods: "SEND" }, "methods"],
  [{ auth: {} }, "one of hmac, bearer, header and none"],
  [{ auth: { bearer: NAMED, none: true } }, "one of hmac, bearer, header and none"],
  [{ auth: { none: false } }, "auth.none must be true"],
  [{ auth: { bearer: "{{ inputs.token }}" } }, "only {{secret:NAME}}"],
  [{ auth: { hmac: { secret: NAMED, scheme: "strpe" } } }, 'did you mean "stripe"?'],
  [{ auth: { hmac: { secret: NAMED, scheme: "github", header: "X" } } }, "a header and a prefix of its own"],
  [{ auth: { hmac: { secret: NAMED, algo: "sha1" } } }, 'must be "sha256"'],
  [{ auth: { bearer: "plain" } }, 'warning: step "hook": auth.bearer holds a literal credential'],
  [{ filter: "${ bdy.a = 1 }" }, 'did you mean "body"?'],
  [{ idempotency: "two words" }, "not a valid header name"],
  [{ respond: { status: 500 } }, "at most 299"],
  [{ rate: "fast" }, "is not a rate"],
  [{ on_overflow: "queue" }, "on_overflow needs parallelism"],
  [{ into: { stream: "order", subject: "a" } }, 'did you mean "orders"?'],
  [{ into: { stream: "orders", subject: "a" }, respond: "sync" }, "excludes respond: sync"],
  [{ into: { stream: "orders", subject: "a" }, parallelism: 1 }, "excludes parallelism"],
  [{ depends_on: "done" }, 'use kind "webhook.wait"'],
])("a webhook start with %j is told: %s", (terms, message) => {
  expect(said([hooked(terms)], { streams: { orders: null } })).toContainEqual(expect.stringContaining(message));
});

describe("a path has one owner", () => {
  test("among workflows and among the starts of one", () => {
    const other = hooked({ path: "/in/", methods: ["PUT", "POST"] }, {}, { name: "other" });
    expect(said([hooked(), other])).toEqual(only('the path /in is taken by step "hook" of workflow "sample"'));
    expect(said([hooked({}, { second: { kind: "webhook", path: "/in" } })])).toEqual(
      only('step "second": the path /in is taken'),
    );
  });

  test("but waits may share one that no start has", () => {
    expect(said([hooked(), waiting({ path: "/in" })])).toEqual(only("the path /in is taken"));
    expect(said([waiting({ path: "/in" }), { ...waiting({ path: "/in" }), name: "other" }])).toEqual([]);
    expect(said([waiting({ path: "/v1/in" })])).toEqual(only("belongs to the gateway's API"));
  });

  test("and the API's paths are free on a listener of their own", () => {
    expect(said([hooked({ path: "/v1/in" })], { webhooks: { listen: 9000 } })).toEqual([]);
  });
});

describe("off loopback", () => {
  test.each([
    [OPEN, hooked(), true],
    [{ gateway: { host: "::" } }, waiting({ path: "/in" }), true],
    [{ webhooks: { listen: "0.0.0.0:9000" } }, hooked(), true],
    [{ ...OPEN, webhooks: { listen: "http://localhost:9000" } }, hooked(), false],
    [{ gateway: { host: "::1" } }, hooked(), false],
    [{ ...OPEN, webhooks: { default_auth: { bearer: NAMED } } }, hooked(), false],
    [OPEN, hooked({ auth: { none: true } }), false],
    [OPEN, waiting({}), false],
  ])("under %j, a path must say its auth (case %#)", (config, document, isRefused) => {
    expect(said([document], config)).toEqual(isRefused ? only("needs auth") : []);
  });

  test("--host counts as gateway.host does", () => {
    const source = new Source("stepwell.json", JSON.stringify({ workflows: [hooked()] }));
    expect(loadConfiguration(source, new Reader("0.0.0.0")).diagnostics[0].message).toContain("needs auth");
  });
});

describe("a runtime definition", () => {
  const under = (agent, document) => errorsOf(document, runtimePolicyOf(configSchema.parse({ agent })));

  test("opens a path only with the interface capability, though it may wait for a callback", () => {
    for (const document of [hooked(), waiting(undefined)]) {
      expect(under({}, document)).toEqual(only("lists interface"));
      expect(under({ document_capabilities: "interface" }, document)).toEqual([]);
    }
    expect(under({}, around({ kind: "webhook.wait" }))).toEqual([]);
  });

  test("names only the secrets that it is allowed", () => {
    const agent = { document_capabilities: "interface", document_secrets: "HOOK_SECRET" };
    expect(under(agent, hooked({ auth: { hmac: { secret: NAMED } } }))).toEqual([]);
    expect(under(agent, hooked({ auth: { bearer: "{{secret:OTHER}}" } }))).toEqual(only("document_secrets"));
    const auth = { header: { name: "X", equals: "{{secret-file:key}}" } };
    expect(under(agent, waiting({ auth }))).toEqual(only("may not name {{secret-file:key}}"));
  });
});

describe("the configuration", () => {
  test.each([
    [9000, "127.0.0.1"],
    [":9000", "127.0.0.1"],
    ["[::1]:9000", "::1"],
    ["HTTP://0.0.0.0:9000/", "0.0.0.0"],
  ])("reads webhooks.listen: %s", (listen, host) => {
    expect(configSchema.parse({ webhooks: { listen } }).webhooks.listen).toMatchObject({ host, port: 9000 });
  });

  test.each([
    [{ listen: "localhost" }, "a port, host:port"],
    [{ listen: 70_000 }, "a port, host:port"],
    [{ listen: "https://0.0.0.0:8443" }, "go together"],
    [{ url: "hooks.example.com" }, "http or https URL"],
  ])("refuses webhooks: %j", (webhooks, message) => {
    expect(said([], { webhooks })).toEqual(only(message));
  });

  test.each([
    [{}, "http://g", "http://g"],
    [{ gateway: { url: "https://a.test/flows/" } }, "https://a.test/flows", "https://a.test/flows"],
    [{ gateway: { url: "https://a.test" }, webhooks: { listen: 9000 } }, "https://a.test", "http://w"],
    [{ webhooks: { url: "https://b.test/" } }, "http://g", "https://b.test"],
  ])("under %j, links begin %s and webhooks %s", (config, gateway, webhooks) => {
    expect(publicUrlsOf(configSchema.parse(config), { gateway: "http://g", webhooks: "http://w" })).toEqual({
      gateway,
      webhooks,
    });
  });
});
