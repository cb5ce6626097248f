import { describe, expect, test } from "vitest";
import { BadInputsError } from "../../src/language/starts.ts";
import { compileWorkflow, recompile } from "../../src/language/workflow.ts";
import { duration, rate } from "../../src/values/duration.ts";
import { around, begin, errorsOf, flow, load, outputOf, play } from "../support/virtual.ts";

test.each([
  ["500ms", 500],
  ["30s", 30_000],
  ["10m", 600_000],
  ["2h", 7_200_000],
  ["1d", 86_400_000],
  ["1w", 604_800_000],
  ["45", 45_000],
  [45, 45_000],
  [{ ms: 7 }, 7],
])("the duration %j is %i ms", (written, ms) => expect(duration.parse(written)).toBe(ms));

test.each([
  ["20/1s", 20, 1000],
  ["10/1m", 10, 60_000],
  ["1/1d", 1, 86_400_000],
  ["5/2", 5, 2000],
  ["5/s", 5, 1000],
  ["5/sec", 5, 1000],
])("the rate %s is %i in %i ms", (written, burst, perMs) => expect(rate.parse(written)).toEqual({ burst, perMs }));

test.each(["0/1s", "5/", "5/0s", "5", "5/1y"])("%s is not a rate", (text) =>
  expect(rate.safeParse(text).success).toBe(false),
);

test("the hash covers the steps and not the layout", () => {
  const { hash } = load(around("kind: noop"));
  expect(load(around("kind: noop", "layout: {it: [1, 2]}")).hash).toBe(hash);
  expect(load(around("kind: checkpoint")).hash).not.toBe(hash);
});

test("a stored definition keeps the hash that it was stored under, however that was computed", () =>
  expect(recompile(around("kind: noop"), "earlier").hash).toBe("earlier"));

describe("the order of keys", () => {
  const hashOf = (step: string, top = "{}") => load(around(step, top)).hash;
  const inBody = (step: string) =>
    `{kind: parallel, branches: {a: {steps: {b: {kind: subgraph, body: {steps: {c: ${step}}}}}}}}`;

  test("makes no new version where the keys are the language's", () => {
    const one = "{kind: http, url: 'https://api.test', retry: {max: 1, backoff: 1s}}";
    const other = "{retry: {backoff: 1s, max: 1}, url: 'https://api.test', kind: http}";
    expect(hashOf(one, "{armed: true, timeout: 1s}")).toBe(hashOf(other, "{timeout: 1s, armed: true}"));
    expect(hashOf(inBody(one))).toBe(hashOf(inBody(other)));
  });

  test.each([
    ["a request's body", (map: string) => `{kind: http, method: POST, url: 'https://api.test', body: {steps: ${map}}}`],
    ["a body's steps", (map: string) => `{kind: subgraph, body: {steps: ${map}}}`],
  ])("makes a new version in %s", (_, step) =>
    expect(hashOf(step("{a: {kind: noop}, b: {kind: noop}}"))).not.toBe(
      hashOf(step("{b: {kind: noop}, a: {kind: noop}}")),
    ),
  );

  test("among a step's fields does not change what they are given", async () => {
    const [value, writes] = ["value: '${ $random() }'", "writes: 'v${ $random() }'"];
    expect(await outputOf(`{kind: assign, ${value}, ${writes}}`)).toBe(
      await outputOf(`{kind: assign, ${writes}, ${value}}`),
    );
  });
});

test("a backoff with no retries gets a warning", () =>
  expect(compileWorkflow(around("{kind: noop, retry: {backoff: 1s}}")).problems).toMatchObject([
    { severity: "warning", message: expect.stringContaining("without retry.max") },
  ]));

test("a shell's ${NAME:-default} is refused with the escape", () =>
  expect(errorsOf(around({ kind: "template", text: "${HOME:-/root}" }))).toEqual([
    expect.stringContaining("write $${"),
  ]));

describe("the configuration's vars", () => {
  const document = around("{kind: http, url: '{{ config.base }}/{{ inputs.id }}', retry: {max: '{{config.tries}}'}}");
  const vars = { base: "https://api.test", tries: 2 };

  test("are put in at load, typed, so a stored definition needs them no more", () => {
    const definition = load(document, { vars });
    expect(definition.document).toMatchObject({
      steps: { it: { url: "https://api.test/{{ inputs.id }}", retry: { max: 2 } } },
    });
    expect(load(definition.document).hash).toBe(definition.hash);
    expect(load(document, { vars: { ...vars, tries: 3 } }).hash).not.toBe(definition.hash);
  });

  test("must define what a document names", () => {
    expect(errorsOf(document, { vars: { base: vars.base, trys: 2 } })).toEqual([
      expect.stringContaining("config.tries"),
    ]);
  });

  test("are not asked for when a document is checked by itself", () => expect(errorsOf(document)).toEqual([]));
});

describe("a start", () => {
  const document = flow(
    `
    start: {kind: manual, inputs: {by: "{{ payload.requested_by }}", size: 1}}
    boot: {kind: once, inputs: {by: "{{ not rendered }}", size: 2}}
    done: {kind: finish, depends_on: [start, boot], output: ["{{ inputs }}", "{{ run.start }}", "\${ source }"]}`,
    "{inputs: {schema: {properties: {size: {type: integer}}}}, key: 'size-{{ inputs.size }}'}",
  );

  test("by hand takes the caller's inputs over its own, and skips the other starts", async () => {
    const { output, steps, run } = await play(document, { inputs: { size: 5 }, principal: "ada" });
    expect(output).toEqual([{ by: "ada", size: 5 }, "start", { requested_by: "ada" }]);
    expect([steps.boot?.status, run.state.key]).toEqual(["skipped", "size-5"]);
  });

  test("once does not render its inputs", async () => {
    const { output } = await play(document, { start: "boot" });
    expect(output).toEqual([{ by: "{{ not rendered }}", size: 2 }, "boot", { fired_at: expect.anything() }]);
  });

  test("makes no run from inputs that miss the schema", async () => {
    await expect(begin(document, { inputs: { size: "big" } })).rejects.toThrow(
      new BadInputsError("inputs.size must be integer"),
    );
  });
});
