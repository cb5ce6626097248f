import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from "vitest";
import { connector as schema } from "../../src/config/connectors.ts";
import { perform } from "../../src/outbound/perform.ts";
import { CLIENT, oauthOn } from "../support/oauth.ts";
import { Remote } from "../support/remote.ts";

const HOOK_PATH = "/services/T0123/B0456/k9Xw2hQ7pLm4vZ8r";
let remote: Remote;
let other: Remote;
beforeAll(async () => {
  [remote, other] = await Promise.all([Remote.start(), Remote.start()]);
  vi.stubEnv("CLIENT_SECRET", CLIENT.secret);
  vi.stubEnv("API_KEY", "key-77d1e0");
  vi.stubEnv("HOOK_URL", `${remote.url}${HOOK_PATH}?sig=Zq81mm0Aa5Lk3`);
});
afterEach(() => vi.restoreAllMocks());
afterAll(() => {
  vi.unstubAllEnvs();
  return Promise.all([remote.close(), other.close()]);
});

function send(written, url = "", { headers = [], timeoutMs = 30_000, name = "it" } = {}) {
  const it = schema.parse({ base_url: `${remote.url}/v1`, allow_private: true, ...written });
  const call = { type: "http", method: "GET", connector: name, url, headers, allowPrivate: false };
  return perform({ call, timeoutMs }, { directory: ".", connectors: { it } });
}

describe("the base", () => {
  test.each([
    ["/v1", "", "/v1", {}],
    ["/v1", "?a=1", "/v1", { a: "1" }],
    ["/v1", "users/7", "/v1/users/7", {}],
    ["/v1/", "/users?a=b%26c#top", "/v1/users", { a: "b&c" }],
    ["", "jobs:cancel", "/jobs:cancel", {}],
    ["", "@other", "/@other", {}],
    ["/v1?key=ours", "x?key=theirs&a=1", "/v1/x", { key: "ours", a: "1" }],
    ["/v1", "REMOTE/v1/next?page=2", "/v1/next", { page: "2" }],
  ])("%j with %j is %s", async (base, url, path, query) => {
    const { value } = await send({ base_url: remote.url + base }, url.replace("REMOTE", remote.url));
    expect(JSON.parse(value.body)).toMatchObject({ path, query });
  });

  const OUTSIDE = [
    "../admin",
    "a/../../admin",
    "%2e%2E/admin",
    "..%2fadmin",
    "%252e%252e/admin",
    "..;/admin",
    "..\\admin",
  ];

  test.each([...OUTSIDE, ".\t./admin", "REMOTE/v10", "OTHER/v1/x", "//HOST/v1/x"])(
    "cannot be left by the url %j",
    async (written) => {
      const before = remote.calls.length;
      const url = written
        .replace("REMOTE", remote.url)
        .replace("OTHER", other.url)
        .replace("HOST", new URL(other.url).host);
      expect(await send({}, url)).toMatchObject({
        error: expect.stringContaining("leaves the connector's"),
        final: true,
      });
      expect([remote.calls.length, other.calls]).toEqual([before, []]);
    },
  );

  test.each(["/admin", "/v1/..%2fadmin", "OTHER/v1/x"])("cannot be left by a redirect to %j", async (to) => {
    remote.on("/v1/moved", (response) => response.writeHead(307, { location: to.replace("OTHER", other.url) }).end());
    expect(await send({}, "moved")).toMatchObject({
      error: expect.stringContaining("redirects to a URL outside"),
      final: true,
    });
    expect([remote.calls.at(-1).path, other.calls]).toEqual(["/v1/moved", []]);
  });

  test("a redirect within it is followed, with the credentials", async () => {
    remote.on("/v1/old", (response) => response.writeHead(302, { location: "new" }).end());
    await send({ headers: { "X-Key": "{{secret:API_KEY}}" } }, "old");
    expect(remote.calls.at(-1)).toMatchObject({ path: "/v1/new", headers: { "x-key": "key-77d1e0" } });
  });

  test("is private only if the connector allows it", async () => {
    expect(await send({ allow_private: false })).toMatchObject({
      error: expect.stringContaining("allow_private"),
      final: true,
    });
  });

  test("that is a secret is masked, and so are its pieces", async () => {
    const { value } = await send({ base_url: "{{secret:HOOK_URL}}" });
    expect(remote.calls.at(-1)).toMatchObject({ path: HOOK_PATH, query: { sig: "Zq81mm0Aa5Lk3" } });
    expect(JSON.parse(value.body)).toMatchObject({ path: "***", query: { sig: "***" } });
  });

  test("that is a secret has its host in no error", async () => {
    const { error } = await send({ base_url: "{{secret:HOOK_URL}}", allow_private: false });
    expect(error).toContain("*** is a private");
  });

  test("that turns out to be no URL is named, not shown", async () => {
    const { error } = await send({ base_url: "{{secret:API_KEY}}" });
    expect(error).toBe(
      "the call failed: the connector's base_url must be an http or https URL without a user or password",
    );
  });
});

