import { afterAll, expect, test } from "vitest";
import { SESSION_MS, Sessions } from "../../src/operations/identity/sessions.ts";
import { serve } from "../support/stepwell.ts";
import { expectProblem } from "./replies.ts";

const api = await serve();
afterAll(() => api.dispose());

const signIn = async (as, headers = {}) =>
  (await api.call("POST", "/v1/session", undefined, { as, headers })).headers.get("set-cookie");
const withCookie = (cookie, headers = {}) => ({ as: null, headers: { cookie: cookie.split(";")[0], ...headers } });

test("a token is traded for a cookie that scripts and other sites cannot use, and that does not hold it", async () => {
  const cookie = await signIn("alice");
  expect(cookie).toMatch(/; Path=\/v1; HttpOnly; SameSite=Strict$/);
  expect(cookie).not.toContain("alice-token");
  expect(await signIn("alice", { origin: "https://flows.example.com" })).toContain("; Secure");
  const me = await api.ok("GET", "/v1/session", undefined, withCookie(cookie));
  expect(me).toEqual({ id: "alice", role: "user", labels: { team: "finance" }, grants: [] });
  expectProblem(await api.call("POST", "/v1/session", undefined, withCookie(cookie)), 401, "Bearer");
});

test("a change that is made with the cookie needs the console's header", async () => {
  const cookie = await signIn("ops");
  const send = (headers) => api.call("POST", "/v1/signals", { name: "x" }, withCookie(cookie, headers));
  expectProblem(await send({}), 403, "x-stepwell-console");
  expect((await send({ "x-stepwell-console": "1" })).status).toBe(200);
});

test("the page has a strict policy, and is never cached as its assets are", async () => {
  for (const path of ["/", "/runs/01ABC", "/approvals/01ABC.0123"]) {
    const { status, headers } = await api.call("GET", path, undefined, { as: null });
    expect([status, headers.get("cache-control")]).toEqual([200, "no-cache"]);
    expect(headers.get("content-security-policy")).toMatch(/^default-src 'none'; script-src 'self';.*frame-ancestors/);
    expect(headers.get("content-security-policy")).not.toMatch(/unsafe|data:|\*/);
  }
  const [script] = /\/console\/assets\/[^"]+\.js/.exec((await api.call("GET", "/")).text);
  expect((await api.call("GET", script)).headers.get("cache-control")).toContain("immutable");
  expect((await api.call("GET", "/console/assets/gone.js")).status).toBe(404);
});

test("a webhook may POST under a page's path, and may not take its GET", async () => {
  const hook = (methods) => ({
    steps: { hook: { kind: "webhook", path: "/runs/ci", methods }, done: { kind: "finish", depends_on: "hook" } },
  });
  expectProblem(await api.call("PUT", "/v1/workflows/ci", hook("GET")), 422, "opens the console");
  await api.define("ci", hook("POST"));
  expect((await api.call("POST", "/runs/ci", {}, { as: null })).status).toBe(202);
});

test("a session and a link end in time and with their token, and neither stands for the other", () => {
  const principal = { id: "ops.é", role: "operator", labels: {}, grants: [] };
  const sessions = new Sessions([{ ...principal, token: "one" }]);
  const rotated = new Sessions([{ ...principal, token: "two" }]);
  const [session, link] = [sessions.open(principal, 0), sessions.linkCodeOf("one", 0)];
  expect(sessions.principalOf(session, SESSION_MS - 1)).toEqual(principal);
  expect(sessions.principalOfLink(link, 3_599_999)).toEqual(principal);
  expect(() => sessions.principalOf(session, SESSION_MS)).toThrow("sign in again");
  expect(() => rotated.principalOf(session, 0)).toThrow("sign in again");
  for (const other of [link, "", "..", `${session}x`]) expect(() => sessions.principalOf(other, 0)).toThrow("again");
  const refused = [sessions.principalOfLink(link, 3_600_000), sessions.principalOfLink(session, 0)];
  expect([...refused, rotated.principalOfLink(link, 0)]).toEqual([undefined, undefined, undefined]);
});
