import { afterAll, describe, expect, test } from "vitest";
import { MAX_DOCUMENT_BYTES } from "../../src/values/limits.ts";
import { chain, serve } from "../support/stepwell.ts";
import { expectProblem } from "./replies.ts";

const YAML = { headers: { "content-type": "application/yaml" } };
const schema = { type: "object", properties: { who: { type: "string" } } };
const owned = { name: "owned", ...chain({}, "configured", { description: "From the file", inputs: { schema } }) };

const api = await serve({ workflows: [owned], vars: { region: "eu" }, agent: { document_secrets: ["CANARY"] } });
afterAll(() => api.dispose());

const put = (name, document, options = undefined) => api.call("PUT", `/v1/workflows/${name}`, document, options);
const names = async () => (await api.ok("GET", "/v1/workflows")).workflows.map(({ name }) => name);

test("health and readiness need no token", async () => {
  expect(await api.ok("GET", "/healthz", undefined, { as: null })).toEqual({ status: "ok" });
  expect(await api.ok("GET", "/readyz", undefined, { as: null })).toEqual({ status: "ready" });
});

test("a workflow is shown with its starts, schemas and definition", async () => {
  const record = {
    name: "owned",
    hash: expect.stringMatching(/^[0-9a-f]+$/),
    armed: true,
    description: "From the file",
    source: "configuration",
    starts: [{ id: "start", kind: "manual" }],
    input_schema: schema,
    output_schema: null,
  };
  expect((await api.ok("GET", "/v1/workflows")).workflows).toContainEqual(record);
  expect(await api.ok("GET", "/v1/workflows/owned")).toEqual({
    ...record,
    starts: [{ id: "start", kind: "manual", next_at: null }],
    definition: owned,
  });
});

describe("defining", () => {
  const text = `steps:
  start: {kind: manual}
  done: {depends_on: start, kind: finish, output: "{{ config.region }}"}
concurrency: {max_runs: unlimited}
`;

  test("YAML and JSON give the same definition, which can run at once", async () => {
    const saved = (await put("both", text, YAML)).json;
    expect(saved).toEqual({ name: "both", hash: expect.any(String), armed: true, warnings: [] });
    expect(await api.run("both")).toMatchObject({ hash: saved.hash, output: "eu" });
    expect((await put("both", `\uFEFF${text.replaceAll("\n", "\r\n")}`, YAML)).json).toEqual(saved);
    expect(await api.define("both", chain({}, "{{ config.region }}"))).toEqual(saved);
    const { definition, source } = await api.ok("GET", "/v1/workflows/both");
    expect(source).toBe("runtime");
    expect(await api.define("both", definition)).toEqual(saved);
  });

  test("a new definition replaces the old one for the next run", async () => {
    for (const version of [1, 2]) {
      await api.define("edited", chain({}, version));
      expect((await api.run("edited")).output).toBe(version);
    }
  });

  test("a wrong document is refused with every error and its place, and the old one stays", async () => {
    await api.define("kept", chain({}, "old"));
    const reply = await put("kept", text.replace("manual", "manaul").replace("on: start", "on: strat"), YAML);
    expectProblem(reply, 422, 'did you mean "manual"?');
    expect(reply.json.errors).toMatchObject([
      { severity: "error", line: 2, column: 17 },
      { severity: "error", line: 3, message: expect.stringContaining('did you mean "start"?') },
    ]);
    expect((await api.run("kept")).output).toBe("old");
  });

  test.each([
    ["no body", "refused", undefined, "must be a map"],
    ["a list", "refused", "[]", "map"],
    ["broken JSON", "refused", '{"steps": {', "}"],
    ["a document past 2 MiB", "refused", `# ${"x".repeat(MAX_DOCUMENT_BYTES)}`, "2 MiB"],
    ["another name than the URL's", "refused", { name: "other", ...chain({}) }, 'must be "refused"'],
    ["a name that is none", "a%20b", chain({}), "must start with a letter"],
  ])("%s defines nothing", async (_, name, document, cause) => {
    const before = await names();
    expectProblem(await put(name, document), 422, cause);
    expect(await names()).toEqual(before);
  });

  test("a name that the configuration owns is neither replaced nor deleted", async () => {
    expectProblem(await put("owned", chain({}, "mine")), 409, "stepwell.json");
    expectProblem(await api.call("DELETE", "/v1/workflows/owned"), 409, "stepwell.json");
    expect((await api.run("owned")).output).toBe("configured");
  });

  test("a deleted workflow starts no run, and its runs stay", async () => {
    await api.define("brief", chain({}));
    const run = await api.run("brief");
    expect(await api.ok("DELETE", "/v1/workflows/brief")).toEqual({ ok: true });
    expect(await names()).not.toContain("brief");
    expectProblem(await api.call("POST", "/v1/workflows/brief/runs"), 404, 'no workflow "brief"');
    expectProblem(await api.call("DELETE", "/v1/workflows/brief"), 404, 'no workflow "brief"');
    expect(await api.get(run.id)).toEqual(run);
  });

  test("validation gives errors and warnings, and saves nothing", async () => {
    const validate = (document) => api.ok("POST", "/v1/validate", { name: "checked", ...document });
    expect(await validate(chain({}))).toEqual({ valid: true, errors: [], warnings: [] });
    const warned = await validate(
      chain({ a: { kind: "http", url: "https://example.invalid/", headers: { Cookie: "a=1" } } }),
    );
    expect(warned).toMatchObject({
      valid: true,
      warnings: [{ message: expect.stringContaining("literal credential") }],
    });
    expect(await validate(chain({ a: { kind: "nop" } }))).toMatchObject({ valid: false, errors: [{ line: 1 }] });
    expect(await names()).not.toContain("checked");
  });
});

