import { expect, test } from "vitest";
import { configSchema } from "../../src/config/schema.ts";
import { principalOfClaims } from "../../src/operations/identity/claims.ts";
import { passOf, readPass } from "../../src/operations/identity/passes.ts";
import { check } from "../../src/values/shapes.ts";

const OIDC = {
  issuer: "https://login.example.com",
  audience: "flows",
  label_claims: { team: "department" },
  rules: [
    { when: { groups: "admins", mfa: true }, role: "operator" },
    { when: { "realm_access.roles": "approver" }, role: "user", labels: { level: 2 } },
    { when: { "https://example.com/roles": "approver" }, role: "user" },
    { when: { scope: "flows.run" }, role: "agent", id: "robot", grants: "workflow.cancel" },
    { when: { groups: "staff" }, role: "user", labels: { level: 1 } },
    { when: { groups: "finance" }, labels: { team: "finance" } },
  ],
};
const { oidc } = configSchema.parse({ oidc: OIDC });
const principalOf = (claims) => principalOfClaims({ email: "ada@example.com", ...claims }, oidc, ["ops"]);

test.each([
  [
    { groups: ["staff", "admins"], mfa: true },
    { role: "operator", labels: { level: "1" } },
  ],
  [{ groups: ["staff", "admins"] }, { labels: { level: "1" } }],
  [{ groups: "staff", realm_access: { roles: ["approver"] } }, { labels: { level: "2" } }],
  [{ "https://example.com/roles": ["approver"], email_verified: "true" }, {}],
  [
    { scope: "openid flows.run", email: undefined },
    { id: "robot", role: "agent", grants: ["workflow.cancel"] },
  ],
  [{ groups: "staff", department: "sales" }, { labels: { level: "1", team: "sales" } }],
  [{ groups: ["staff", "finance"], department: "sales" }, { labels: { level: "1", team: "finance" } }],
])("the claims %j give %j", (claims, differences) =>
  expect(principalOf(claims)).toEqual({ id: "ada@example.com", role: "user", labels: {}, grants: [], ...differences }),
);

test.each([
  [{ groups: ["finance"] }, "no rule"],
  [{ groups: "former staff" }, "no rule"],
  [{ groups: { staff: true } }, "no rule"],
  [{ groups: "staff", email_verified: false }, "has not verified"],
  [{ groups: "staff", email_verified: "false" }, "has not verified"],
  [{ groups: "staff", email: undefined }, 'no claim "email"'],
  [{ groups: "staff", email: ["a@example.com"] }, 'no claim "email"'],
  [{ groups: "staff", email: "ops" }, "belongs to a principal with a token"],
])("the claims %j are refused: %s", (claims, cause) => expect(() => principalOf(claims)).toThrow(cause));

test.each([
  [{ issuer: "http://login.example.com" }, "plain http is only for loopback"],
  [{ issuer: "login.example.com" }, "https URL"],
  [{ issuer: "https://login.example.com/.well-known/openid-configuration" }, "the issuer itself"],
  [{ audience: [] }, "it needs client_id"],
  [{ client_id: "stepwell" }, "go together"],
  [{ rules: [] }, "must give a role"],
  [{ rules: [{ role: "operator" }] }, "when"],
  [{ session_ttl: "30d" }, "from 1s to 7d"],
])("oidc with %j does not load", (changes, cause) =>
  expect(check(configSchema, { oidc: { ...OIDC, ...changes } }, "it").findings).toMatchObject([
    { message: expect.stringContaining(cause) },
  ]),
);

test("a pass with any one character changed does not hold", () => {
  const pass = passOf("oidc-session", '{"role":"user"}', "key", 1000);
  const read = (given) => readPass("oidc-session", given, () => "key", 999);
  expect(read(pass)).toBe('{"role":"user"}');
  const changed = [...pass].map((one, at) => pass.slice(0, at) + (one === "A" ? "B" : "A") + pass.slice(at + 1));
  expect(changed.filter(read)).toEqual([]);
});
