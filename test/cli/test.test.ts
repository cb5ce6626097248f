import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { documentsIn, readSource, testsIn } from "../../src/config/files.ts";
import { isWorkflow } from "../../src/config/load.ts";
import { cleanUp, folderWith, stepwell } from "../support/command.ts";
import { chained } from "../testing/trying.ts";

afterAll(cleanUp);

test("every example has a test file, and together they pass and reach every step", async () => {
  const workflows = documentsIn("examples", "**/*.yaml").filter((file) => isWorkflow(readSource(file)));
  expect(testsIn("examples")).toEqual(
    expect.arrayContaining(workflows.map((file) => file.replace(/yaml$/, "test.yaml"))),
  );
  const { code, stdout, stderr } = await stepwell(["test", "--strict", "examples"]);
  expect({ code, stderr }, stdout).toEqual({ code: 0, stderr: "" });
  expect(stdout).not.toContain("No test reached");
});

const cwd = folderWith({
  "flow.yaml": chained(`it: {kind: assign, value: "<a>\\e"}\nrare: {kind: noop, when: "inputs.rare"}`),
  "flow.test.yaml": [
    "\uFEFFworkflow: flow.yaml",
    "tests:",
    "  - {name: good, inputs: {rare: false}, expect: {status: stalled}}",
    "  - name: bad & wrong",
    "    inputs: {rare: false}",
    "    expect:",
    "      status: stalled",
    "      steps: {it: {output: b}}",
  ].join("\r\n"),
  "broken/typo.test.yaml": "workflow: ../flow.yaml\ntests:\n  - name: a\n    mock: {absent: {}}\n",
});

test("a failed test is exit 1, with its place, a diff, the steps not reached and a JUnit report", async () => {
  const { code, stdout } = await stepwell(["test", "flow.test.yaml", "--junit", "out/report.xml"], { cwd });
  expect(stdout.replaceAll(/ \(\S+s\)/g, "")).toBe(`flow.test.yaml
  ✓ good
  ✗ bad & wrong
      flow.test.yaml:8:28: steps.it.output
        expected: "b"
        actual:   "<a>\\u001b"
      The run ended stalled: nothing is left to run, and no finish step was reached

No test reached these steps of sample: rare, done
Ran 2 tests: 1 passed, 1 failed.
`);
  expect(code).toBe(1);
  const report = readFileSync(join(cwd, "out/report.xml"), "utf8");
  expect(report).toContain('<testsuite name="flow.test.yaml" tests="2" failures="1" errors="0"');
  expect(report).toMatch(
    /<testcase name="bad &#38; wrong".*>\n *<failure message="flow.test.yaml:8:28: steps.it.output">/,
  );
  expect(report).not.toContain("<a>");
});

test("a bad file is exit 2 and names its step, while the other files' tests run", async () => {
  const { code, stdout, stderr } = await stepwell(["test", "--name", "good"], { cwd });
  expect(stderr).toBe('broken/typo.test.yaml:4:12: error: workflow "sample" has no step "absent"\n');
  expect(stdout).toContain("Ran 1 test: 1 passed. The files have 1 error.");
  expect(code).toBe(2);
});

test.each([
  [["test"], "there is no *.test.yaml in this folder", folderWith()],
  [["test", "flow.test.yaml", "--name", "absent"], 'no test has "absent" in its name', cwd],
  [["validate", "flow.test.yaml"], '"stepwell test" checks and runs it', cwd],
])("finding nothing to do is no success: %j", async (args, cause, cwd) => {
  expect(await stepwell(args, { cwd })).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
});
