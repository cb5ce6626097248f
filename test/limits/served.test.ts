/** What is too large or too costly is refused by name, on a server with a small heap, while other runs go on. */
import { afterAll, expect, test } from "vitest";
import { range } from "../support/expressions.ts";
import { chain, serve } from "../support/stepwell.ts";

const api = await serve(
  { workflows: [{ name: "plain", ...chain({}, "ok") }], vars: { large: "x".repeat(100_000) } },
  { env: { NODE_OPTIONS: "--max-old-space-size=512" } },
);
afterAll(() => api.dispose());

const lines = (count: number, line: (n: number) => string): string => range(count).map(line).join("\n");
const named = (count: number, value: (n: number) => unknown) =>
  Object.fromEntries(range(count).map((n) => [`k${n}`, value(n)]));
const assigning = (value: unknown) => chain({ it: { kind: "assign", value } });
const checking = (schema: object) => chain({}, null, { inputs: { schema } });

/** Gives what `work` gives, once a plain run that began beside it has completed. */
async function besideAPlainRun<Value>(work: Promise<Value>): Promise<Value> {
  const [value, { status }] = await Promise.all([work, api.run("plain")]);
  expect(status).toBe("completed");
  return value;
}

test.each<[string, string | object, string]>([
  ["nesting", "[".repeat(2_000_000), "limit of 128"],
  ["tokens", `[${"1,".repeat(1_000_000)}]`, "limit of 750000 tokens"],
  [
    "aliases that double",
    `a0: &a0 [x]\n${lines(40, (n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`)}`,
    "750000 values",
  ],
  [
    "merges that double",
    `a0: &a0 {}\n${lines(40, (n) => `a${n + 1}: &a${n + 1} {<<: [*a${n}, *a${n}]}`)}`,
    "750000 values",
  ],
  ["placeholders", assigning("{{a}}".repeat(400_000)), "limit of 3000000 operations"],
  ["uses of a large variable", assigning("{{ config.large }}".repeat(5000)), "limit of 3000000 operations"],
  ["one expression", assigning(`CEL: [${"1,".repeat(500_000)}1]`), "limit of 100000 characters"],
  ["brackets in an expression", assigning(`\${ ${"(".repeat(40_000)}1${")".repeat(40_000)} }`), "nested too deeply"],
  ["subschemas", checking({ properties: named(50_000, () => true) }), "limit of 5000 subschemas"],
  ["a pattern's repeats", checking({ pattern: "a{1000}".repeat(1000) }), "limit of 250000 operations"],
  [
    "references in a ring",
    checking({ $defs: named(2, (n) => ({ $ref: `#/$defs/k${1 - n}` })), $ref: "#/$defs/k0" }),
    "refers to itself",
  ],
])("a document is refused for its %s", async (_, document, cause) => {
  const headers = { "content-type": "application/yaml" };
  const { status, text } = await besideAPlainRun(api.call("PUT", "/v1/workflows/refused", document, { headers }));
  expect([status, text.slice(0, 3000)]).toEqual([422, expect.stringContaining(cause)]);
});

test("thousands of aliases of a faulty step give a thousand diagnostics, and the count of the rest", async () => {
  const steps = lines(3000, (n) => `        s${n}: *step`);
  const text = `name: a\nlayout: &step {kind: noop, oops: 1}\nsteps:\n  it:\n    kind: subgraph\n    body:\n      steps:\n${steps}`;
  const { errors } = await api.ok("POST", "/v1/validate", text, { headers: { "content-type": "application/yaml" } });
  expect(errors).toHaveLength(1001);
  expect(JSON.stringify(errors)).toMatch(/20\d\d more problems are not shown/);
});

const TEXT = "a".repeat(1_000_000);
const MANY = range(100_000);
const NOOP = { steps: { x: { kind: "noop" } } };
const LIMIT = "limit of 1000000 operations";
const parsing = (format: string) => chain({ it: { kind: "parse", format, text: "{{ inputs.s }}" } });

test.each<[string, object, object, string]>([
  [
    "a new pattern for each element",
    assigning("CEL: inputs.l.all(n, !''.matches('b{900}' + string(n)))"),
    { l: MANY },
    LIMIT,
  ],
  ["a long text as a pattern", assigning("CEL: ''.matches(inputs.s)"), { s: TEXT }, "limit of 32768 characters"],
  [
    "matches that each read to the end",
    assigning("${ $replace(input.s, /a.*b|a/, '') }"),
    { s: TEXT.slice(-50_000) },
    LIMIT,
  ],
  ["a long needle", assigning("CEL: inputs.s.lastIndexOf(inputs.s.substring(500000) + 'b')"), { s: TEXT }, LIMIT],
  ["a large map, measured in a loop", assigning("CEL: inputs.all(k, size(inputs) > 0)"), named(50_000, () => 1), LIMIT],
  ["appending in a fold", assigning("${ $reduce([1..200000], $append) }"), {}, LIMIT],
  ["a long separator", assigning("${ $join([1..2000].('x'), input.s) }"), { s: TEXT }, LIMIT],
  [
    "the elements of a fan-out",
    chain({ it: { kind: "foreach", over: "{{ inputs.l }}", body: NOOP } }),
    { l: [...MANY, 0] },
    "limit of 100000",
  ],
  ["child runs without end", chain({ it: { kind: "workflow", name: "costly" } }), {}, "limit of 16"],
  ["lines of CSV", parsing("csv"), { s: "1\n".repeat(600_000) }, "limit of 500000 lines"],
  ["cells of CSV", parsing("csv"), { s: ",".repeat(4_000_000) }, "limit of 3000000 cells"],
  ["columns of CSV", parsing("csv"), { s: "a,".repeat(20_000) }, "limit of 16384 columns"],
])("a step fails for %s", async (_, workflow, inputs, cause) => {
  await api.define("costly", workflow);
  const { status, error } = await besideAPlainRun(api.run("costly", inputs));
  expect([status, error]).toEqual(["failed", expect.stringContaining(cause)]);
});

test.each<[string, object, unknown, string]>([
  ["choices for each element", { items: { enum: range(50_000) } }, MANY.map(() => 49_999), "limit of 5000000"],
  [
    "uniqueItems, asked again and again",
    { allOf: range(500).map(() => ({ uniqueItems: true })) },
    MANY,
    "limit of 5000000",
  ],
  ["a backtracking pattern", { pattern: "^(a+)+$" }, `${TEXT}!`, "must match pattern"],
  ["a long text that is nearly a URL", { format: "url" }, `http://${"a:".repeat(100_000)} `, "must match format"],
])("inputs are refused under a schema with %s", async (_, schema, value, cause) => {
  await api.define("checked", checking({ properties: { value: schema } }));
  const { status, text } = await besideAPlainRun(api.call("POST", "/v1/workflows/checked/runs", { inputs: { value } }));
  expect([status, text]).toEqual([422, expect.stringContaining(cause)]);
});

test.each([
  ["CEL", "inputs.l.all(n, n >= 0)"],
  ["JSONata", "${ $sum(input.l.($ + 1)) }"],
])("runs begin and end while one step computes in %s", async (_, expr) => {
  await api.define("slow", chain({ it: { kind: "map", over: range(expr.startsWith("$") ? 12 : 60), expr } }));
  const slow = api.run("slow", { l: range(20_000) });
  let isOver = false;
  void slow.finally(() => {
    isOver = true;
  });
  // Were the step to hold the thread, only the runs that came before it could end before it.
  let ended = 0;
  for (; !isOver; ended++) await api.run("plain");
  expect((await slow).status).toBe("completed");
  expect(ended).toBeGreaterThan(4);
});