describe("a definition created at runtime", () => {
  // These are only defined, never run.
  const call = (fields) => ({ kind: "http", method: "POST", url: "https://example.invalid/", ...fields });
  const inBody = (step) => ({ kind: "subgraph", body: { steps: { inner: step } } });
  const sending = (secret) => call({ headers: { Authorization: `Bearer ${secret}` } });

  test.each([
    ["set allow_private", call({ allow_private: true }), "private_network"],
    ["compute allow_private", call({ allow_private: "{{ inputs.private }}" }), "private_network"],
    ["set allow_private in a body", inBody(call({ allow_private: true })), "private_network"],
    ["name a secret that is not listed", sending("{{secret:TOKEN_ops}}"), "document_secrets"],
    ["name one in a body", inBody(sending("{{ secret: TOKEN_ops }}")), "document_secrets"],
    ["sign with one", call({ sign: { secret: "{{secret:TOKEN_ops}}" } }), "document_secrets"],
    ["name a secret file", sending("{{secret-file:stepwell.json}}"), "secret-file"],
  ])("may not %s", async (_, step, cause) => {
    const document = { name: "restricted", ...chain({ step }) };
    expectProblem(await put("restricted", document), 422, cause);
    expect((await api.ok("POST", "/v1/validate", document)).valid).toBe(false);
  });

  test("may not be a tool", async () =>
    expectProblem(await put("restricted", chain({}, null, { tool: { name: "restricted" } })), 422, "tool"));

  test("may name a listed secret", async () =>
    expect((await put("allowed", chain({ step: sending("{{secret:CANARY}}") }))).status).toBe(200));
});

describe("the OpenAPI document", async () => {
  const { json: document, text } = await api.call("GET", "/openapi.json", undefined, { as: null });
  const operations = Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ path, method: method.toUpperCase(), ...operation })),
  );

  test("each reference resolves, and each operation has a summary, its parameters and its problems", () => {
    expect(document.openapi).toBe("3.1.0");
    const referred = [...text.matchAll(/"\$ref":"#\/components\/schemas\/(\w+)"/g)].map(([, name]) => name);
    expect(referred).toContain("Run");
    expect(Object.keys(document.components.schemas)).toEqual(expect.arrayContaining(referred));
    for (const { path, summary, parameters = [], responses } of operations) {
      expect(summary, path).toBeTruthy();
      expect(Object.keys(responses.default.content), path).toEqual(["application/problem+json"]);
      const required = parameters.filter(({ required }) => required).map(({ name }) => `{${name}}`);
      expect(required, path).toEqual(path.match(/\{\w+\}/g) ?? []);
    }
  });

  test("it describes what a client sends and gets", () => {
    const { requestBody } = document.paths["/v1/workflows/{name}/runs"].post;
    expect(Object.keys(requestBody.content["application/json"].schema.properties)).toEqual(["inputs", "start"]);
    const { content } = document.paths["/v1/runs/{id}/events"].get.responses[200];
    expect(Object.keys(content)).toEqual(["text/event-stream"]);
    const limit = document.paths["/v1/runs"].get.parameters.find(({ name }) => name === "limit");
    expect(limit.schema).toMatchObject({ type: "integer", maximum: 1000 });
  });

  test("every operation under /v1 wants a token, as it says", async () => {
    for (const { path, method, security } of operations.filter(({ path }) => path.startsWith("/v1/"))) {
      expect(security ?? document.security).toEqual([{ token: [] }]);
      const reply = await api.call(method, path.replace(/\{\w+\}/g, "x"), undefined, { as: null });
      expectProblem(reply, 401, "Authorization: Bearer");
      expect(reply.headers.get("www-authenticate")).toBe("Bearer");
    }
  });
});
