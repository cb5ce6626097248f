/** Follows docs/tutorial.md from an empty folder: makes each edit, runs each command, and looks for each output. */
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { cleanUp, folderWith, type Launched, launch, paste, stepwell } from "../support/command.ts";
import { BIN } from "../support/stepwell.ts";
import { blocksOf } from "./pages.ts";

afterAll(cleanUp);

const cwd = folderWith();
const WORKFLOW = join(cwd, "workflows/expense.yaml");
const TESTS = join(cwd, "workflows/expense.test.yaml");

function edit(yaml: string) {
  if (yaml.startsWith("workflow:")) return writeFileSync(TESTS, yaml);
  if (yaml.startsWith("  - name:")) return appendFileSync(TESTS, yaml);
  const idOf = (paragraph: string) => paragraph.split(":", 1)[0];
  const steps = yaml.trimEnd().split("\n\n");
  const paragraphs = readFileSync(WORKFLOW, "utf8").trimEnd().split("\n\n");
  const isReplaced = (paragraph: string) => steps.map(idOf).includes(idOf(paragraph));
  paragraphs.splice(paragraphs.findIndex(isReplaced), paragraphs.filter(isReplaced).length, ...steps);
  writeFileSync(WORKFLOW, `${paragraphs.join("\n\n")}\n`);
}

test("the tutorial works as it is written, through a SIGKILL of the server", async () => {
  const blocks = blocksOf("docs/tutorial.md");
  let server: Launched | undefined;
  let run = "";
  let printed = "";
  for (const [index, { language, content, place }] of blocks.entries()) {
    if (language === "yaml") edit(content);
    else if (language === "text") expect(printed, place).toContain(content.trimEnd());
    else if (content === "stepwell serve\n") {
      await server?.kill("SIGKILL");
      server = launch(["serve", "--port", "0"], { cwd });
      await server.prints(/ runs\n/);
    } else {
      const script = content.replaceAll(/^stepwell/gm, `'${process.execPath}' '${BIN}'`).replaceAll("RUN", run);
      const { code, stdout, stderr } = await paste(`set -e\n${script}`, { cwd });
      printed = stderr + stdout;
      expect(code, `${place}: ${printed}`).toBe(blocks[index + 1]?.content.includes(": error: ") ? 2 : 0);
      if (!content.startsWith("stepwell start")) continue;
      run = stdout.trim();
      await expect.poll(async () => (await stepwell(["approvals"], { cwd })).stdout).toContain(run);
    }
  }
  expect(run).not.toBe("");
  expect(await stepwell(["validate", "--strict", "."], { cwd })).toMatchObject({ code: 0, stderr: "" });
}, 120_000);
