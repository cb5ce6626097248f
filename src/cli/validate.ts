/** Checks documents with no server. Nothing here may load Restate, the gateway or an HTTP client. */
import { existsSync, statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { documentsIn, isTestFile, readSource, USUAL_FILES } from "../config/files.ts";
import { isWorkflow, type Loaded, loadConfiguration, loadWorkflowFile } from "../config/load.ts";
import { readOpenApiDocuments } from "../config/openapi/documents.ts";
import { Reader } from "../config/reader.ts";
import { UnreadableError } from "../config/reading.ts";
import { configSchema } from "../config/schema.ts";
import { type Diagnostic, formatDiagnostic, hasErrors, type Source } from "../language/source.ts";
import { documentSchema } from "../language/workflow.ts";
import { isObject } from "../values/json.ts";
import { didYouMean } from "../values/text.ts";
import { configFileOf } from "./configuring.ts";
import { EXIT, UsageError } from "./exit.ts";
import { judged, printDiagnostics } from "./terminal/diagnostics.ts";
import { asJson, counted, printable, styleFor } from "./terminal/text.ts";

type Checked = Pick<Loaded, "diagnostics" | "files">;

const faultOf = (file: string, message: string): Diagnostic => ({
  severity: "error",
  file,
  line: 1,
  column: 1,
  message,
});

/** A folder also holds package.json and the like. A document with a slip in it must not pass for one of those. */
function isOurs({ file, value }: Source): boolean {
  if (value === undefined || USUAL_FILES.includes(basename(file))) return true;
  const keys = isObject(value) ? Object.keys(value) : [];
  const allIn = (shape: object): boolean => keys.length > 0 && keys.every((key) => Object.hasOwn(shape, key));
  return (
    keys.some((key) => didYouMean(key, ["steps", "workflows"])) ||
    allIn(documentSchema.shape) ||
    allIn(configSchema.shape)
  );
}

const loadOffline = async (source: Source): Promise<Loaded> =>
  loadConfiguration(source, await readOpenApiDocuments(source, new Reader()));

async function checkPaths(paths: string[]): Promise<Checked & { skipped: string[] }> {
  const diagnostics: Diagnostic[] = [];
  const skipped: string[] = [];
  const sources: Source[] = [];
  const reading = (path: string, read: () => void): void => {
    try {
      read();
    } catch (error) {
      if (!(error instanceof UnreadableError)) throw error;
      diagnostics.push(faultOf(path, error.message));
    }
  };
  const addFolder = (folder: string): void => {
    const before = sources.length + diagnostics.length;
    for (const file of documentsIn(folder, "**/*.{yaml,yml,json}")) {
      reading(file, () => {
        const source = readSource(file);
        if (isOurs(source)) sources.push(source);
        else skipped.push(file);
      });
    }
    if (sources.length + diagnostics.length === before)
      diagnostics.push(faultOf(folder, "the folder holds no workflow and no configuration"));
  };
  for (const path of paths) {
    const isFolder = existsSync(path) && statSync(path).isDirectory();
    // A shell's *.yaml brings them along.
    if (paths.length > 1 && isTestFile(path)) skipped.push(path);
    else if (isTestFile(path))
      diagnostics.push(faultOf(path, 'this is a test file; "stepwell test" checks and runs it'));
    else reading(path, () => (isFolder ? addFolder(path) : sources.push(readSource(path))));
  }

  // A workflow that a configuration loads is checked there, with that configuration's vars and limits.
  const isConfiguration = (source: Source): boolean => source.value !== undefined && !isWorkflow(source);
  const loaded = await Promise.all(
    sources.filter(isConfiguration).map(async (source) => ({ source, ...(await loadOffline(source)) })),
  );
  const included = new Set(loaded.flatMap(({ files }) => files.slice(1)).map((file) => resolve(file)));
  const alone = sources.filter((source) => !isConfiguration(source)).map((source) => ({ source }));
  const results = [...loaded, ...alone]
    .filter(({ source }) => !included.has(resolve(source.file)))
    .map((result) => ("files" in result ? result : loadWorkflowFile(result.source, {})) as Checked);
  const files = new Set(results.flatMap(({ files }) => files).map((file) => resolve(file)));
  const all = [...diagnostics, ...results.flatMap((result) => result.diagnostics)];
  return {
    diagnostics: [...new Map(all.map((diagnostic) => [formatDiagnostic(diagnostic), diagnostic])).values()],
    files: [...files],
    skipped: skipped.filter((file) => !files.has(resolve(file))),
  };
}

const asEvent = ({ severity, file, line, column, message: msg }: Diagnostic): string =>
  asJson({ event: severity === "error" ? "config.invalid" : "config.warning", file, line, column, msg }, 0);

export async function validate(
  paths: string[],
  { strict, json }: { strict?: boolean; json?: boolean },
): Promise<number> {
  const { files, skipped, ...found } = await checkPaths(paths);
  const diagnostics = judged(found.diagnostics, strict);
  const errors = diagnostics.filter(({ severity }) => severity === "error").length;
  const code = errors ? EXIT.usage : EXIT.ok;
  if (json) {
    for (const diagnostic of diagnostics) console.log(asEvent(diagnostic));
    return code;
  }
  const style = styleFor(process.stderr);
  for (const file of skipped)
    console.error(style("dim", `${printable(file)}: skipped: not a workflow or a configuration`));
  printDiagnostics(diagnostics);
  const warnings = diagnostics.length - errors;
  const verdict = [
    errors ? counted(errors, "error") : "no errors",
    ...(warnings ? [counted(warnings, "warning")] : []),
  ];
  console.log(`Checked ${counted(files.length, "file")}: ${verdict.join(", ")}.`);
  return code;
}

/** `--validate-config`, for scripts that were written for agentd. */
export async function validateConfig({ config, strict }: { config?: string; strict?: boolean }): Promise<number> {
  const file = configFileOf(config);
  if (file === undefined) throw new UsageError("there is no stepwell.yaml here; name a file with --config");
  const diagnostics = judged((await loadOffline(readSource(file))).diagnostics, strict);
  for (const diagnostic of diagnostics) console.error(asEvent(diagnostic));
  if (hasErrors(diagnostics)) return EXIT.usage;
  console.error(asJson({ event: "config.valid", file }, 0));
  return EXIT.ok;
}
