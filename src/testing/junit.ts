/** The JUnit XML that CI servers read. */

export interface CaseReport {
  name: string;
  ms: number;
  /** A `failure` is a test that failed, and an `error` a file that did not load. */
  fault?: { type: "failure" | "error"; text: string };
}

export type FileReport = { file: string; cases: CaseReport[] };

/** XML 1.0 has no way to write most control characters. */
const escaped = (text: string): string =>
  text
    .replace(/(?![\t\n])[\p{Cc}\p{Cs}\ufffe\uffff]/gu, "\ufffd")
    .replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

const secondsOf = (cases: CaseReport[]): string => (cases.reduce((sum, { ms }) => sum + ms, 0) / 1000).toFixed(3);

function tallyOf(cases: CaseReport[]): string {
  const count = (type: string): number => cases.filter(({ fault }) => fault?.type === type).length;
  return `tests="${cases.length}" failures="${count("failure")}" errors="${count("error")}" time="${secondsOf(cases)}"`;
}

function caseLines(file: string, report: CaseReport): string[] {
  const { name, fault } = report;
  const opening = `    <testcase name="${escaped(name)}" classname="${escaped(file)}" time="${secondsOf([report])}"`;
  if (!fault) return [`${opening}/>`];
  const message = escaped(fault.text.split("\n", 1)[0] ?? "");
  const element = `<${fault.type} message="${message}">${escaped(fault.text)}</${fault.type}>`;
  return [`${opening}>`, `      ${element}`, "    </testcase>"];
}

export const junitOf = (files: FileReport[]): string =>
  [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites name="stepwell" ${tallyOf(files.flatMap(({ cases }) => cases))}>`,
    ...files.flatMap(({ file, cases }) => [
      `  <testsuite name="${escaped(file)}" ${tallyOf(cases)}>`,
      ...cases.flatMap((report) => caseLines(file, report)),
      "  </testsuite>",
    ]),
    "</testsuites>",
    "",
  ].join("\n");
