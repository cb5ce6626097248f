import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";
import { afterAll, expect, test } from "vitest";
import { readSource } from "../../src/config/files.ts";
import { cleanUp, folderWith, paste, stepwell } from "../support/command.ts";

afterAll(cleanUp);

test("the commands that init prints work, and each file matches the schema that it names", async () => {
  const cwd = folderWith();
  const { code, stdout } = await stepwell(["init", "my flows/café"], { cwd });
  expect(code).toBe(0);
  const [enter, tests] = stdout.split("Try these:\n")[1].split("\n");
  expect(await paste(`${enter} && ${tests} --strict`, { cwd })).toMatchObject({ code: 0, stderr: "" });

  for (const name of ["stepwell.yaml", "workflows/expense.yaml", "workflows/expense.test.yaml"]) {
    const file = join(cwd, "my flows/café", name);
    const [, path] = /^# yaml-language-server: \$schema=(.*)/.exec(readFileSync(file, "utf8"));
    const schema = JSON.parse(readFileSync(join(dirname(file), path), "utf8"));
    const matches = new Ajv2020({ strict: false, validateFormats: false }).compile(schema);
    const { value } = readSource(file);
    expect([matches(value), matches({ ...value, odd: 1 })], name).toEqual([true, false]);
  }
});

test.each(["stepwell.yml", "workflows/expense.test.yaml"])("beside %s, init writes nothing", async (file) => {
  const cwd = folderWith({ [file]: "mine" });
  const before = readdirSync(cwd, { recursive: true });
  expect(await stepwell(["init"], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`${file} exists`),
  });
  expect(readdirSync(cwd, { recursive: true })).toEqual(before);
  expect(readFileSync(join(cwd, file), "utf8")).toBe("mine");
});

test("a .gitignore keeps its lines, and gains only what it lacks", async () => {
  const cwd = folderWith({ ".gitignore": ".env\r\nbuild" });
  await stepwell(["init"], { cwd });
  expect(readFileSync(join(cwd, ".gitignore"), "utf8")).toBe(".env\r\nbuild\n.stepwell/\n");
});

test("a file in place of the folder is named", async () => {
  const refusal = await stepwell(["init", "notes"], { cwd: folderWith({ notes: "mine" }) });
  expect(refusal).toMatchObject({ code: 2, stderr: expect.stringContaining("cannot write in notes") });
});
