/** Runs workflow tests. Nothing here may load Restate, the gateway or an HTTP client. */
import { existsSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { readSource, testsIn } from "../config/files.ts";
import { everyStepOf } from "../language/definition.ts";
import { type Diagnostic, formatDiagnostic, hasErrors } from "../language/source.ts";
import { type CaseReport, type FileReport, junitOf } from "../testing/junit.ts";
import { Projects } from "../testing/project.ts";
import { loadSuite, type Suite } from "../testing/suite.ts";
import { type Outcome, tryOut } from "../testing/trial.ts";
import { messageOf } from "../values/text.ts";
import { EXIT, UsageError } from "./exit.ts";
import { judged, printDiagnostics } from "./terminal/diagnostics.ts";
import { counted, formatSpan, printable, styleFor } from "./terminal/text.ts";

type Options = { name?: string; junit?: string; strict?: boolean };

const MAX_FAULTS_SHOWN = 20;
const style = styleFor(process.stdout);

function filesIn(paths: string[]): string[] {
  const files = paths.flatMap((path) => {
    if (!existsSync(path) || !statSync(path).isDirectory()) return path;
    const found = testsIn(path);
    if (!found.length) throw new UsageError(`there is no *.test.yaml in ${path === "." ? "this folder" : path}`);
    return found;
  });
  return [...new Map(files.map((file) => [resolve(file), file])).values()];
}

/** What went wrong, each part with its place in the test file. */
function explain({ source }: Suite, index: number, { faults, standing }: Outcome): string[] {
  const problems = faults.slice(0, MAX_FAULTS_SHOWN).map((fault) => ({ ...fault, severity: "error" as const }));
  const placed = source.diagnose(problems, ["tests", index]);
  return [
    ...placed.flatMap(({ file, line, column, message }) => `${file}:${line}:${column}: ${message}`.split("\n")),
    ...(faults.length > MAX_FAULTS_SHOWN ? [`… and ${faults.length - MAX_FAULTS_SHOWN} more`] : []),
    ...(standing ? [standing] : []),
  ].map(printable);
}

const coloured = (line: string): string =>
  line.startsWith("  expected: ") ? style("green", line) : line.startsWith("  actual: ") ? style("red", line) : line;

async function runSuite(suite: Suite, only: string, reached: Set<string>): Promise<FileReport> {
  const cases: CaseReport[] = [];
  for (const [index, test] of suite.tests.entries()) {
    if (!test.name.includes(only)) continue;
    if (!cases.length) console.log(style("bold", printable(suite.source.file)));
    const startedAt = performance.now();
    const outcome = await tryOut(suite, test);
    const ms = performance.now() - startedAt;
    for (const step of outcome.reached) reached.add(step);
    const lines = outcome.faults.length ? explain(suite, index, outcome) : [];
    const clock = outcome.virtualMs ? `, ${formatSpan(outcome.virtualMs)} on the clock` : "";
    const mark = lines.length ? style("red", "✗") : style("green", "✓");
    console.log(`  ${mark} ${printable(test.name)} ${style("dim", `(${formatSpan(ms)}${clock})`)}`);
    for (const line of lines) console.log(`      ${coloured(line)}`);
    cases.push({ name: test.name, ms, fault: lines.length ? { type: "failure", text: lines.join("\n") } : undefined });
  }
  return { file: suite.source.file, cases };
}

function printUnreached(suites: Suite[], reached: Set<string>): void {
  const definitions = new Map(suites.map(({ tested: { definition } }) => [definition.hash, definition]));
  for (const { name, hash, graph } of definitions.values()) {
    const sites = everyStepOf(graph).flatMap(({ site }) => (reached.has(`${hash} ${site}`) ? [] : site));
    if (sites.length) console.log(style("yellow", `No test reached these steps of ${name}: ${sites.join(", ")}`));
  }
}

function writeReport(file: string, reports: FileReport[]): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, junitOf(reports));
  } catch (error) {
    throw new UsageError(`cannot write ${file}: ${messageOf(error)}`);
  }
}

const reportsOf = (errors: Diagnostic[]): FileReport[] =>
  errors.map((error) => ({
    file: error.file,
    cases: [{ name: "it loads", ms: 0, fault: { type: "error", text: formatDiagnostic(error) } }],
  }));

export async function test(paths: string[], { name = "", junit, strict }: Options): Promise<number> {
  const projects = new Projects();
  const loaded = filesIn(paths.length ? paths : ["."]).map((file) => loadSuite(readSource(file), projects));
  const diagnostics = judged([...projects.diagnostics, ...loaded.flatMap(({ diagnostics }) => diagnostics)], strict);
  printDiagnostics(diagnostics);
  const errors = diagnostics.filter(({ severity }) => severity === "error");
  const suites = loaded.flatMap(({ suite }) => suite ?? []);
  if (!errors.length && !suites.some(({ tests }) => tests.some((test) => test.name.includes(name))))
    throw new UsageError(`no test has "${name}" in its name`);

  const reached = new Set<string>();
  const reports: FileReport[] = [];
  for (const suite of suites) reports.push(await runSuite(suite, name, reached));
  if (junit !== undefined) writeReport(junit, [...reportsOf(errors), ...reports.filter(({ cases }) => cases.length)]);

  const cases = reports.flatMap((report) => report.cases);
  const failed = cases.filter(({ fault }) => fault).length;
  if (cases.length) console.log();
  if (!name) printUnreached(suites, reached);
  const tally = [`${cases.length - failed} passed`, ...(failed ? [`${failed} failed`] : [])].join(", ");
  const verdict = cases.length ? `Ran ${counted(cases.length, "test")}: ${tally}.` : "Ran no tests.";
  console.log(errors.length ? `${verdict} The files have ${counted(errors.length, "error")}.` : verdict);
  return hasErrors(diagnostics) ? EXIT.usage : failed ? EXIT.failed : EXIT.ok;
}
