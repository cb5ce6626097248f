/** The tests follow one another: the first finds the provider unasked, and the last changes the configuration. */
import { createPublicKey } from "node:crypto";
import { UnsecuredJWT } from "jose";
import { afterAll, expect, test } from "vitest";
import { expectProblem } from "../gateway/replies.ts";
import { test as inBrowser, sees, useConsole } from "../support/browser.ts";
import { chain, until } from "../support/stepwell.ts";
import { AUDIENCE, CLIENT_SECRET, newKey, startProvider } from "./provider.ts";

const provider = await startProvider();
const signoff = { kind: "approval", question: "Refund 900?", to: { labels: { team: "finance" } } };
const config = {
  oidc: { ...provider.config, client_secret: "{{secret:OIDC_SECRET}}" },
  workflows: [{ name: "refund", ...chain({ signoff }, "{{ steps.signoff.output.by }}") }],
};
const { api, open } = await useConsole(config, { env: { OIDC_SECRET: CLIENT_SECRET }, evenWithoutBrowser: true });
provider.admit(api.url);
afterAll(() => provider.close());

const ADA = { id: "ada@example.com", role: "user", labels: { team: "finance" }, grants: [] };
const bearing = (token) => ({ headers: { authorization: `Bearer ${token}` } });
const whoIs = async (token) => api.call("GET", "/v1/session", undefined, bearing(await token));
const navigate = (path, cookie = "") => fetch(api.url + path, { redirect: "manual", headers: { cookie } });
const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

async function signIn(page, account) {
  await press(page, "Sign in with Example");
  await page.getByLabel("Account").fill(account);
  await press(page, "Continue");
}

test("serve starts without its provider, whose outage is a 503 that passes and that stops no token", async () => {
  expect(provider.asked).toEqual([]);
  provider.isDown = true;
  expectProblem(await whoIs(provider.jwt()), 503, "the sign-in provider");
  const turnedBack = await navigate("/console/oidc/begin?to=/runs");
  expect(turnedBack.headers.get("location")).toBe(`${api.url}/runs#sign-in-failed=unavailable`);
  expect((await api.ok("GET", "/v1/session")).id).toBe("ops");
  provider.isDown = false;
  await until("the provider to be asked again", async () => (await whoIs(provider.jwt())).status === 200);
});

inBrowser("an approver follows a link, signs in at the provider, and the record names her", async () => {
  const run = await api.begin("refund");
  const [gate] = await api.gates(run.id);
  const page = await open(`/approvals/${gate.id}`, { as: null });
  await signIn(page, "ada");
  await press(page, "Approve");
  await sees(page.getByRole("list", { name: "Votes" }).getByText("ada@example.com approved"));
  expect((await api.ended(run.id)).output).toBe(ADA.id);

  const cookies = await page.context().cookies(`${api.url}/v1/session`);
  expect(cookies).toMatchObject([{ httpOnly: true, sameSite: "Strict" }]);
  expect((cookies[0].expires - Date.now() / 1000) / 3600).toBeCloseTo(8, 1);
  const [{ access_token, id_token }] = provider.issued;
  for (const secret of [access_token, id_token, CLIENT_SECRET])
    expect(api.log + Buffer.from(cookies[0].value.split(".")[0], "base64url")).not.toContain(secret);
  await press(page, "Sign out");
  await sees(page.getByRole("button", { name: "Sign in with Example" }));
});

inBrowser("someone who cancels, or whom no rule admits, is told so and can try another account", async () => {
  const page = await open("/runs?status=failed", { as: null });
  await press(page, "Sign in with Example");
  await press(page, "Cancel");
  await sees(page.getByText("The sign-in was cancelled or refused."));
  await signIn(page, "guest");
  await sees(page.getByText("That account has no access to Stepwell."));
  expect(api.log).toContain("guest@example.com");
  await signIn(page, "ada");
  await sees(page.getByRole("button", { name: "Sign out" }));
  expect(page.url()).toBe(`${api.url}/runs?status=failed`);
});

async function begin(to) {
  const { headers } = await navigate(`/console/oidc/begin?${new URLSearchParams({ to })}`);
  const state = new URL(headers.get("location")).searchParams.get("state");
  const back = `/console/oidc/callback?${new URLSearchParams({ code: "made-up", state, iss: provider.issuer })}`;
  return { cookie: headers.get("set-cookie").split(";")[0], back };
}