test("the connector's headers go over the step's, and their secrets are masked", async () => {
  remote.on("/v1/echo", (response, { headers }) =>
    response.end(`${headers["x-key"]} ${headers.version} ${headers.own}`),
  );
  const headers = [
    ["x-key", ["theirs"]],
    ["Own", ["kept"]],
  ];
  const { value } = await send({ headers: { "X-Key": "{{secret:API_KEY}}", Version: 2 } }, "echo", { headers });
  expect(value.body).toBe("*** 2 kept");
});

test.each(["nope", "constructor"])("a call to the unknown connector %j is handed back", async (name) => {
  expect(await send({}, "x", { name })).toMatchObject({
    error: `the configuration has no connector "${name}"`,
    unsent: { url: "x" },
  });
});

describe("OAuth", () => {
  const withClient = ({ connector }, more) => ({
    ...connector,
    auth: { oauth2: { ...connector.auth.oauth2, ...more } },
  });

  test("calls share one token, which is masked", async () => {
    const { connector, grants } = oauthOn(remote, "shared");
    const results = [...(await Promise.all([1, 2, 3].map(() => send(connector, "me")))), await send(connector, "me")];
    expect(results.map(({ value }) => [value.status, value.body])).toEqual(Array(4).fill([200, "Bearer ***"]));
    expect(grants().length).toBe(1);
  });

  test("the client can be named in the body, beside a scope and an audience", async () => {
    const server = oauthOn(remote, "body");
    await send(withClient(server, { client_auth: "body", scope: ["read", "write"], audience: "api" }), "me");
    const [{ raw, headers }] = server.grants();
    expect([headers.authorization, Object.fromEntries(new URLSearchParams(raw))]).toEqual([
      undefined,
      {
        grant_type: "client_credentials",
        scope: "read write",
        audience: "api",
        client_id: CLIENT.id,
        client_secret: CLIENT.secret,
      },
    ]);
  });

  test.each([3600, "3600"])("a token that lasts %j seconds is renewed before it expires", async (expires_in) => {
    const { connector, grants } = oauthOn(remote, typeof expires_in, { expires_in });
    const now = Date.now();
    const counts = [];
    for (const seconds of [0, 3500, 3590]) {
      vi.spyOn(Date, "now").mockReturnValue(now + seconds * 1000);
      await send(connector, "me");
      counts.push(grants().length);
    }
    expect(counts).toEqual([1, 1, 2]);
  });

  test("a 401 renews it once for all the calls that met it", async () => {
    const { connector, grants, valid } = oauthOn(remote, "revoked");
    await send(connector, "me");
    valid.clear();
    const results = await Promise.all([1, 2, 3].map(() => send(connector, "me")));
    expect([results.map(({ value }) => value.status), grants().length]).toEqual([[200, 200, 200], 2]);
  });

  test("a second 401 is the reply", async () => {
    const { connector, grants, uses } = oauthOn(remote, "never", { access_token: "useless-token" });
    expect([(await send(connector, "me")).value, uses().length, grants().length]).toMatchObject([
      { status: 401, body: "Bearer ***" },
      2,
      2,
    ]);
  });

  test("a refusal is explained without the secret, and is not remembered", async () => {
    const server = oauthOn(remote, "refused");
    const connector = withClient(server, { client_secret: "a-wrong-secret" });
    const [{ error }] = [await send(connector, "me"), await send(connector, "me")];
    expect(error).toBe("the call failed: no OAuth token: token_url answered 401: invalid_client: not ***");
    expect([server.grants().length, server.uses()]).toEqual([2, []]);
  });

  test("a reply that is no grant is not shown", async () => {
    const { connector } = oauthOn(remote, "odd", { access_token: undefined, token: "under-another-name" });
    expect((await send(connector, "me")).error).toMatch(/answered 200: no access_token$/);
  });

  test("the client's secret follows no redirect to another server", async () => {
    const token_url = remote.on("/away", (response) => response.writeHead(307, { location: other.url }).end());
    const result = await send(withClient(oauthOn(remote, "away"), { token_url, client_auth: "body" }), "me");
    expect([result.final, other.calls]).toEqual([true, []]);
  });

  test("a call that times out while it waits for a token does not fail the others", async () => {
    const { connector } = oauthOn(remote, "slow");
    const release = remote.hold("/slow/token");
    const [hasty, patient] = [send(connector, "me", { timeoutMs: 50 }), send(connector, "me")];
    expect(await hasty).toMatchObject({ timedOut: true });
    release();
    expect((await patient).value.status).toBe(200);
  });
});

test.each([
  [{ base_url: "ftp://x" }, "base_url"],
  [{ base_url: "https://me:pw@x/" }, "base_url"],
  [{ headers: { "a b": "c" } }, "headers"],
  [{ auth: { oauth2: { token_url: "https://x", client_id: "a" } } }, "auth"],
  [{ openapi: "https://x/a.yaml" }, "openapi"],
  [{ mcp: "github" }, "base_url"],
])("a connector with %j is refused", (written, key) => {
  expect(schema.safeParse({ base_url: "https://x", ...written }).error.issues.map(({ path }) => path[0])).toEqual([
    key,
  ]);
});
