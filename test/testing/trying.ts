/** Runs a test file in this process. */
import { join } from "node:path";
import { parse } from "yaml";
import { readSource } from "../../src/config/files.ts";
import { Projects } from "../../src/testing/project.ts";
import { loadSuite } from "../../src/testing/suite.ts";
import { tryOut } from "../../src/testing/trial.ts";
import { folderWith } from "../support/command.ts";
import { flow } from "../support/virtual.ts";

/** These steps in a row, each after the one before, and a `finish` with the last one's output. */
export function chained(written: string, top = {}) {
  const steps = Object.entries(parse(written));
  const last = steps.at(-1)[0];
  const linked = steps.map(([id, step], at) => [id, { depends_on: steps[at - 1]?.[0] ?? "start", ...step }]);
  const done = { kind: "finish", depends_on: last, output: `{{ steps.${last}.output }}` };
  return flow({ ...Object.fromEntries(linked), done }, top);
}

export function loading(files) {
  const projects = new Projects();
  const { suite, diagnostics } = loadSuite(readSource(join(folderWith(files), "a.test.yaml")), projects);
  const errors = [...projects.diagnostics, ...diagnostics].filter(({ severity }) => severity === "error");
  return { suite, errors: errors.map(({ message }) => message) };
}

export const filesOf = (workflow, test: string, more = {}) => ({
  "flow.yaml": workflow,
  "a.test.yaml": { workflow: "flow.yaml", tests: [{ name: "it", ...parse(test) }] },
  ...more,
});

/** Why the one test fails, with each fault on one line. */
export async function faultsOf(workflow, test: string, more = {}): Promise<string[]> {
  const { suite, errors } = loading(filesOf(workflow, test, more));
  if (!suite) throw new Error(errors.join("\n"));
  const { faults } = await tryOut(suite, suite.tests[0]);
  return faults.map(({ message }) => message.replaceAll(/\s+/g, " "));
}
