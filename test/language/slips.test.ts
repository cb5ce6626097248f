/** Definitions that load, or nearly, and would not do what their author meant. */
import { expect, test } from "vitest";
import { parse } from "yaml";
import { compileWorkflow } from "../../src/language/workflow.ts";
import { around, errorsOf } from "../support/virtual.ts";

const messagesOf = (document) =>
  compileWorkflow(document).problems.map(({ severity, message }) => `${severity}: ${message}`);
const startedBy = (start, top = "{}") => ({
  name: "sample",
  ...parse(top),
  steps: { start: parse(start), done: { kind: "finish", depends_on: "start" } },
});
const NEEDS_ORDER = "inputs: {schema: {type: object, required: [order]}}";

test.each([
  ["{kind: schedule, every: 1h}", NEEDS_ORDER, /^warning.*can make no run: inputs.schema requires order/],
  ["{kind: once, inputs: {order: '{{ env.ts }}'}}", NEEDS_ORDER, /^warning.*stays literal text/],
  ["{kind: webhook, path: /a, idempotency: body.id}", "{}", /^warning.*did you mean "\{\{ body.id \}\}"/],
  ["{kind: schedule, at: 9am}", "{}", /^warning.*for a time, write cron/],
])("the start %s is told what is wrong with it", (start, top, message) => {
  expect(messagesOf(startedBy(start, top))).toContainEqual(expect.stringMatching(message));
});

test.each([
  "{kind: manual}",
  "{kind: schedule, at: 9m, inputs: {order: 1}}",
  "{kind: schedule, cron: '@daily', tz: CET, inputs: {order: 1}}",
  "{kind: webhook, path: /a, idempotency: X-Request-Id, inputs: '{{ payload.body }}'}",
  "{kind: webhook, path: /a, into: {stream: orders, subject: paid}}",
])("the start %s gets no warning", (start) => expect(messagesOf(startedBy(start, NEEDS_ORDER))).toEqual([]));

test.each([
  ["{kind: wait, on: signal, signal: go, on_timeout: done}", "on_timeout is never taken without a timeout"],
  ["{kind: notify, channel: slack, to: a@example.com, subject: Hi}", "the only channel is email"],
])("the step %s gets a warning", (step, message) => {
  expect(messagesOf(around(step))).toEqual([expect.stringMatching(`^warning.*${message}`)]);
});

test("on_timeout needs no timeout on a kind that has one by default", () => {
  const document = around("{kind: human, question: Go?, on_timeout: done}", "concurrency: {max_runs: unlimited}");
  expect(messagesOf(document)).toEqual([]);
});

test("a value in place of a map is told the map's fields", () => {
  expect(errorsOf(around("{kind: noop}", "concurrency: 1"))).toEqual([
    expect.stringMatching(/concurrency must be a map.*its fields: .*max_runs/),
  ]);
});
