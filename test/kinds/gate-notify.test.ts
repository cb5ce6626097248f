import { expect, test } from "vitest";
import { compileWorkflow } from "../../src/language/workflow.ts";
import { approve, around, begin, decide, EPOCH, errorsOf, flow, mailsOf, play, recordOf } from "../support/virtual.ts";

const DAY = 86_400_000;
const gate = (notify, more = {}) =>
  around({ kind: "approval", question: "Pay 900?", notify: { to: "ada@x.io", ...notify }, ...more });
const mailHistory = ({ history }) =>
  history.filter(({ type }) => type.startsWith("gate.mail")).map((entry) => ({ ...entry, at: entry.at - EPOCH }));
const failing = (final) => () => ({ result: { type: "error", error: "refused", final } });

test("an open gate's link is mailed once, and the run is suspended", async () => {
  const { run, steps, status } = await play(gate({}));
  expect(steps.it.url).toMatch(/^http:\/\/stepwell\.test\//);
  expect(mailsOf(run)).toMatchObject([
    { to: [{ address: "ada@x.io" }], subject: "Approval needed: Pay 900?", text: `Pay 900?\n\n${steps.it.url}` },
  ]);
  expect([status, mailHistory(run)]).toMatchObject([
    "suspended",
    [{ type: "gate.mailed", step: "it", accepted: ["ada@x.io"] }],
  ]);
});

test("a human gate's mail says how long it is open", async () => {
  const [{ subject, text }] = mailsOf((await play(gate({}, { kind: "human" }))).run);
  expect([subject, text]).toEqual([
    "Answer needed: Pay 900?",
    expect.stringContaining("Open until Sat, 16 Jan 2027 12:00:00 GMT"),
  ]);
});

test("a human gate takes its own subject and text, and reminds until its timeout", async () => {
  const { run } = await play(gate({ subject: "Why?", text: "Tell us", remind_every: "10h" }, { kind: "human" }));
  const mail = { subject: expect.stringContaining("Why?"), text: expect.stringMatching(/^Tell us\n\nhttp/) };
  expect(mailsOf(run)).toMatchObject([mail, mail, mail]);
});

test.each([
  ["Order {{ inputs.id }}", "Order 7\n\nURL"],
  ["See {{ steps.it.url }} now", "See URL now"],
])("the text %j holds the link once", async (text, expected) => {
  const notify = { to: "{{ inputs.to }}, b@x.io", subject: "No. {{ inputs.id }}", text };
  const { run, steps } = await play(gate(notify), { inputs: { id: 7, to: "a@x.io" } });
  expect(mailsOf(run)).toMatchObject([
    {
      to: [{ address: "a@x.io" }, { address: "b@x.io" }],
      subject: "No. 7",
      text: expected.replace("URL", steps.it.url),
    },
  ]);
});

test("reminders come until the gate is decided, each under an id of its own", async () => {
  const steps = {
    it: { kind: "approval", depends_on: "start", question: "Q", notify: { to: "a@x.io", remind_every: "1d" } },
    after: { kind: "sleep", depends_on: "it", duration: "9d" },
    done: { kind: "finish", depends_on: "after" },
  };
  const { run } = await begin(flow(steps));
  await run.runFor(2.5 * DAY);
  await decide(run, "it", approve());
  await run.runUntil();
  expect(mailHistory(run).map(({ at, reminder }) => [at / DAY, reminder])).toEqual([
    [0, 0],
    [1, 1],
    [2, 2],
  ]);
  expect(mailsOf(run).map(({ subject }) => subject)).toEqual(
    ["", "Reminder: ", "Reminder: "].map((head) => `${head}Approval needed: Q`),
  );
  expect(new Set(mailsOf(run).map(({ id }) => id)).size).toBe(3);
});

test("reminders do not put off the timeout, and none is sent with it", async () => {
  const { run, steps, elapsedMs } = await play(gate({ remind_every: "1d" }, { timeout: "3d" }));
  expect([steps.it.status, elapsedMs, mailsOf(run).length]).toEqual(["timeout", 3 * DAY, 3]);
});

test("the reminders that an outage missed make one", async () => {
  const { run } = await begin(gate({ remind_every: "1d" }));
  await run.runFor(0);
  run.simulation.world.now += 5.5 * DAY;
  await run.runFor(DAY);
  expect(mailHistory(run).map(({ at }) => at / DAY)).toEqual([0, 5.5, 6]);
});

test("a mail that fails is tried again under the same id, and the gate can still be decided", async () => {
  const { run } = await play(gate({}), { answer: failing(false) });
  expect(mailHistory(run)).toMatchObject(
    [0, 5, 35, 335, 2135].map((seconds) => ({ type: "gate.mail_failed", at: seconds * 1000, error: "refused" })),
  );
  expect(new Set(mailsOf(run).map(({ id }) => id)).size).toBe(1);
  await decide(run, "it", approve());
  await run.runUntil();
  expect(recordOf(run).status).toBe("completed");
});

test("a permanent refusal waits for the next reminder", async () => {
  const { run } = await begin(gate({ remind_every: "1d" }), { answer: failing(true) });
  await run.runFor(DAY);
  expect(mailHistory(run).map(({ at }) => at)).toEqual([0, DAY]);
});

test.each([
  [{ to: "a@x.io, b@x.io" }, "is not one email address"],
  [{}, "inputs.to"],
])("a recipient that the inputs %j spoil is in the history, and the gate opens", async (inputs, error) => {
  const { run } = await play(gate({ to: "{{ inputs.to }}" }), { inputs });
  expect([run.openGates.length, mailHistory(run)]).toMatchObject([1, [{ error: expect.stringContaining(error) }]]);
});

test("a mail that hangs does not hold up the decision, which aborts it", async () => {
  const { run } = await begin(gate({}), { answer: () => ({ result: { type: "interrupted" }, delayMs: DAY }) });
  await decide(run, "it", approve());
  await run.runUntil();
  await run.simulation.world.runFor(0);
  expect([run.state.status, run.now, await run.simulation.world.step()]).toEqual(["completed", EPOCH, false]);
});

test.each([
  [{ to: undefined }, 'requires field "notify.to"'],
  [{ remind_every: "10ms" }, "at least 1s"],
  [{ html: "x" }, 'unknown field "html"'],
  [{ text: "${ nope }" }, 'unknown name "nope"'],
])("%j does not load", (notify, message) => {
  expect(errorsOf(JSON.parse(JSON.stringify(gate(notify))))).toEqual([expect.stringContaining(message)]);
});

test("a configuration without email is warned of", () => {
  const messages = compileWorkflow(gate({}), { email: false }).problems.map(({ message }) => message);
  expect(messages).toContainEqual(expect.stringContaining("no mail can be sent"));
});
