import { afterAll, expect, test } from "vitest";
import { tryOut } from "../../src/testing/trial.ts";
import { cleanUp } from "../support/command.ts";
import { chained, faultsOf, loading } from "./trying.ts";

afterAll(cleanUp);

const GET = 'kind: http, url: "https://example.com/"';
const fanOut = chained(`each: {kind: foreach, over: [a, b], body: {steps: {get: {${GET}, retry: {max: 1}}}}}`);
const family = (mode = "sync") => ({
  parent: chained(`sub: {kind: workflow, name: child, mode: ${mode}}`),
  more: {
    "stepwell.yaml": { workflows: [{ file: "flow.yaml" }, chained(`get: {${GET}}`, { name: "child" })] },
  },
});

test.each([
  [
    "a list has an entry for each attempt, and the backoff passes on the clock",
    `get: {${GET}, retry: {max: 2, backoff: 1h}}`,
    `mock: {get: [{error: 503}, {output: {json: {id: 7}}}]}
expect: {output: {status: 200, ok: true, json: {id: 7}, body: '{"id":7}'}, steps: {get: {attempt: 2, times: 1}}}`,
  ],
  [
    "a mocked status is judged as a real one, with its Retry-After",
    `get: {${GET}, retry: {max: 1}}`,
    `mock: {get: {output: {status: 429, headers: {Retry-After: 3600}}}}
expect: {error: HTTP status 429, elapsed: 1h, steps: {get: {attempt: 2, output: {ok: false}}}}`,
  ],
  [
    "an expected status passes",
    `get: {${GET}, expect: 404}`,
    "{mock: {get: {output: {status: 404}}}, expect: {output: {ok: true}}}",
  ],
  [
    "a slow mock meets the step's timeout",
    `get: {${GET}}`,
    "{mock: {get: {takes: 1m}}, expect: {status: failed, elapsed: 30s, steps: {get: timeout}}}",
  ],
  [
    "a slow mock meets an agent's limits.deadline",
    "work: {kind: agent, instruction: go, limits: {deadline: 1m}}",
    "{mock: {work: {takes: 5m}}, expect: {status: failed, elapsed: 1m, steps: {work: timeout}}}",
  ],
  [
    "a mocked step still renders its fields",
    'get: {kind: http, url: "https://example.com/{{ inputs.id }}"}',
    "{mock: {get: {}}, expect: {error: missing path inputs.id}}",
  ],
  [
    "a mocked output is held to output_schema",
    "ask: {kind: think, prompt: hi, output_schema: {type: object, required: [a]}}",
    "{mock: {ask: {output: {b: 1}}}, expect: {error: output_schema}}",
  ],
  [
    "a model, an MCP tool and a tool step are mocked alike, with no configuration",
    `kind: {kind: classify, input: hi, classes: [a, b]}
look: {kind: mcp.tool, server: crm, tool: find, args: {class: "{{ steps.kind.output.class }}"}}
use: {kind: tool, name: crm.save}`,
    `mock: {kind: {output: {class: b}}, look: {output: [1]}, use: {output: saved}}
expect: {output: saved, steps: {look: {output: [1], fields: {args: {class: b}}}}}`,
  ],
  [
    "a decision guard is mocked as its own step",
    "note: {kind: noop, when: {noul: it is urgent}}",
    "{mock: {note.when: {output: {holds: {noul: 0.1}}}}, expect: {status: stalled, steps: {note: pruned}}}",
  ],
  [
    "the passes of an iterate go on in the list",
    `poll: {kind: iterate, until: last.json.ready, body: {steps: {get: {${GET}}}}}`,
    `mock: {get: [{output: {json: {ready: false}}}, {output: {json: {ready: false}}}, {output: {json: {ready: true}}}]}
expect: {steps: {get: {times: 3}}}`,
  ],
  [
    "a secret is named in the fields, and never read",
    `get: {${GET}, headers: {Authorization: "Bearer {{secret:NOT_SET}}"}}`,
    `{mock: {get: {}}, expect: {steps: {get: {fields: {headers: {Authorization: "Bearer {{secret:NOT_SET}}"}}}}}}`,
  ],
  [
    "a mocked child may take longer than any call",
    "sub: {kind: workflow, name: child}",
    "{mock: {sub: {takes: 30d, output: {output: 5}}}, expect: {output: {status: completed, output: 5}, elapsed: 30d}}",
  ],
  [
    "a mocked child that does not complete fails its step",
    "sub: {kind: workflow, name: child}",
    "{mock: {sub: {output: {status: refused, error: no}}}, expect: {error: 'ended refused: no'}}",
  ],
])("%s", async (_, steps, written) => {
  expect(await faultsOf(chained(steps), written)).toEqual([]);
});

test("each element starts the list anew, and a mock for one element goes over that for all", async () => {
  const written = `mock: {each.get: [{error: busy}, {output: {body: all}}], "each[1].get": {output: {body: one}}}
expect: {output: [{body: all}, {body: one}], steps: {"each[0].get": {attempt: 2}, "each[1].get": {attempt: 1}}}`;
  expect(await faultsOf(fanOut, written)).toEqual([]);
});

test("a test's mock for an element that is not there fails it, and a file's does not", async () => {
  const mock = { get: {}, "each[2].get": { error: "down" } };
  expect(await faultsOf(fanOut, JSON.stringify({ mock }))).toEqual([
    'step "each[2].get" has a mock, and no run came to it',
  ]);
  const shared = { "a.test.yaml": { workflow: "flow.yaml", mock, tests: [{ name: "it" }] } };
  expect(await faultsOf(fanOut, "{}", shared)).toEqual([]);
});

test("a step with no mock fails the test, whatever the workflow does about errors", async () => {
  expect(await faultsOf(chained(`get: {${GET}, on_error: continue}`), "{}")).toEqual([
    expect.stringContaining('step "get" (http) calls out and has no mock'),
  ]);
  expect(await faultsOf(fanOut, '{mock: {"each[0].get": {}}}')).toEqual([expect.stringContaining('"each[1].get"')]);
  expect(await faultsOf(family().parent, "expect: {status: failed}")).toEqual([
    expect.stringContaining('step "sub" (workflow) calls out'),
  ]);
});

test("the configuration's child really runs, with mocks for its own steps", async () => {
  const { parent, more } = family();
  const written = `mock: {child/get: {output: {body: deep}}}
expect: {output: {output: {body: deep}}, steps: {child/get: done}}`;
  expect(await faultsOf(parent, written, more)).toEqual([]);
  expect(await faultsOf(parent, "{}", more)).toEqual([expect.stringContaining('step "child/get" (http) calls out')]);
});

test("a mock in one test leaves the shared definition as it was", async () => {
  const tests = [
    { name: "mocked", mock: { read: { output: { found: true } } }, expect: { output: { found: true } } },
    { name: "real", expect: { output: { found: false } } },
  ];
  const { suite } = loading({
    "flow.yaml": chained("read: {kind: memory.get, key: a}"),
    "a.test.yaml": { workflow: "flow.yaml", tests },
  });
  for (const one of suite.tests) expect((await tryOut(suite, one)).faults).toEqual([]);
});
