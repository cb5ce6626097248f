import fc from "fast-check";
import { expect, test } from "vitest";
import { excerptOf } from "../../src/values/excerpt.ts";
import { around, flow, play, STUB } from "../support/virtual.ts";

const givenIn = ({ run }) =>
  run.history.flatMap(({ type, step, input }) => (type === "step" && input ? [[step.id, step.attempt, input]] : []));

test("the history has the fields that each attempt was given, with a secret as its name", async () => {
  const played = await play(
    around(`
      kind: http
      method: POST
      url: "${STUB}/pay?status=503&order={{ inputs.order }}"
      headers: {Authorization: "{{secret:KEY}} {{ env.attempt }}"}
      retry: {max: 1}`),
    { inputs: { order: "a b" } },
  );
  const url = `${STUB}/pay?status=503&order=a%20b`;
  expect(givenIn(played)).toEqual([
    ["it", 1, { url, headers: { Authorization: "{{secret:KEY}} 1" } }],
    ["it", 2, { url, headers: { Authorization: "{{secret:KEY}} 2" } }],
  ]);
  expect(JSON.stringify(played.run.state)).not.toContain("{{secret:KEY}}");
});

test("a field that misses its shape is there to be seen", async () => {
  const played = await play(around('{kind: sleep, duration: "{{ inputs.time }}"}'), { inputs: { time: "soonish" } });
  expect([played.status, givenIn(played)]).toEqual(["failed", [["it", 1, { duration: "soonish" }]]]);
});

test("each instance of a body step has its own, and a long list is cut", async () => {
  const played = await play(
    around('{kind: foreach, over: "{{ inputs }}", body: {steps: {say: {kind: template, text: "no. {{ item }}"}}}}'),
    { inputs: Array.from({ length: 300 }, (_, at) => at) },
  );
  const given = givenIn(played);
  expect(given[0][2].over.slice(-2)).toEqual([248, "… 51 more"]);
  expect(given).toContainEqual(["it[299].say", 1, { text: "no. 299" }]);
});

test("no step's input shows a sensitive artifact", async () => {
  const played = await play(
    flow(`
      make: {kind: artifact.create, depends_on: start, name: a, content: "{{ inputs }}", sensitive: true}
      read: {kind: artifact.get, depends_on: make, id: "{{ steps.make.output.id }}"}
      send: {kind: http, depends_on: read, method: POST, url: "${STUB}/pay", body: "{{ steps.read.output.content }}"}
      done: {kind: finish, depends_on: send}`),
    { inputs: "salaries" },
  );
  expect([played.status, givenIn(played).map(([id]) => id)]).toEqual(["completed", ["read"]]);
});

test("an excerpt is the whole of a small value, and stays small whatever the value", () => {
  const property = fc.property(fc.jsonValue({ maxDepth: 4 }), fc.nat(300), (value, copies) => {
    const json = JSON.stringify(value);
    if (json.length < 100) expect(JSON.stringify(excerptOf(value, 2000))).toBe(json);
    expect(JSON.stringify(excerptOf(Array(copies).fill(value), 500)).length).toBeLessThan(2000);
  });
  fc.assert(property, { seed: 5, numRuns: 200 });
});
