import { afterAll, expect, test } from "vitest";
import { cleanUp, folderWith, stepwell } from "../support/command.ts";
import { chain } from "../support/stepwell.ts";

afterAll(cleanUp);

const WRONG = `name: wrong
steps:
  start: {kind: manual}
  nap: {kind: slep, depends_on: start}
  done: {kind: finish, depends_on: npa}
`;

const cwd = folderWith({
  "good.json": { name: "good", ...chain({}, "{{ config.region }}") },
  "computing.json": { name: "computing", ...chain({}, "${ 1 + 1 }") },
  "wrong.yaml": WRONG,
  "doubtful.json": {
    name: "doubtful",
    ...chain({ get: { kind: "http", url: "https://a.invalid", headers: { cookie: "abc" } } }),
  },
  "escape.json": { name: "escape", ...chain({}), "\u001b[2J\u009b": 1 },
  "project/stepwell.yaml": "workflows: [{dir: flows}]\nvars: {region: eu}\ngatway: {}\n",
  "project/flows/zone.json": { name: "zone", ...chain({}, "{{ config.zone }}") },
  "project/flows/wrong.yaml": WRONG,
  "project/flows/wrong.test.yaml": "tests: []",
  "project/drafts/slip.yaml": "name: slip\nstesp: {}\n",
  "project/package.json": { name: "project", scripts: {} },
  "empty/notes.txt": "",
});

const validate = (...args) => stepwell(["validate", ...args], { cwd });
const linesOf = (text) => text.trim().split("\n").map(JSON.parse);

test("a workflow by itself is not held to a configuration, and loads nothing that a server needs", async () => {
  const env = { NODE_DEBUG: "esm,module" };
  async function loadedFor(file) {
    const { code, stdout, stderr } = await stepwell(["validate", file], { cwd, env });
    expect({ code, stdout }).toEqual({ code: 0, stdout: "Checked 1 file: no errors.\n" });
    return new Set([...stderr.matchAll(/node_modules\/([@\w-]+)\//g)].map(([, name]) => name));
  }
  const [plain, computing] = await Promise.all(["good.json", "computing.json"].map(loadedFor));
  expect(computing).toContain("jsonata");
  for (const name of ["@restatedev", "fastify", "undici", "pino", "@bufbuild", "jsonata"])
    expect(plain).not.toContain(name);
});

test("every error of every path comes in one pass, with its place", async () => {
  const { code, stderr } = await validate("absent.yaml", "wrong.yaml", "empty", "good.json", "escape.json");
  expect(code).toBe(2);
  expect(stderr).toContain("cannot read absent.yaml");
  expect(stderr).toMatch(/^wrong.yaml:4:15: error: .*did you mean "sleep"/m);
  expect(stderr).toMatch(/^wrong.yaml:5:36: error: .*did you mean "nap"/m);
  expect(stderr).toContain("the folder holds no workflow");
  expect(stderr).toContain("\\u001b[2J\\u009b");
});

test("a folder's workflows are checked once, under the configuration that loads them", async () => {
  const { code, stdout } = await validate("project", "--json");
  const found = linesOf(stdout);
  expect(code).toBe(2);
  expect(found[0]).toEqual({
    event: "config.invalid",
    file: "project/stepwell.yaml",
    line: 3,
    column: 1,
    msg: expect.stringContaining('did you mean "gateway"'),
  });
  expect([...new Set(found.map(({ file }) => file))]).toEqual([
    "project/stepwell.yaml",
    "project/flows/wrong.yaml",
    "project/flows/zone.json",
    "project/drafts/slip.yaml",
  ]);
  expect(found.filter(({ file }) => file.endsWith("wrong.yaml"))).toHaveLength(2);
});

test("a warning fails only under --strict", async () => {
  const [lax, strict] = await Promise.all([validate("doubtful.json", "--json"), validate("doubtful.json", "--strict")]);
  expect([lax.code, linesOf(lax.stdout)]).toMatchObject([0, [{ event: "config.warning" }]]);
  expect([strict.code, strict.stdout]).toEqual([2, "Checked 1 file: 1 error.\n"]);
});

test("--validate-config reports on stderr, as lines of JSON", async () => {
  const wrong = await stepwell(["--config", "project/stepwell.yaml", "--validate-config"], { cwd });
  expect([wrong.code, linesOf(wrong.stderr).map(({ event }) => event)]).toEqual([2, Array(4).fill("config.invalid")]);
  const right = await stepwell(["--validate-config"], { cwd: folderWith({ "stepwell.yaml": "vars: {}" }) });
  expect([right.code, linesOf(right.stderr)]).toEqual([0, [{ event: "config.valid", file: "stepwell.yaml" }]]);
});
