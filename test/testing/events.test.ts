import { afterAll, expect, test } from "vitest";
import { cleanUp } from "../support/command.ts";
import { chained, faultsOf } from "./trying.ts";

afterAll(cleanUp);

const GATE = "gate: {kind: approval, question: ok?, timeout: 3d}";
const configured = (config) => ({ "stepwell.yaml": { workflows: [{ file: "flow.yaml" }], ...config } });

test.each([
  [
    "`after` counts from the event before",
    `${GATE}\nask: {kind: human, question: n?, schema: {type: number}}`,
    "{events: [{after: 2d, approve: gate}, {after: 12h, answer: ask, value: 4}], expect: {output: 4, elapsed: 60h}}",
  ],
  [
    "an event waits for its gate to open",
    `nap: {kind: sleep, duration: 30d}\n${GATE}`,
    "{events: [{deny: gate, comment: no}], expect: {status: refused, error: 'denied by tester: no', elapsed: 30d}}",
  ],
  [
    "each vote with no name is someone new",
    "gate: {kind: approval, question: ok?, required: 2}",
    "{events: [{approve: gate}, {approve: gate}], expect: {output: {votes: [{by: tester}, {by: tester2}]}}}",
  ],
  [
    "the gates of a fan-out are answered by instance, or the oldest first",
    "each: {kind: foreach, over: [a, b, c], body: {steps: {ask: {kind: human, question: q}}}}",
    `events: [{answer: "each[2].ask", value: z}, {answer: ask, value: x}, {answer: ask, value: y}]
expect: {output: [x, y, z]}`,
  ],
  [
    "a signal and a callback that come early are held",
    `${GATE}\nhook: {kind: webhook.wait}\ngo: {kind: wait, on: signal, signal: go}`,
    `events: [{signal: go, payload: 1}, {callback: hook, body: {a: 2}, headers: {X-Id: 3}}, {approve: gate}]
expect: {output: {payload: 1}, steps: {hook: {output: {body: {a: 2}, headers: {x-id: "3"}}}}}`,
  ],
  ["a pause is resumed", "hold: {kind: pause}", "{events: [{after: 1h, resume: hold}], expect: {elapsed: 1h}}"],
  ["a run is cancelled", GATE, "{events: [{after: 1d, cancel: late}], expect: {status: cancelled, error: late}}"],
  [
    "a gate that reminds for ever leaves the run suspended",
    "gate: {kind: approval, question: ok?, notify: {to: a@example.com, remind_every: 1h}}",
    "expect: {status: suspended, steps: {gate: suspended, done: pending}}",
  ],
  [
    "the clock starts at `now`",
    'at: {kind: schedule.wait, cron: "0 9 * * 1"}',
    "{now: '2031-03-02T09:00:00Z', expect: {elapsed: 1d}}",
  ],
])("%s", async (_, steps, written) => {
  expect(await faultsOf(chained(steps), written)).toEqual([]);
});

const ORDERED = chained(`nap: {kind: sleep, duration: 1d}
paid: {kind: wait, on: event, stream: orders, subject: order.*, match: event.data > 1, timeout: 1d}`);
const ORDERS = configured({ streams: { orders: {} } });
const paying = (data, subject = "order.paid") => `{emit: orders, subject: ${subject}, data: ${data}}`;

test("a stream's event waits for its wait to begin, whose match may pass over it", async () => {
  const written = `{events: [${paying(1)}, ${paying(7)}], expect: {output: {data: 7}, elapsed: 1d}}`;
  expect(await faultsOf(ORDERED, written, ORDERS)).toEqual([]);
});

test("a stream's event or a signal that no step waits for fails the test, and names the steps that wait", async () => {
  expect(await faultsOf(ORDERED, `{events: [${paying(7, "odrer.paid")}], expect: {status: failed}}`, ORDERS)).toEqual([
    'no step waits for the event "odrer.paid" on the stream orders (steps with on: event: "paid")',
  ]);
  const signalled = chained("ready: {kind: wait, on: signal, signal: go}");
  expect(await faultsOf(signalled, "events: [{signal: og}, {signal: go}]")).toEqual([
    'no step waited for the signal "og" (steps with on: signal: "ready")',
  ]);
});

test("a child's gate and signal are reached through its workflow's name", async () => {
  const child = chained(`${GATE}\ngo: {kind: wait, on: signal, signal: go}`, { name: "child" });
  const more = { "stepwell.yaml": { workflows: [{ file: "flow.yaml" }, child] } };
  const written = `events: [{approve: child/gate}, {signal: go, workflow: child, payload: 3}]
expect: {output: {output: {payload: 3}}}`;
  expect(await faultsOf(chained("sub: {kind: workflow, name: child}"), written, more)).toEqual([]);
});

test.each([
  [GATE, "[{after: 4d, approve: gate}]", 'step "gate" does not wait for this event: its status is timeout'],
  [GATE, "[{approve: gate}, {approve: gate}]", 'step "gate" does not wait for this event: its status is done'],
  [GATE, "[{signal: og}, {approve: gate}]", 'no step waited for the signal "og"'],
  [GATE, "[{approve: gate}, {cancel: true}]", "the run has ended"],
  ["hook: {kind: webhook.wait}", "[{after: 2d, callback: hook}]", 'step "hook" does not wait'],
  ["hook: {kind: webhook.wait, schema: {required: [id]}}", "[{callback: hook}]", 'step "hook" refuses the call'],
  ["ask: {kind: human, question: q}", "[{answer: ask, value: 4}]", 'step "ask" refuses the answer'],
  [
    "gate: {kind: approval, question: q, required: 2}",
    "[{approve: gate, by: ada}, {approve: gate, by: ada}]",
    'ada has already approved step "gate"',
  ],
])("an event that no wait takes fails the test: %s %s", async (steps, events, cause) => {
  expect(await faultsOf(chained(steps), `events: ${events}`)).toEqual([expect.stringContaining(cause)]);
});

test("a principal who may not answer a gate cannot in a test either", async () => {
  const workflow = chained("gate: {kind: approval, question: q, to: {labels: {team: a}}, allow_initiator: false}");
  const principal = (id, team) => ({ id, role: "user", token: `{{secret:${id}}}`, labels: { team } });
  const more = configured({ principals: [principal("ada", "a"), principal("bob", "b"), principal("cy", "a")] });
  const answeredBy = (by) => faultsOf(workflow, `{principal: cy, events: [{approve: gate, by: ${by}}]}`, more);
  expect(await answeredBy("ada")).toEqual([]);
  expect(await answeredBy("bob")).toEqual([expect.stringContaining("addressed to someone else")]);
  expect(await answeredBy("cy")).toEqual([expect.stringContaining("allow_initiator")]);
});
