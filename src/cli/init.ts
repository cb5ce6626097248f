/** Starts a project from `examples/starter`. */
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { USUAL_FILES } from "../config/files.ts";
import { DEFAULT_DATA_DIR } from "../embedded/data-folder.ts";
import { inPackage } from "../values/package.ts";
import { messageOf } from "../values/text.ts";
import { UsageError } from "./exit.ts";
import { SCHEMAS } from "./schema.ts";
import { quoted, suggestingIn } from "./terminal/commands.ts";
import { asJson, printable } from "./terminal/text.ts";

const STARTER = inPackage("examples/starter");

const DOCUMENTS = [
  { file: "stepwell.yaml", schema: "config", purpose: "the configuration" },
  { file: "workflows/expense.yaml", schema: "workflow", purpose: "a workflow with an approval" },
  { file: "workflows/expense.test.yaml", schema: "test", purpose: "its tests" },
] as const;

/** Hidden, so that neither `validate` nor a `dir` entry takes a schema for a workflow. */
const SCHEMA_FOLDER = ".schemas";
const SECRET_FILES = [`${DEFAULT_DATA_DIR}/`, ".env"];

/** By path, in an order that leaves no configuration behind if a write fails. */
function contents(): [file: string, text: string][] {
  return DOCUMENTS.toReversed().flatMap(({ file, schema }): [string, string][] => {
    const schemaFile = `${SCHEMA_FOLDER}/${schema}.json`;
    const modeline = `# yaml-language-server: $schema=${relative(dirname(file), schemaFile)}`;
    return [
      [schemaFile, `${asJson(SCHEMAS[schema]())}\n`],
      [file, `${modeline}\n${readFileSync(join(STARTER, file), "utf8")}`],
    ];
  });
}

function ignoreSecrets(file: string): void {
  const text = existsSync(file) ? readFileSync(file, "utf8") : "";
  const lines = text.split("\n").map((line) => line.trim());
  const missing = SECRET_FILES.filter((pattern) => !lines.includes(pattern));
  if (missing.length) appendFileSync(file, `${lines.at(-1) ? "\n" : ""}${missing.join("\n")}\n`);
}

export function init(folder = "."): void {
  const files = contents();
  const wanted = new Set([...USUAL_FILES, ...files.map(([file]) => file).toReversed()]);
  const taken = [...wanted].map((file) => join(folder, file)).find(existsSync);
  if (taken) throw new UsageError(`${taken} exists, so nothing was written; name a new folder`);
  try {
    for (const [file] of files) mkdirSync(dirname(join(folder, file)), { recursive: true });
    ignoreSecrets(join(folder, ".gitignore"));
    for (const [file, text] of files) writeFileSync(join(folder, file), text, { flag: "wx" });
  } catch (error) {
    throw new UsageError(`cannot write in ${folder}: ${messageOf(error)}`);
  }

  const written = [
    ...DOCUMENTS,
    { file: `${SCHEMA_FOLDER}/`, purpose: "JSON Schemas, for completion in your editor" },
    { file: ".gitignore", purpose: `keeps ${SECRET_FILES.join(" and ")} out of Git` },
  ];
  const suggest = suggestingIn(folder);
  const commands = [
    ...(relative("", folder) ? [`cd ${quoted(folder)}`] : []),
    suggest("test"),
    suggest("run", "workflows/expense.yaml", "--input", '{"what": "Train", "amount": 240}'),
    suggest("serve"),
  ];
  console.log(`Wrote, in ${relative("", folder) ? printable(folder) : "this folder"}:`);
  for (const { file, purpose } of written) console.log(`  ${file.padEnd(29)}${purpose}`);
  console.log(["", "Try these:", ...commands.map((command) => `  ${command}`)].join("\n"));
}
