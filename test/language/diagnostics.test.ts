import { describe, expect, test } from "vitest";
import { formatDiagnostic, Source } from "../../src/language/source.ts";
import { compileWorkflow } from "../../src/language/workflow.ts";

function diagnose(text: string): string[] {
  const source = new Source("flow.yaml", text);
  const problems = source.value === undefined ? [] : compileWorkflow(source.value).problems;
  return [...source.faults, ...source.diagnose(problems)].map(formatDiagnostic);
}

const places = (text: string): string[] => diagnose(text).map((line) => line.split(": ")[0] ?? "");
const withStep = (step: string): string =>
  `name: a\nsteps:\n  start: {kind: manual}\n  done: {kind: finish, depends_on: start}\n  it:\n${step}\n`;

const FAULTY = `name: orders
descripton: Ships orders
steps:
  start: {kind: manual}
  nap: {kind: sleep, depends_on: strat, duration: 1h30m}
  get:
    kind: http
    depends_on: [start, npa]
    uri: https://example.com
  each:
    kind: foreach
    depends_on: get
    over: "CEL: 1 +"
    body:
      steps:
        one: {kind: asign}
`;

describe("every error is reported in one pass, at its place", () => {
  const expected = [
    /^flow.yaml:2:1: error: unknown field "descripton".*did you mean "description"\?$/,
    /^flow.yaml:3:1: error: a `finish` step is required$/,
    /^flow.yaml:5:34: error: step "nap": depends_on names unknown step "strat"; did you mean "start"\?$/,
    /^flow.yaml:5:51: error: step "nap": duration: "1h30m" is not a duration/,
    /^flow.yaml:6:3: error: step "get": kind "http" requires field "url"$/,
    /^flow.yaml:8:25: error: step "get": depends_on names unknown step "npa"; did you mean "nap"\?$/,
    /^flow.yaml:9:5: error: step "get": unknown field "uri" for kind "http" \(allowed: url, .*did you mean "url"\?$/,
    /^flow.yaml:13:11: error: step "each": CEL syntax error/,
    /^flow.yaml:16:21: error: step "each.one": unknown kind "asign"; did you mean "assign"\?$/,
  ].map((pattern) => expect.stringMatching(pattern));

  test.each([
    ["as it is", FAULTY],
    ["with a BOM and CRLF", `\uFEFF${FAULTY.replaceAll("\n", "\r\n")}`],
  ])("in a file %s", (_, text) => expect(diagnose(text)).toEqual(expected));

  test("a BOM takes no column", () => {
    const text = withStep("    {kind: noop, depends_on: start}").replace("name: a", "name: 1a");
    expect(places(`\uFEFF${text}`)).toEqual(["flow.yaml:1:7"]);
  });

  test("in JSON", () => {
    const steps = { start: { kind: "manual" }, done: { kind: "finish", depends_on: ["stat"] } };
    expect(places(JSON.stringify({ name: "a", steps }, null, "\t"))).toEqual(["flow.yaml:10:5"]);
  });

  test("a fault that a merge key brings in is shown where it is written", () => {
    const text = withStep("    <<: *base").replace(
      "steps:",
      "layout: &base\n  kind: sleep\n  depends_on: start\n  duration: soon\nsteps:",
    );
    expect(places(text)).toEqual(["flow.yaml:5:13"]);
  });
});

describe("text that is not a workflow", () => {
  test.each([
    ["nothing", "", /1:1: .*must be a map/],
    ["a list", "- a", /1:1: .*must be a map/],
    ["two documents", "name: a\n---\nname: b", /2:1: .*one document/],
    ["UTF-16", "n\0a\0", /UTF-8/],
    ["a tab", "name: a\nsteps:\n\tstart: {}", /3:1: .*Tabs/],
    [
      "a repeated key",
      withStep("    kind: noop\n    depends_on: start\n    kind: noop"),
      /8:5: .*"kind" is written twice/,
    ],
    ["a bare placeholder", withStep("    kind: assign\n    value: {{ inputs.a }}"), /7:12: .*quotes/],
    ["a bare CEL:", withStep("    kind: assign\n    value: CEL: 1 + 1"), /7:12: .*quotes/],
    ["a bare cron pattern", withStep("    kind: schedule\n    cron: */5 * * * *"), /7:\d+: .*pattern in quotes/],
    ["a bare @daily", withStep("    kind: schedule\n    cron: @daily"), /7:\d+: .*pattern in quotes/],
    ["an alias with no anchor", withStep("    kind: *nope"), /6:11: .*nope/],
    ["an alias inside its anchor", "name: &a [*a]", /contains it/],
    ["more than 2 MiB", `# ${"x".repeat(2 ** 21)}`, /limit of 2 MiB/],
    ["deep nesting", `a: ${"[".repeat(200)}${"]".repeat(200)}`, /limit of 128/],
    ["very deep nesting", `a: ${"[".repeat(20_000)}${"]".repeat(20_000)}`, /limit of 128/],
  ])("such as %s is refused in plain words", (_, text, message) => expect(diagnose(text)[0]).toMatch(message));

  test("such as aliases that multiply is refused", () => {
    const levels = Array.from({ length: 12 }, (_, n) => `l${n + 1}: &l${n + 1} [${Array(9).fill(`*l${n}`)}]`);
    expect(diagnose(["l0: &l0 [x]", ...levels].join("\n"))).toEqual([expect.stringMatching(/alias/i)]);
  });
});

test("the forms that people really write load cleanly", () => {
  const text = `# yaml-language-server: $schema=workflow.json
---
name: orders
version: 3
steps:
  start: {kind: start, depends_on: []}
  first: &call
    kind: http
    depends_on: start
    url: https://example.com
    method: post
    expect: 201
    timeout: 5
    idempotent: true
    otel: {name: first}
  second:
    <<: *call
    depends_on: first
  pick: {kind: switch, depends_on: second, on: yes, cases: {200: done, true: done}}
  done: {kind: end}
`;
  expect(diagnose(text)).toEqual([]);
});

test("a document with bare CRs is read, and a pasted fence or no-break space is named", () => {
  const text = withStep("    kind: noop\n    depends_on: start");
  expect(new Source("flow.yaml", text.replaceAll("\n", "\r")).value).toEqual(new Source("flow.yaml", text).value);
  expect(diagnose(`\`\`\`yaml\n${text}\`\`\`\n`)[0]).toContain("Markdown fence");
  expect(diagnose(text.replace("name: ", "name:\u00a0"))[0]).toContain("no-break space");
});
