/** Every YAML block of the docs loads with no error and no warning. A part of a document gets the rest from here. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { readSource } from "../../src/config/files.ts";
import { isWorkflow, loadConfiguration } from "../../src/config/load.ts";
import { readOpenApiDocuments } from "../../src/config/openapi/documents.ts";
import { Reader } from "../../src/config/reader.ts";
import { configSchema } from "../../src/config/schema.ts";
import { kindsByName } from "../../src/kinds/registry.ts";
import { Source } from "../../src/language/source.ts";
import { compileWorkflow, documentSchema } from "../../src/language/workflow.ts";
import { Projects } from "../../src/testing/project.ts";
import { loadSuite } from "../../src/testing/suite.ts";
import { tryOut } from "../../src/testing/trial.ts";
import { cleanUp, folderWith } from "../support/command.ts";
import { blocksOf, PAGES } from "./pages.ts";

afterAll(cleanUp);

const samples = PAGES.flatMap(blocksOf)
  .filter(({ language }) => /^ya?ml$/.test(language))
  .map((block) => ({ ...block, source: new Source(block.place, block.content) }));

type Written = { kind?: string; depends_on?: string | string[] };

const messagesOf = (findings) => findings.map(({ message }) => message);
const faultsOfWorkflow = (document) => messagesOf(compileWorkflow(document).problems);

/** Gives the steps a start, a finish and the neighbours that they name. */
function workflowAround(written) {
  const steps = { start: { kind: "manual" }, ...written };
  const isStart = (id: string) => kindsByName.get(steps[id].kind)?.group === "start";
  for (const { depends_on = [] } of Object.values<Written>(written))
    for (const id of [depends_on].flat()) steps[id] ??= { kind: "noop", depends_on: "start" };
  const document = { name: "sample", concurrency: { max_runs: 1 }, steps };
  for (const fault of faultsOfWorkflow(document)) {
    const [, target] = /names unknown step "(.+?)"/.exec(fault) ?? [];
    if (target) steps[target] = { kind: "noop" };
  }
  if (!Object.values<Written>(steps).some(({ kind }) => kind === "finish"))
    steps.sample_end = { kind: "finish", depends_on: Object.keys(steps).find(isStart) };
  return document;
}

/** What the samples name beside themselves. */
const files = () => ({
  "refund.yaml": samples.find(({ page, source }) => page === "README.md" && source.value.name === "refund").content,
  "workflows/hello.yaml": readFileSync("examples/workflows/hello.yaml", "utf8"),
  "billing.yaml": {
    openapi: "3.1.0",
    info: { title: "Billing", version: "1" },
    paths: { "/": { get: { operationId: "get" } } },
  },
});
const SETTINGS = {
  mcp: { servers: ["github", "web"].map((name) => ({ name, endpoint: "https://mcp.example.com/mcp" })) },
  intelligence: { endpoints: "mock:final" },
};

async function faultsOfConfiguration(written) {
  const folder = folderWith({ ...files(), "stepwell.json": { ...SETTINGS, ...written } });
  const source = readSource(join(folder, "stepwell.json"));
  return messagesOf(loadConfiguration(source, await readOpenApiDocuments(source, new Reader())).diagnostics);
}

/** The tests must also pass. */
async function faultsOfTests(content: string) {
  const projects = new Projects();
  const file = join(folderWith({ ...files(), "it.test.yaml": content }), "it.test.yaml");
  const { suite, diagnostics } = loadSuite(readSource(file), projects);
  const outcomes = await Promise.all((suite?.tests ?? []).map((one) => tryOut(suite, one)));
  return messagesOf([...projects.diagnostics, ...diagnostics, ...outcomes.flatMap(({ faults }) => faults)]);
}

function faultsOf(source: Source, content: string) {
  const { value, faults } = source;
  if (faults.length) return messagesOf(faults);
  const keys = Object.keys(value);
  const allIn = ({ shape }) => keys.every((key) => key in shape);
  if (keys.includes("tests")) return faultsOfTests(content);
  if (Object.values<Written>(value).every((step) => step?.kind)) return faultsOfWorkflow(workflowAround(value));
  if (allIn(configSchema)) return faultsOfConfiguration(value);
  if (isWorkflow(source) || allIn(documentSchema))
    return faultsOfWorkflow("steps" in value ? value : { ...workflowAround({}), ...value });
  if (keys.join() === "budget") return faultsOfConfiguration({ intelligence: { ...SETTINGS.intelligence, ...value } });
  if (keys.join() === "approve")
    return faultsOfWorkflow(workflowAround({ it: { kind: "agent", depends_on: "start", instruction: "?", ...value } }));
  return ["it is no workflow, steps, configuration or test file"];
}

// The tutorial's blocks are edits of one project, which tutorial.test.ts makes and runs.
test.each(samples.filter(({ page }) => page !== "docs/tutorial.md"))("$place loads", async ({ source, content }) => {
  expect(await faultsOf(source, content)).toEqual([]);
});

test.each([
  ["it: {kind: sleep, depends_on: start, duraton: 1s}", "duraton"],
  ["it: {kind: assign, depends_on: start, value: '{{ steps.strat.output }}'}", "unknown step"],
  ["retention: {runs: soon}", "not a duration"],
  ["priority: urgent", "priority must be"],
  ["{workflow: refund.yaml, tests: [{name: a, inputs: {order: A, amount: 1}}]}", "status"],
  ["other: 1", "it is no workflow"],
])("a wrong sample would be caught: %s", async (content, fault) => {
  expect((await faultsOf(new Source("sample", content), content)).join()).toContain(fault);
});
