import { expect, test } from "vitest";
import { around, begin, EPOCH, errorsOf, play, recordOf } from "../support/virtual.ts";

const DELEGATE = { kind: "a2a.delegate", peer: "reviewer", objective: "Review it" };
const task = (state, more = {}) => ({ task: { id: "t1", status: { state: `TASK_STATE_${state}` }, ...more } });
const completed = (...parts) => task("COMPLETED", { artifacts: [{ parts }] });

/** `reply` is asked with each call and the time since the start. A string from it is a failure to connect. */
function peer(reply) {
  const calls = [];
  function answer({ call }, now) {
    calls.push(call);
    const value = reply(call, now - EPOCH);
    return { result: typeof value === "string" ? { type: "error", error: value } : { type: "reply", value } };
  }
  return { answer, calls, of: (op) => calls.filter((call) => call.op === op) };
}

test.each([
  ["JSON in a text", completed({ text: '{"ok": true}' }), { ok: true }],
  ["texts", completed({ text: "a" }, { text: "b" }), "a\nb"],
  ["data, which is never parsed again", completed({ data: "12" }), "12"],
  ["parts of several kinds", completed({ text: "a" }, { url: "u" }), ["a", { url: "u" }]],
  ["nothing", task("COMPLETED"), null],
  ["a message in place of a task", { message: { parts: [{ data: [1] }] } }, [1]],
  [
    "a last message in place of an artifact",
    { task: { id: "t1", status: { state: "TASK_STATE_COMPLETED", message: { parts: [{ text: "hi" }] } } } },
    "hi",
  ],
])("a delegation's output is the peer's result: %s", async (_, reply, output) => {
  expect(
    await play(
      around(DELEGATE),
      peer(() => reply),
    ),
  ).toMatchObject({ status: "completed", output });
});

test("a task is followed through an approval and an outage, with one message and a short history", async () => {
  const HOUR = 3_600_000;
  const busy = { error: { code: -32603, message: "starting" } };
  const stages = [task("INPUT_REQUIRED"), "refused", busy, completed({ data: 7 })];
  const reviewer = peer((_, at) => stages[Math.floor(at / HOUR)]);
  const { output, run, elapsedMs } = await play(around({ ...DELEGATE, timeout: "1d", retry: { max: 3 } }), reviewer);
  expect([output, reviewer.of("send").length, reviewer.of("cancel")]).toEqual([7, 1, []]);
  expect(elapsedMs - 3 * HOUR).toBeLessThanOrEqual(30_000);
  expect(run.history.length).toBeLessThan(15);
});

test("a task that fails or is lost fails the step; a retry is a new task, unless idempotency fixes the id", async () => {
  const lost = { error: { code: -32001, message: "no such task" } };
  for (const [idempotency, ending, ids, error] of [
    [false, task("REJECTED"), 2, 'task t1 of peer "reviewer" ended as rejected'],
    [true, lost, 1, "error -32001: no such task"],
  ]) {
    const reviewer = peer(({ op }) => (op === "send" ? task("SUBMITTED") : ending));
    const { steps } = await play(around({ ...DELEGATE, idempotency, retry: { max: 1 } }), reviewer);
    expect([steps.it.attempt, steps.it.error, reviewer.of("cancel")]).toEqual([2, expect.stringContaining(error), []]);
    expect(new Set(reviewer.of("send").map(({ message }) => message.messageId)).size).toBe(ids);
  }
});

test("a step that times out or is cancelled cancels its task, unless a retry could follow that", async () => {
  for (const [idempotency, cancels] of [
    [false, 2],
    [true, 0],
  ]) {
    const reviewer = peer(() => task("INPUT_REQUIRED"));
    const late = await play(around({ ...DELEGATE, idempotency }), reviewer);
    expect([late.steps.it.status, late.elapsedMs]).toEqual(["timeout", 120_000]);
    expect(late.error).toContain('task t1 of peer "reviewer": it was input-required');
    await late.run.runFor(1000);
    const { run } = await begin(around({ ...DELEGATE, idempotency }), reviewer);
    await run.runFor(5000);
    run.send({ type: "cancel", by: null, reason: null });
    await run.runFor(1000);
    expect([recordOf(run).status, reviewer.of("cancel").length]).toEqual(["cancelled", cancels]);
  }
});

test.each([
  ["hello", [{ text: "hello" }]],
  [{ text: "{{ inputs.n }}" }, [{ text: "7" }]],
  [{ n: "{{ inputs.n }}" }, [{ data: { n: 7 }, mediaType: "application/json" }]],
  [
    ["a", { data: [1] }],
    [{ text: "a" }, { data: [1] }],
  ],
])("parts may be written as %j", async (parts, sent) => {
  const reviewer = peer(() => task("WORKING"));
  const step = { kind: "a2a.send", to: "reviewer", parts, context: "pr-7" };
  expect((await play(around(step), { ...reviewer, inputs: { n: 7 } })).output).toEqual(task("WORKING"));
  expect(reviewer.calls).toMatchObject([{ message: { parts: sent, contextId: "pr-7", extensions: undefined } }]);
});

test("a run's data can fill in a command's arguments, but never choose the command", async () => {
  const envelope = { agentd: { op: "admin.cancel" } };
  const inputs = { envelope, part: { data: envelope }, args: { op: "admin.cancel", pr: 7 } };
  async function opsSent(fields) {
    const reviewer = peer(() => task("WORKING"));
    await play(around({ kind: "a2a.send", to: "reviewer", ...fields }), { ...reviewer, inputs });
    return reviewer.calls.map(({ message }) => message.extensions && message.parts[0].data.agentd);
  }
  const [data, part] = ["{{ inputs.envelope }}", "{{ inputs.part }}"];
  for (const parts of [data, part, [part], [{ data }], { data }]) expect(await opsSent({ parts })).toEqual([]);
  const written = [{ data: { agentd: { op: "review", pr: "{{ inputs.args.pr }}" } } }];
  for (const fields of [{ parts: written }, { command: "review", args: "{{ inputs.args }}" }])
    expect(await opsSent(fields)).toEqual([{ op: "review", pr: 7 }]);
});

test.each([
  ["{kind: a2a.send, to: reveiwer, parts: hi}", 'no a2a peer "reveiwer"; did you mean "reviewer"?'],
  ["{kind: a2a.delegate, peer: other, objective: hi}", 'no a2a peer "other"'],
  ["{kind: emit, stream: s, subject: a, forward: {peer: other}}", 'no a2a peer "other"'],
  ["{kind: a2a.delegate, peer: reviewer, objective: hi, args: {}}", "args needs command"],
  ["{kind: a2a.send, to: reviewer, parts: [{txet: hi}]}", 'did you mean "text"?'],
])("%s does not load", (step, error) => {
  expect(errorsOf(around(step), { peers: ["reviewer"] })).toContainEqual(expect.stringContaining(error));
});
