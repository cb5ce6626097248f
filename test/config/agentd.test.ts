/** A configuration that was written for agentd. */
import { afterEach, expect, test, vi } from "vitest";
import { VERDICTS } from "../../src/config/agentd/foreign-keys.ts";
import { loadConfiguration } from "../../src/config/load.ts";
import { configSchema } from "../../src/config/schema.ts";
import { runSettingsOf } from "../../src/config/settings.ts";
import { toJsonSchema } from "../../src/language/published-schema.ts";
import { Source } from "../../src/language/source.ts";
import { isGranted } from "../../src/protocol/principals.ts";

afterEach(() => vi.unstubAllEnvs());

function load(written) {
  const text = typeof written === "string" ? written : JSON.stringify(written);
  const { configuration, diagnostics } = loadConfiguration(new Source("agentd.yaml", text));
  const of = (wanted) => diagnostics.filter(({ severity }) => severity === wanted).map(({ message }) => message);
  return { config: configuration?.config, errors: of("error"), warnings: of("warning"), diagnostics };
}

const secret = (name) => [{ from: "secret", name }];
const keysIn = (messages) => messages.map((message) => message.split(" ")[0]);
const SERVER = { name: "crm", endpoint: "https://crm.example/mcp" };

test("each key of the daemon gets one warning that names it, on its line, and the rest applies", () => {
  const { config, errors, diagnostics } = load(`config_version: "2"
agent: {name: desk, preflight: never, document_capabilities: [knowledge, interface]}
store:
  kind: file
  file: {path: /var/lib/desk, min_free: 1GB}
  durability: {work: ephemeral, steps: strict}
interface: {enabled: true, debug: false}
lifecycle: {run_until: drained, drain_timeout: 20s}
observability: {log_level: info}
memory: {list_default_limit: 5}
mcp: {servers: [{name: crm, endpoint: "https://crm.example/mcp", tags: {"*": [sensitive]}}]}
a2a: {push: {enabled: true}, cors: }
`);
  expect(errors).toEqual([]);
  expect(diagnostics.map(({ line, message }) => `${line} ${/^(\S+) has no effect/.exec(message)[1]}`)).toEqual([
    "1 config_version",
    "2 agent.preflight",
    "2 agent.document_capabilities",
    "4 store.kind",
    "5 store.file",
    "6 store.durability.steps",
    "7 interface",
    "8 lifecycle",
    "9 observability",
    "10 memory.list_default_limit",
    "11 mcp.servers.0.tags",
  ]);
  expect(config).toMatchObject({
    agent: { name: "desk", document_capabilities: ["interface"] },
    store: { durability: { work: "ephemeral" } },
    mcp: { servers: [{ name: "crm" }] },
  });
});

test.each([
  ["security.egress", { security: { egress: "closed" } }],
  ["security.policies", { security: { policies: [{ action: "deny" }] } }],
  ["tools.disabled", { tools: { disabled: ["workflow.run"] } }],
  ["agent.tools", { agent: { tools: { mcp: "none" } } }],
  ["a2a.push.enabled", { a2a: { push: { enabled: false } } }],
  ["a2a.tls.client_ca", { a2a: { listen: "https://0.0.0.0:8444", tls: { cert: "c", key: "k", client_ca: "ca" } } }],
  ["webhooks.tls.client_ca", { webhooks: { tls: { client_ca: "ca" } } }],
  ["a2a.peers.0.client_cert", { a2a: { peers: [{ ...SERVER, client_cert: "c" }] } }],
  ["a2a.principals.0.match.san", { a2a: { principals: [{ role: "user", match: { san: "*.example" } }] } }],
  ["a2a.principals.0.match.any", { a2a: { principals: [{ id: "all", role: "user", match: { any: true } }] } }],
  [
    "a2a.principals.0.quotas",
    { a2a: { principals: [{ role: "user", match: { bearer_ref: "{{secret:A}}" }, quotas: { rate: "1/1s" } }] } },
  ],
  ["skills.dir", { skills: { dir: "skills" } }],
])("%s, which cannot be honoured, is one error that names it", (key, written) => {
  const { config, errors } = load(written);
  expect(config).toBeUndefined();
  expect(errors).toEqual([expect.stringContaining(`${key} is not supported: `)]);
});

test("any other unknown key is still an error, beside the warnings", () => {
  const { errors, warnings } = load({ store: { kind: "file", knid: "file" }, lifecylce: {} });
  expect(errors).toEqual([expect.stringContaining('field "knid"'), expect.stringContaining('field "lifecylce"')]);
  expect(keysIn(warnings)).toEqual(["store.kind"]);
});

test("no key that is passed over or refused is one of Stepwell's own", () => {
  const has = (schema, [key, ...rest]) =>
    schema !== undefined &&
    (key === undefined ||
      schema.anyOf?.some((form) => has(form, [key, ...rest])) ||
      has(key === "*" ? (schema.items ?? schema.additionalProperties) : schema.properties?.[key], rest));
  const own = (key) => has(toJsonSchema(configSchema), key.split("."));
  expect(own("mcp.servers.*.timeout")).toBe(true);
  expect(VERDICTS.flatMap(({ keys }) => keys).filter(own)).toEqual([]);
  expect(load({ skills: { dir: { text: "Be direct." } } }).config.skills.dir.text).toBe("Be direct.");
});

