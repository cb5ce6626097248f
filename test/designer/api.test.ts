import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { KINDS } from "../../src/kinds/registry.ts";
import { CANARY, chain, freePort, Served, until } from "../support/stepwell.ts";
import { FAULTY, fenced, SOUND, startWriter, withheld } from "./model.ts";

const OWNED = `# Kept in git.\n${SOUND.replace("ticking", "owned")}`;

const writer = await startWriter();
const api = new Served(await freePort(), {});
writeFileSync(join(api.folder, "owned.yaml"), OWNED);
api.configure({
  workflows: [{ file: "owned.yaml" }, { name: "inline", ...chain({}) }],
  intelligence: writer.intelligence,
  subagents: { templates: { researcher: { instruction: "Research." } } },
  connectors: {
    billing: { openapi: resolve("test/mcp-steps/billing/api.yaml"), base_url: "http://127.0.0.1:1" },
    chat: { base_url: "http://127.0.0.1:1", headers: { authorization: "{{secret:CANARY}}" } },
  },
});
await api.start();
afterAll(() => Promise.all([api.dispose(), writer.stop()]));

const YAML = { headers: { "content-type": "application/yaml" } };
const versionOf = ({ headers }) => headers.get("stepwell-version");
const build = (description, query = "?wait=40s") => api.ok("POST", `/v1/builds${query}`, { description });

describe("what the designer reads", () => {
  test("every kind is listed with its own fields and the common ones that it takes", async () => {
    const { kinds, common } = await api.ok("GET", "/v1/kinds");
    expect(new Set(kinds.map(({ name }) => name))).toEqual(new Set(KINDS.map(({ name }) => name)));
    const [http, throughConnector] = kinds.filter(({ name }) => name === "http");
    expect(http.schema.required).toEqual(["url"]);
    expect(throughConnector).toMatchObject({ variant: "connector", schema: { required: ["connector"] } });
    expect(http.common).toEqual(expect.arrayContaining(["depends_on", "retry", "breaker"]));
    expect(kinds.find(({ name }) => name === "manual").common).toEqual(["description"]);
    expect(kinds.flatMap((kind) => kind.common).filter((field) => !common.properties[field])).toEqual([]);
  });

  test("the palette offers what is configured, and no credential or address", async () => {
    const { text, json } = await api.call("GET", "/v1/palette");
    expect(json.agents.map(({ step }) => step)).toEqual([
      { kind: "agent" },
      { kind: "subagent", template: "researcher" },
    ]);
    expect(json.capabilities[0].step).toEqual({ kind: "capability", connector: "billing", action: expect.any(String) });
    expect(json.capabilities.at(-1).step).toEqual({ kind: "http", connector: "chat" });
    expect(json.workflows.map(({ step }) => step)).toContainEqual({ kind: "workflow", name: "owned" });
    for (const hidden of [CANARY, "CANARY", "127.0.0.1"]) expect(text).not.toContain(hidden);
  });

  test("a diagnostic has the path of its step, inside a body too", async () => {
    const each = { kind: "foreach", over: [], body: { steps: { nap: { kind: "sleep", duration: "soon" } } } };
    const { errors } = await api.ok("POST", "/v1/validate", { name: "x", ...chain({ each }) });
    expect(errors).toMatchObject([{ path: ["steps", "each", "body", "steps", "nap", "duration"] }]);
  });

  test("a workflow's text comes back as it was written, from the API or from a file", async () => {
    const text = `# Mine.\r\n${SOUND.replace("ticking", "mine")}`;
    const version = versionOf(await api.call("PUT", "/v1/workflows/mine", text, YAML));
    expect(await api.ok("GET", "/v1/workflows/mine/text")).toEqual({ text, version, file: null });
    expect(await api.ok("GET", "/v1/workflows/owned/text")).toMatchObject({
      text: OWNED,
      file: expect.stringMatching(/owned.yaml$/),
    });
    expect(parse((await api.ok("GET", "/v1/workflows/inline/text")).text)).toMatchObject({ name: "inline" });
  });

  test("of two saves over one version only the first is kept, even if they differ only in a comment", async () => {
    const put = (note, replaces) =>
      api.call("PUT", `/v1/workflows/ticking?replaces=${replaces}`, `# ${note}\n${SOUND}`, YAML);
    const version = versionOf(await put("first", "none"));
    expect((await put("other", "none")).json).toMatchObject({
      status: 409,
      detail: expect.stringContaining("exists already"),
    });
    const replies = await Promise.all([put("a", version), put("b", version)]);
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 409]);
    const winner = replies[0].status === 200 ? "a" : "b";
    expect((await api.ok("GET", "/v1/workflows/ticking/text")).text).toBe(`# ${winner}\n${SOUND}`);
    expect((await put(winner, version)).status).toBe(200);
    await api.ok("DELETE", "/v1/workflows/ticking");
  });

  test("all of it is for operators", async () => {
    for (const path of ["kinds", "palette", "workflows/owned/text", "builds", "builds/x"])
      expect((await api.call("GET", `/v1/${path}`, undefined, { as: "alice" })).status).toBe(403);
    expect((await api.call("POST", "/v1/builds", { description: "x" }, { as: "alice" })).status).toBe(403);
  });
});

