import { utimesSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { afterAll, expect, test } from "vitest";
import { readSource } from "../../src/config/files.ts";
import { loadConfiguration } from "../../src/config/load.ts";
import { Reader } from "../../src/config/reader.ts";
import { cleanUp, folderWith } from "../support/command.ts";
import { chain } from "../support/stepwell.ts";

afterAll(cleanUp);

const flow = (name, output = null) => ({ name, ...chain({}, output) });
const YAML_FLOW =
  "name: typed\nsteps:\n  start: {kind: manual}\n  done:\n    kind: finish\n    depends_on: start\n    output: |\n      one\n      two\n";

function loadIn(folder) {
  const { configuration, diagnostics } = loadConfiguration(readSource(join(folder, "stepwell.yaml")));
  const definitions = configuration?.workflows.map(({ definition }) => definition);
  const faults = diagnostics.map(
    ({ file, line, column, message }) => `${relative(folder, file)}:${line}:${column} ${message}`,
  );
  return { config: configuration?.config, definitions, names: definitions?.map(({ name }) => name), faults };
}

const load = (config, files = {}) => loadIn(folderWith({ "stepwell.yaml": config, ...files }));

test.each(["", "# nothing yet\n", "workflows:\nprincipals:\nvars:\n"])("%j gives the defaults", (text) => {
  expect(load(text)).toMatchObject({
    names: [],
    faults: [],
    config: { gateway: { host: "127.0.0.1", port: 7410 }, retention: { runs: 30 * 86_400_000 } },
  });
});

test("workflows come inline, from a file and from a folder, with paths relative to the configuration", () => {
  const { names, definitions } = load(
    { workflows: [flow("inline"), { name: "renamed", file: "one.json", armed: false }, { dir: "flows" }] },
    {
      "one.json": flow("original"),
      "flows/b.YML": flow("b"),
      "flows/a.json": flow("a"),
      "flows/a.test.yaml": "tests: []",
      "flows/notes.md": "# notes",
      "flows/deeper/c.yaml": flow("c"),
    },
  );
  expect(names).toEqual(["inline", "renamed", "a", "b"]);
  expect(definitions.map(({ armed }) => armed)).toEqual([true, false, true, true]);
});

test("a folder takes a glob and an order, and may hold the configuration itself", () => {
  const folder = folderWith({
    "stepwell.yaml": "workflows:\n  dir: {path: ., glob: '**/*.{yaml,yml}, *.flow', order: date}",
    "a.flow": flow("newer"),
    "deep/z.yml": flow("older"),
    "other.json": flow("unmatched"),
  });
  utimesSync(join(folder, "deep/z.yml"), 1, 1);
  expect(loadIn(folder).names).toEqual(["older", "newer"]);
});

test("a BOM and CRLF change nothing, not even a hash or a column", () => {
  const saved = (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`;
  const config = "workflows:\n  - file: flow.yaml\n";
  const hashOf = (change) => load(change(config), { "flow.yaml": change(YAML_FLOW) }).definitions[0].hash;
  expect(hashOf(saved)).toBe(hashOf(String));
  const wrong = "revision: x\ngateway:\n  prot: 1\n";
  expect(load(saved(wrong)).faults).toEqual(load(wrong).faults);
  expect(load(wrong).faults).toHaveLength(2);
});

test("vars are part of a workflow's hash", () => {
  const hashWith = (region) =>
    load({ vars: { region }, workflows: [flow("a", "{{ config.region }}")] }).definitions[0].hash;
  expect(hashWith("eu")).not.toBe(hashWith("us"));
});

test("every error comes in one pass, at its own file and line", () => {
  const config = `gatway: {}
retention: {runs: soon}
restate: {admin_url: "http://restate.invalid"}
principals:
  - {id: a, role: user, token: x}
  - {id: a, role: user, token: y}
workflows:
  - flows/a.yaml
  - file: absent.yaml
  - dir: absent
  - {name: inline, steps: {start: {kind: manual}, done: {kind: finish, depends_on: strat}}}
  - dir: flows
`;
  const files = { "flows/a.yaml": YAML_FLOW, "flows/b.yaml": YAML_FLOW, "flows/c.yaml": "name: c\nsteps: [\n" };
  const { names, faults } = load(config, files);
  expect(names).toBeUndefined();
  expect(faults).toEqual(
    [
      /^stepwell.yaml:1:1 .*did you mean "gateway"/,
      /^stepwell.yaml:2:19 .*not a duration/,
      /^stepwell.yaml:3:22 restate.admin_url needs restate.url/,
      /^stepwell.yaml:6:10 principal "a" is defined twice/,
      /^stepwell.yaml:8:5 .*must be a map/,
      /^stepwell.yaml:9:11 cannot read .*absent.yaml: there is no such file/,
      /^stepwell.yaml:10:10 cannot read .*absent: there is no such file/,
      /^stepwell.yaml:11:84 .*did you mean "start"/,
      /^flows\/b.yaml:1:7 workflow "typed" is defined twice/,
      /^flows\/c.yaml:3:1 /,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

test("one wrong key gives one error, and none in what relies on that key", () => {
  const wide = {
    name: "wide",
    ...chain({ each: { kind: "batch", over: [], parallel: 16, body: { steps: { a: { kind: "noop" } } } } }),
  };
  expect(load({ limits: { workflow: { fan_out: 16 }, inline: 1 }, workflows: [wide] }).faults).toHaveLength(1);
  expect(load({ workflows: [wide] }).faults).toEqual([expect.stringContaining("limits.workflow.fan_out")]);
  const restate = { url: "http://restate.invalid", admin_url: "http://restate.invalid" };
  expect(load({ restate, principals: [{ id: "a", role: "boss", token: "x" }] }).faults).toHaveLength(1);
});

test.each([
  ["- a list", "the configuration must be a map"],
  [{ restate: { url: "http://restate.invalid", admin_url: "http://restate.invalid" } }, "restate.url needs principals"],
  [{ principals: [{ id: "a", role: "user", token: "{{ inputs.x }}" }] }, "only {{secret:NAME}}"],
  [{ gateway: { port: 70_000 } }, "at most 65535"],
  [{ workflows: [{ file: "big.yaml" }] }, "over the limit of 2 MiB"],
  [{ workflows: [{ file: "wide.yaml" }] }, "save it as UTF-8"],
])("%j is refused: %s", (config, cause) => {
  const files = { "big.yaml": "#".repeat(2 ** 21 + 1), "wide.yaml": Buffer.from(`\uFEFF${YAML_FLOW}`, "utf16le") };
  expect(load(config, files).faults).toEqual([expect.stringContaining(cause)]);
});

test("a reload holds webhooks to the address that is listening, whatever the file now says", () => {
  const steps = { hook: { kind: "webhook", path: "/hooks/open" }, done: { kind: "finish", depends_on: "hook" } };
  const file = join(folderWith({ "stepwell.yaml": { workflows: [{ name: "open", steps }] } }), "stepwell.yaml");
  expect(loadConfiguration(readSource(file)).diagnostics).toEqual([]);
  const running = load({ gateway: { host: "0.0.0.0" } }).config;
  expect(loadConfiguration(readSource(file), new Reader(undefined, running))).toMatchObject({
    diagnostics: [{ message: expect.stringContaining("auth") }],
    postponed: ["gateway.host"],
  });
});

test("a change is one of the text or the listing that was read, not a touch or a file beside them", () => {
  const folder = folderWith({ "stepwell.yaml": "workflows: {dir: .}", "a.json": flow("a") });
  const reader = new Reader();
  loadConfiguration(reader.source(join(folder, "stepwell.yaml")), reader);
  utimesSync(join(folder, "a.json"), 1, 1);
  writeFileSync(join(folder, "serve.log"), "reloaded");
  expect(reader.change()).toBeUndefined();
  writeFileSync(join(folder, "b.json"), "{}");
  expect(reader.change()).toBeDefined();
});

test("a workflow step that names no workflow of the configuration is a warning, in whatever order they load", () => {
  const parent = (name) => ({ name: "parent", ...chain({ child: { kind: "workflow", name } }) });
  const faultsOf = (name) => load({ workflows: [parent(name), flow("charge")] }).faults;
  expect(faultsOf("charg")).toEqual([expect.stringContaining('has no workflow "charg"; did you mean "charge"?')]);
  expect(faultsOf("other")).toEqual([expect.stringContaining("must be saved through the API")]);
  expect([...faultsOf("charge"), ...faultsOf("{{ inputs.name }}")]).toEqual([]);
});