test("a2a.bearer and a2a.principals become principals, beside the others", () => {
  const { config, warnings } = load({
    principals: [{ id: "ada", role: "user", token: "{{secret:ADA}}" }],
    a2a: {
      bearer: "{{secret:OPS}}",
      principals: [
        { id: "portal", role: "user", match: { bearer_ref: "{{secret:PORTAL}}" }, labels: { tier: 1 } },
        { role: "agent", match: { bearer_ref: "{{secret:PEER}}" }, grants: ["workflow.*"] },
        { role: "anonymous", match: { any: true } },
      ],
    },
  });
  expect(config.principals).toMatchObject([
    { id: "ada" },
    { id: "operator", role: "operator", token: secret("OPS") },
    { id: "portal", role: "user", token: secret("PORTAL"), labels: { tier: "1" } },
    { id: "PEER", role: "agent", token: secret("PEER") },
  ]);
  expect(keysIn(warnings)).toEqual(["a2a.principals.2"]);
  const reaches = (op) => isGranted(config.principals[3], op);
  expect(["workflow.cancel", "stream.append"].map(reaches)).toEqual([true, false]);
});

test("they are the principals that an outside Restate needs", () => {
  const restate = { url: "http://127.0.0.1:8080", admin_url: "http://127.0.0.1:9070" };
  expect(load({ restate, a2a: { bearer: "{{secret:OPS}}" } }).errors).toEqual([]);
});

test("a fault in a translated key is shown where it was written", () => {
  const { diagnostics } = load(`a2a:
  bearer: "{{secret:OPS}}"
  principals:
    - {id: operator, role: user, match: {bearer_ref: "{{secret:A}}"}}
    - {id: b, role: admin, match: {bearer_ref: "{{secret:B}}"}}
    - {id: c, role: user, match: {}}
    - {role: user, match: {bearer_ref: written-out}}
retention: {runs: 1d}
store: {retention: {runs: {ttl: 2d}}}
mcp: {default_timeout: soon}
`);
  expect(diagnostics.map(({ line, message }) => `${line} ${message}`)).toEqual([
    '4 principal "operator" is defined twice',
    expect.stringMatching(/^5 a2a.principals.1.role must be "operator" or/),
    "6 a2a.principals.2.match: it needs bearer_ref",
    '7 the configuration requires field "a2a.principals.3.id"',
    "9 store.retention.runs.ttl is the same setting as retention.runs; keep one",
    expect.stringMatching(/^10 mcp.default_timeout/),
  ]);
});

test("a key that has another name here takes effect under it", () => {
  const oauth = { token_url: "https://id.example/token", client_id: "desk", client_secret: "{{secret:S}}" };
  const { config, diagnostics } = load({
    intelligence: { endpoints: "https://llm.example/v1", model: "m", token_file: "/run/key" },
    mcp: {
      default_timeout: "20s",
      servers: [
        { ...SERVER, oauth },
        { ...SERVER, name: "slow", timeout: "5m" },
      ],
    },
    store: { retention: { runs: { ttl: "7d" } } },
    limits: { run: { deadline: "15m" } },
  });
  expect(diagnostics).toEqual([]);
  expect(config.intelligence.token).toEqual([{ from: "secret-file", name: "/run/key" }]);
  expect(config.mcp.servers).toMatchObject([
    { timeout: 20_000, auth: { kind: "oauth2", client_secret: secret("S") } },
    { timeout: 300_000 },
  ]);
  expect(runSettingsOf(config)).toMatchObject({ retentionMs: 7 * 86_400_000, deadlineMs: 900_000 });
});

test("environment variables and vars fill the settings, and leave workflows and escapes alone", () => {
  vi.stubEnv("CRM_HOST", "crm.example");
  vi.stubEnv("BLANK", "");
  const { config, diagnostics } = load(`
vars: {host: "\${CRM_HOST}", region: "\${BLANK:-eu}", price: "$5", runs: 3}
limits: {max_runs: "{{config.runs}}"}
mcp:
  servers:
    - {name: crm, endpoint: "https://{{ config.host }}/mcp"}
    - {name: local, command: sh, args: [-c, "exec $\${SHELLS_OWN}"]}
workflows:
  - {name: w, steps: {s: {kind: manual}, f: {kind: finish, depends_on: s, output: "\${'\${CRM_HOST}'}"}}}
`);
  expect(diagnostics).toEqual([]);
  expect(config.vars).toEqual({ host: "crm.example", region: "eu", price: "$5", runs: 3 });
  expect(config.limits.max_runs).toBe(3);
  const [crm, local] = config.mcp.servers;
  expect(crm.endpoint).toEqual(["https://crm.example/mcp"]);
  expect(local.args.map((parts) => parts.join(""))).toEqual(["-c", `exec \${SHELLS_OWN}`]);
  expect(config.workflows[0].steps.f.output).toBe(`\${'\${CRM_HOST}'}`);
});

test("a variable that is not set is an error, and never a token of its own", () => {
  const { config, errors } = load({ a2a: { bearer: `\${NO_SUCH_TOKEN}` }, agent: { name: "{{config.name}}" } });
  expect(config).toBeUndefined();
  expect(errors).toContain("a2a.bearer: the environment variable NO_SUCH_TOKEN is not set");
  expect(errors).toContainEqual(expect.stringContaining("the configuration's vars do not define it"));
});
