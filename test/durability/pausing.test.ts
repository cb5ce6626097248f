import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, expect, test } from "vitest";
import { expectProblem } from "../gateway/replies.ts";
import { cleanUp, stepwell } from "../support/command.ts";
import { Remote } from "../support/remote.ts";
import { atRest } from "../support/restate.ts";
import { chain, serve, tokenOf, until } from "../support/stepwell.ts";

const remote = await Remote.start();
const call = (step) => remote.post(`/{{ inputs.tag }}/${step}`);
const hook = { kind: "webhook", path: "/hooks/order", auth: { none: true } };
const workflows = {
  gated: chain({ gate: { kind: "approval", question: "OK?" }, one: call("one"), two: call("two") }),
  holding: chain({ it: { kind: "pause", duration: "{{ inputs.for | 1w }}", reason: "look" } }, "{{ steps.it.output }}"),
  hooked: chain({ start: hook, it: remote.post("/hooked") }),
};
const api = await serve({ workflows: Object.entries(workflows).map(([name, rest]) => ({ name, ...rest })) });
afterAll(() => Promise.all([api.dispose(), remote.close(), cleanUp()]));

const order = (verb, id, body = undefined, as = "ops") => api.call("POST", `/v1/runs/${id}/${verb}`, body, { as });
const pass = async (id) => api.answer((await api.gates(id))[0], { decision: "approve" });
const command = (...words) => stepwell(words, { env: { STEPWELL_URL: api.url, STEPWELL_TOKEN: tokenOf("ops") } });
const stoppedBefore = (id, step) => until(step, async () => (await api.get(id)).pauses?.[0].step === step);

test.concurrent("only an operator or the run's own user pauses it, and each refusal says why", async ({ expect }) => {
  const [{ id }, bots] = await Promise.all(["alice", "trusted"].map((as) => api.begin("gated", { tag: as }, { as })));
  expectProblem(await order("pause", id, {}, "bob"), 404, "there is no run");
  expectProblem(await order("pause", bots.id, {}, "trusted"), 403, "an agent never");
  expectProblem(await order("resume", id), 409, "not paused");
  expectProblem(await order("pause", id, { before_step: "tow" }), 422, 'did you mean "two"');
  expectProblem(await order("pause", id, { before_step: "gate" }), 409, "too late");
  expectProblem(await order("pause", id, { before: "two" }), 400, "before");
  expectProblem(await api.call("POST", "/v1/deployment/pause", {}, { as: "alice" }), 403, "only an operator");

  const paused = await order("pause", id, { reason: "wait" }, "alice");
  expect(paused.json).toMatchObject({ status: "paused", pauses: [{ cause: "request", by: "alice", reason: "wait" }] });
  expect((await api.ok("GET", "/v1/runs?status=paused")).runs.map((run) => run.id)).toContain(id);
  expect((await order("resume", id, undefined, "alice")).json.status).toBe("suspended");
  await order("pause", id, { before_step: "one" });
  expect((await order("resume", id)).json.breakpoint).toBeUndefined();
  await pass(id);
  await api.ended(id);
  expectProblem(await order("pause", id), 409, "already ended as completed");
});

test.concurrent("the commands walk a run from one breakpoint to the next", async ({ expect }) => {
  const { id } = await api.begin("gated", { tag: "walk" });
  expect(await command("pause", "")).toMatchObject({ code: 2, stderr: expect.stringContaining("--deployment") });
  expect((await command("pause", id, "--before-step", "one")).stdout).toContain("It pauses before one.");
  await pass(id);
  await stoppedBefore(id, "one");
  await command("resume", id, "--before-step", "two");
  await stoppedBefore(id, "two");
  expect(["one", "two"].map((step) => remote.callsTo(`/walk/${step}`).length)).toEqual([1, 0]);
  await order("resume", id);
  expect((await api.ended(id)).status).toBe("completed");
});

test.concurrent("a resume that races a pause's duration is refused unless the run went on by it", async ({
  expect,
}) => {
  const race = async (_, at) => {
    const { id, pauses } = await api.begin("holding", { for: "1s" });
    await sleep(Math.max(0, Date.parse(pauses[0].until) - Date.now() - 15 * at));
    const replies = await Promise.all(
      ["ops", "ops2"].map(async (as) => [as, (await order("resume", id, {}, as)).status]),
    );
    const { by } = (await api.ended(id)).output;
    expect(replies.flatMap(([as, status]) => (status === 409 ? [] : as))).toEqual(by ? [by] : []);
  };
  await Promise.all(Array.from({ length: 12 }, race));
});

test("pauses and breakpoints survive SIGKILL, with all that was acknowledged meanwhile", async () => {
  const [paused, broken, held] = await Promise.all(
    ["paused", "broken", "held"].map((tag) => api.begin("gated", { tag })),
  );
  const [open, timed] = await Promise.all([api.begin("holding"), api.begin("holding", { for: "3s" })]);
  await order("pause", paused.id);
  await order("pause", broken.id, { before_step: "two" });
  expect((await command("pause", "--deployment", "--reason", "upgrade")).stdout).toContain("paused by ops");
  for (const { id } of [paused, broken, held]) expect((await pass(id)).status).toBe(200);
  const { run_id: hooked } = await api.ok("POST", "/hooks/order", {}, { as: null });
  for (const id of [held.id, hooked]) await api.reaches(id, "paused");
  expectProblem(await order("resume", held.id), 409, "the deployment is paused");
  for (const id of [paused.id, held.id]) expect(await atRest(api, id)).toEqual([]);
  const alarm = await atRest(api, open.id);
  expect(alarm).toMatchObject([{ due: expect.any(String) }]);

  await api.crash();
  expect(await atRest(api, open.id)).toEqual(alarm);
  expect(await api.ok("GET", "/v1/deployment")).toMatchObject({ status: "paused", by: "ops", reason: "upgrade" });
  await until("the timed pause's end", async () => (await api.get(timed.id)).steps.it.status === "done");
  expect(remote.calls.filter(({ path }) => /paused|broken|held|hooked/.test(path))).toEqual([]);

  await api.ok("POST", "/v1/deployment/resume");
  for (const id of [held.id, hooked]) expect((await api.ended(id)).status).toBe("completed");
  const { by, paused_ms } = (await api.ended(timed.id)).output;
  expect([by, paused_ms >= 3000]).toEqual([null, true]);
  await stoppedBefore(broken.id, "two");
  for (const { id } of [paused, broken, open]) {
    expect((await api.get(id)).status).toBe("paused");
    await order("resume", id);
    expect((await api.ended(id)).status).toBe("completed");
  }
  const paths = remote.calls.flatMap(({ path }) => (/paused|broken|held|hooked/.test(path) ? path : []));
  expect([paths.length, new Set(paths).size]).toEqual([7, 7]);
});
