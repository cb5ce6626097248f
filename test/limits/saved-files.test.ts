/** Files as editors, Windows and web pages leave them give the clean file's value, or a message that names the cause. */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { inputsOf } from "../../src/cli/given.ts";
import { readSource } from "../../src/config/files.ts";
import { parseCsv } from "../../src/kinds/data/csv.ts";
import { formatDiagnostic } from "../../src/language/source.ts";
import { compileWorkflow } from "../../src/language/workflow.ts";

const folder = mkdtempSync(join(tmpdir(), "stepwell-test-"));
afterAll(() => rmSync(folder, { recursive: true }));

function saved(content: string | Buffer): string {
  const file = join(folder, "saved");
  writeFileSync(file, content);
  return file;
}

const FLOW = `name: cafe
description: |
  Zoë's café
steps:
  start:
    kind: manual
  done:
    kind: finish
    depends_on:
      - start
`;
const INPUTS = '{\n  "who": "Zoë"\n}\n';

test.each([
  ["a BOM and CRLF", (text: string) => `\uFEFF${text.replaceAll("\n", "\r\n")}`],
  ["bare CRs", (text: string) => text.replaceAll("\n", "\r")],
  ["no line break at the end", (text: string) => text.trimEnd()],
])("a file with %s has the same value", async (_, save) => {
  expect(readSource(saved(save(FLOW))).value).toEqual(readSource(saved(FLOW)).value);
  expect(await inputsOf({ inputFile: saved(save(INPUTS)) })).toEqual({ who: "Zoë" });
});

test.each(["latin1", "utf16le"] as const)("a file in %s is refused, not altered", async (encoding) => {
  expect(() => readSource(saved(Buffer.from(FLOW, encoding)))).toThrow("save it as UTF-8");
  await expect(inputsOf({ inputFile: saved(Buffer.from(INPUTS, encoding)) })).rejects.toThrow("save it as UTF-8");
});

test.each([
  ["kind: manual", "kind:\u00a0manual", "no-break space follows the colon"],
  ["kind: finish", "kind:\u00a0finish", "no-break space follows the colon"],
  ["    kind: manual", "  \u00a0\u00a0kind: manual", "no-break space is in the indentation"],
  ["- start", "-\u00a0start", "no-break space is in the indentation"],
  ["    depends_on", "\tdepends_on", "tab"],
])("%j written as %j is named", (clean, slip, cause) => {
  const source = readSource(saved(FLOW.replace(clean, slip)));
  const problems = source.value === undefined ? [] : compileWorkflow(source.value).problems;
  expect([...source.faults, ...source.diagnose(problems)].map(formatDiagnostic).join().toLowerCase()).toContain(cause);
});

test.each([
  ['{\n  "a": 1,\n}', "on line 3; remove the comma before it"],
  [`\`\`\`json\n${INPUTS}\`\`\``, "Markdown fence"],
  ["\r\n", "it is empty"],
  ['{\n  "a": NaN,\n  "b": 1\n}', /^.*NaN.*$/],
])("the inputs %j are refused with the cause", (text, cause) =>
  expect(inputsOf({ inputFile: saved(text) })).rejects.toThrow(cause),
);

test("a long table under a title, with an empty line after each row, is read whole", () => {
  const text = `Dues for May\n\nname,due\n${"Ada,4\n\n".repeat(25_000)}`;
  expect(parseCsv(text)).toEqual(Array(25_000).fill({ name: "Ada", due: 4 }));
  expect(() => parseCsv(`${text}Bo\n`)).toThrow("row 25001 (line 50004)");
});
