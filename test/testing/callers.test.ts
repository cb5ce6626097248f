import { afterAll, expect, test } from "vitest";
import { KINDS } from "../../src/kinds/registry.ts";
import { cleanUp } from "../support/command.ts";
import { chained, faultsOf } from "./trying.ts";

afterAll(cleanUp);

const CALLERS = {
  http: 'url: "https://example.com/"',
  notify: "to: a@example.com, subject: s, text: t",
  capability: "connector: c, action: a",
  "mcp.tool": "server: s, tool: t",
  "mcp.resource": "server: s, op: list",
  "knowledge.search": "query: q",
  "knowledge.get": "id: a",
  "search.query": "query: q",
  "search.fetch": 'url: "https://example.com/"',
  tool: "name: s.t",
  "a2a.send": "to: p, parts: hi",
  "a2a.delegate": "peer: p, objective: o",
  think: "prompt: p",
  extract: "input: i, output_schema: {type: object}",
  summarize: "input: i",
  classify: "input: i, classes: [a, b]",
  route: "input: i, choices: [a, b]",
  judge: "input: i, rubric: r",
  decide: "state: s, questions: {q: {noul: n}}",
  agent: "instruction: i",
  subagent: "instruction: i",
};
const WAITS = [
  "kind: wait, on: resource, server: s, uri: u",
  "kind: wait, on: event, subscribe: {server: s, event: e}",
  "kind: a2a.wait, from: user:ada, conversation: c",
  "kind: message, to: root, text: hi, wait: reply",
];
const callers = Object.entries(CALLERS).map(([kind, fields]) => `kind: ${kind}, ${fields}`);

test("each kind that calls out is tried here", () => {
  const calling = KINDS.filter(({ group }) => group === "call" || group === "model").map(({ name }) => name);
  expect(calling.filter((name) => !(name in CALLERS))).toEqual(["emit"]);
});

test.each([...callers, ...WAITS])("a mock fails and then answers {%s}", async (step) => {
  const written = "{mock: {it: [{error: down}, {output: {json: 7}}]}, expect: {output: {json: 7}}}";
  expect(await faultsOf(chained(`it: {${step}, retry: {max: 1}}`), written)).toEqual([]);
});

test.each(callers)("with no mock, {%s} fails the test by its name", async (step) => {
  expect(await faultsOf(chained(`it: {${step}}`), "{}")).toEqual([expect.stringMatching(/"it".* no mock/)]);
});

test("a run that a message starts has a conversation to wait on", async () => {
  const workflow = chained("it: {kind: a2a.wait, from: user:ada}");
  workflow.steps.start = { kind: "a2a" };
  expect(await faultsOf(workflow, "{payload: {text: hi}, mock: {it: {output: 7}}, expect: {output: 7}}")).toEqual([]);
});