test("a return opens no session in a browser that did not begin it, nor with a wrong code", async () => {
  const [mine, other] = [await begin("/runs"), await begin("/runs")];
  for (const [cookie, end] of [
    ["", "/#sign-in-failed=conflict"],
    [other.cookie, "/runs#sign-in-failed=conflict"],
    [mine.cookie, "/runs#sign-in-failed=unauthenticated"],
  ]) {
    const { headers } = await navigate(mine.back, cookie);
    expect(headers.get("location")).toBe(api.url + end);
    expect(headers.getSetCookie().join()).not.toContain("Path=/v1");
  }
  const asSession = { as: null, headers: { cookie: mine.cookie.replace("-attempt", "") } };
  expectProblem(await api.call("GET", "/v1/session", undefined, asSession), 401, "sign in again");
});

test.each(["https://other.example/x", "//other.example", "/\\other.example", "/.//other.example", "x:@other.example"])(
  "a sign-in that is to end at %s stays on the gateway",
  async (to) => {
    const { cookie, back } = await begin(to);
    expect(new URL((await navigate(back, cookie)).headers.get("location")).origin).toBe(api.url);
  },
);

test("a program gets a JWT from the provider, and its runs bear the name that its rule gives", async () => {
  const grant = { grant_type: "client_credentials", client_id: "deployer", client_secret: CLIENT_SECRET };
  const body = new URLSearchParams({ ...grant, resource: AUDIENCE });
  const { access_token } = await (await fetch(`${provider.issuer}/token`, { method: "POST", body })).json();
  expect((await api.begin("refund", {}, bearing(access_token))).principal).toBe("deploy-job");
});

test("a JWT has its role on the API, MCP and A2A, costs the provider no call, and buys no session", async () => {
  const asked = provider.asked.length;
  const as = bearing(await provider.jwt());
  expect(await api.ok("GET", "/v1/session", undefined, as)).toEqual(ADA);
  expectProblem(await api.call("POST", "/v1/deployment/pause", {}, as), 403, "operator");
  const rpc = (path, method) =>
    api.call(
      "POST",
      path,
      { jsonrpc: "2.0", id: 1, method },
      { headers: { ...as.headers, accept: "application/json, text/event-stream" } },
    );
  const tools = (await rpc("/mcp", "tools/list")).text;
  expect([tools.includes('"workflow.pause"'), tools.includes('"workflow.delete"')]).toEqual([true, false]);
  expect((await rpc("/a2a", "ListTasks")).json.result.tasks ?? []).toEqual([]);
  expectProblem(await api.call("POST", "/v1/session", undefined, as), 401, "not valid");
  expect(provider.asked).toHaveLength(asked);
});

const publicKey = Buffer.from(createPublicKey(provider.key).export({ type: "spki", format: "pem" }));
const unsigned = () =>
  new UnsecuredJWT({ iss: provider.issuer, aud: AUDIENCE, email: ADA.id, groups: "staff" }).setExpirationTime("1h");

test.each([
  ["has expired", 401, "has expired", () => provider.jwt({ exp: Math.floor(Date.now() / 1000) - 60 })],
  ["never expires", 401, '"exp"', () => provider.jwt({ exp: undefined })],
  ["is not valid yet", 401, '"nbf"', () => provider.jwt({ nbf: Math.floor(Date.now() / 1000) + 300 })],
  ["is for another API", 401, '"aud"', () => provider.jwt({ aud: "stepwell" })],
  ["names another issuer", 401, '"iss"', () => provider.jwt({ iss: "https://other.example" })],
  ["another key signed", 401, "signature", () => provider.jwt({}, { signer: newKey() })],
  ["has the public key as its secret", 401, "not valid", () => provider.jwt({}, { signer: publicKey, alg: "HS256" })],
  ["is not signed", 401, "not valid", () => unsigned().encode()],
  ["no rule admits", 403, "no rule", () => provider.jwt({ groups: [] })],
  ["names a principal with a token", 403, "belongs to", () => provider.jwt({ email: "ops" })],
])("a JWT that %s is refused with %i", async (_, status, cause, make) =>
  expectProblem(await whoIs(make()), status, cause),
);

inBrowser("a session outlasts a reload, and ends when the rules change", async () => {
  const page = await open("/", { as: null });
  await signIn(page, "ada");
  await sees(page.getByRole("button", { name: "Sign out" }));
  const status = async () => (await page.request.get("/v1/session")).status();
  api.configure({ ...config, vars: { changed: true } });
  await until("the reload", () => api.log.includes("reloaded"));
  expect(await status()).toBe(200);
  api.configure({ ...config, oidc: { ...config.oidc, client_auth: "basic", rules: config.oidc.rules.slice(0, 2) } });
  await expect.poll(status).toBe(401);
  await page.reload();
  await press(page, "Sign in with Example");
  await sees(page.getByRole("button", { name: "Sign out" }));
  expect(await (await page.request.get("/v1/session")).json()).toEqual({ ...ADA, labels: {} });
});