describe("builds", () => {
  test("a draft is repaired from its diagnostics, and the result is disarmed and not saved", async () => {
    const description = writer.script("Tick {{ inputs.guide }} {{secret:CANARY}}", fenced(FAULTY), fenced(SOUND));
    const built = await build(description);
    expect(built).toMatchObject({ status: "completed", description, definition: { name: "ticking", armed: false } });
    expect(built.attempts).toMatchObject([
      {
        number: 1,
        status: "invalid",
        errors: [{ line: 6, message: expect.stringContaining('unknown kind "finnish"') }],
      },
      { number: 2, status: "valid", errors: [], text: built.text },
    ]);
    expect(built.text).toBe(SOUND.replace("steps:", "armed: false\nsteps:"));
    expect((await api.call("GET", "/v1/workflows/ticking")).status).toBe(404);

    const [[guide], repair] = writer.requestsFor(description);
    for (const { name } of KINDS) expect(guide.content).toContain(`\n- ${name} (`);
    expect(guide.content).toContain('"connector":"billing"');
    expect(repair.at(-1).content).toContain('line 6: error: step "done": unknown kind "finnish"');
    const example = /```yaml\n(.*?)```/s.exec(guide.content)[1];
    expect(await api.ok("POST", "/v1/validate", example, YAML)).toEqual({ valid: true, errors: [], warnings: [] });
  });

  test("a draft in JSON that arms itself comes out as disarmed YAML", async () => {
    const built = await build(writer.script("In JSON", JSON.stringify({ ...parse(SOUND), armed: true })));
    expect(built.text).toMatch(/^name: ticking\n.*armed: false/s);
  });

  test("a build gives up after four attempts, and a draft is held to what a runtime definition may do", async () => {
    const prying = SOUND.replace(
      "tock}",
      'tock}\n  get: {kind: http, depends_on: tick, url: "https://example.com", headers: {a: "{{secret:HOME}}"}}',
    );
    const description = writer.script("Hopeless", "I cannot help with that.", "", prying);
    const built = await build(description);
    expect(built).toMatchObject({ status: "failed", text: null, error: "the draft still has errors after 4 attempts" });
    expect(built.attempts.map(({ status }) => status)).toEqual(Array(4).fill("invalid"));
    expect(built.attempts[3].errors[0].message).toContain("HOME");
    expect(writer.requestsFor(description)).toHaveLength(4);
  });

  test("builds queue two at a time and outlive SIGKILL, and a finished draft is not paid for again", async () => {
    const [later, release] = withheld(SOUND);
    const descriptions = ["One", "Two", "Three"].map((word) => writer.script(word, FAULTY, later));
    const ids = [];
    for (const description of descriptions) ids.push((await build(description, "")).id);
    await until("two repairs", () => ["One", "Two"].every((word) => writer.requestsFor(word).length === 2));
    const { builds } = await api.ok("GET", "/v1/builds?limit=3");
    expect(builds.map(({ status, attempts }) => [status, attempts.map((one) => one.status)])).toEqual([
      ["pending", []],
      ...Array(2).fill(["running", ["invalid", "drafting"]]),
    ]);
    await api.crash();
    release();
    for (const id of ids) expect((await api.ok("GET", `/v1/builds/${id}?wait=40s`)).status).toBe("completed");
    for (const word of descriptions)
      expect(writer.requestsFor(word).filter(({ length }) => length === 2)).toHaveLength(1);
  });

  test("a repeated key starts one build, and a bad description or id is refused", async () => {
    const post = (description, headers = {}) => api.call("POST", "/v1/builds", { description }, { headers });
    const once = () => post(writer.script("Once", SOUND), { "idempotency-key": "k" });
    expect((await once()).json.id).toBe((await once()).json.id);
    expect((await post(" \n")).json).toMatchObject({ status: 400, detail: expect.stringContaining("say what") });
    expect((await post("x".repeat(20_001))).json.detail).toContain("limit of 20000");
    expect((await api.call("GET", `/v1/builds/${(await api.run("inline")).id}`)).status).toBe(404);
  });

  test("no document can use the kind that checks drafts", async () => {
    const { errors } = await api.ok("POST", "/v1/validate", {
      name: "x",
      ...chain({ it: { kind: "stepwell.check" } }),
    });
    expect(errors[0].message).toContain('unknown kind "stepwell.check"');
  });
});
