import { readFileSync } from "node:fs";
import { Ajv2020 } from "ajv/dist/2020.js";
import { afterAll, expect, test } from "vitest";
import { parse } from "yaml";
import { cleanUp, folderWith, paste, stepwell } from "../support/command.ts";
import { BIN, chain } from "../support/stepwell.ts";

afterAll(cleanUp);

const cwd = folderWith();

test("--version is the package's", async () => {
  const { version } = JSON.parse(readFileSync("package.json", "utf8"));
  expect(await stepwell(["--version"])).toMatchObject({ code: 0, stdout: `${version}\n` });
});

test("a build leaves the command executable, so a link to it goes on working", async () => {
  expect(await paste(`'${BIN}' --version`)).toMatchObject({ code: 0, stderr: "" });
});

test("docs/cli.md has every command that --help lists", async () => {
  const { code, stdout } = await stepwell(["--help"]);
  const commands = [...stdout.matchAll(/^ {2}([a-z]+) /gm)].map(([, name]) => name);
  expect(code).toBe(0);
  expect(commands).toEqual(expect.arrayContaining(["run", "validate", "serve", "start", "approve"]));
  const manual = readFileSync("docs/cli.md", "utf8");
  expect(commands.filter((name) => name !== "stepwell" && !manual.includes(`stepwell ${name}`))).toEqual([]);
});

test.each([
  [[], "Usage:"],
  [["valdate", "x"], "Did you mean validate?"],
  [["run"], "missing required argument 'file'"],
  [["run", "a.yaml", "--input", "{}", "--input-file", "b"], "cannot be used with"],
  [["schema", "nothing"], "workflow, config"],
  [["serve", "--port", "http"], "whole number from 0 to 65535"],
  [["runs", "--status", "sleeping"], "suspended"],
  [["runs", "--env", "absent.env"], "cannot read absent.env"],
  [["runs"], "no server is running on the data folder .stepwell"],
  [["runs", "--url", "localhost:1"], "not an http or https URL"],
  [["runs", "--url", "http://:a-token@localhost:1"], "no user or password"],
])("bad usage is exit 2 with the cause: %j", async (args, cause) => {
  const { code, stdout, stderr } = await stepwell(args, { cwd });
  expect(stderr).toContain(cause);
  expect({ code, stdout }).toEqual({ code: 2, stdout: "" });
});

test("an unknown log level is exit 2, with the levels that there are", async () => {
  const { code, stderr } = await stepwell(["run", "a.yaml"], { cwd, env: { STEPWELL_LOG: "warning" } });
  expect([code, stderr]).toEqual([2, expect.stringMatching(/STEPWELL_LOG must be .*warn.*, not "warning"/)]);
});

test("the workflow schema arrives whole through a slow pipe, by either spelling", async () => {
  const slow = await paste(`'${process.execPath}' '${BIN}' schema workflow | (sleep 1; cat)`);
  expect(slow.stdout.length).toBeGreaterThan(65_536);
  expect(JSON.parse(slow.stdout).title).toBe("Stepwell workflow");
  expect((await stepwell(["--workflow-schema"])).stdout).toBe(slow.stdout);
});

test("a reader that leaves early causes no error", async () => {
  expect(await paste(`'${process.execPath}' '${BIN}' schema workflow | head -1`)).toMatchObject({
    stdout: "{\n",
    stderr: "",
  });
});

test("the configuration's schema takes what loads, and refuses what does not", async () => {
  const schema = JSON.parse((await stepwell(["schema", "config"])).stdout);
  const fits = new Ajv2020({ strict: false, logger: false, code: { optimize: false } }).compile(schema);
  for (const file of ["examples/stepwell.yaml", "deploy/stepwell.yaml"])
    expect(fits(parse(readFileSync(file, "utf8")))).toBe(true);
  expect(fits({ workflows: [{ file: "a.yaml" }, { name: "inline", ...chain({}) }], principals: null })).toBe(true);
  expect(fits({ workflows: [{ uri: "flows://refund", server: "crm" }] })).toBe(true);
  expect(fits({ workflows: [{ name: "inline", ...chain({ nap: { kind: "slep" } }) }] })).toBe(false);
  expect(fits({ gateway: { prot: 1 } })).toBe(false);
});
