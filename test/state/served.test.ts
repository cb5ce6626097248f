import { createHash } from "node:crypto";
import { afterAll, describe, expect, test } from "vitest";
import { MIB } from "../../src/values/limits.ts";
import { expectProblem } from "../gateway/replies.ts";
import { stepwell } from "../support/command.ts";
import { Remote } from "../support/remote.ts";
import { sql } from "../support/restate.ts";
import { chain, serve, tokenOf, until } from "../support/stepwell.ts";
import { reader } from "./deployment.ts";

const UNLIMITED = { concurrency: { max_runs: "unlimited" } };
const WINDOW_MS = 6000;
const WINDOW = `${WINDOW_MS}ms`;

const single = (name, step) => ({ name, ...chain({ it: step }, "{{ steps.it.output }}", UNLIMITED) });
const waiting = { kind: "wait", on: "event", stream: "crash", subject: "reply", match: "event.data == inputs.n" };
const workflows = [
  reader("kind: stream", { name: "all" }),
  reader("kind: stream, stream: tight, rate: 1/1d", { name: "slow" }),
  reader("kind: stream, stream: crash, subject: each", { name: "each" }),
  reader(`kind: stream, stream: crash, subject: each, batch: {size: 1000, window: ${WINDOW}}`, { name: "batched" }),
  reader(`kind: stream, stream: crash, subject: paced, rate: 1/${WINDOW}`, { name: "paced" }),
  reader("kind: correlate, stream: crash, on: [a, b], window: 1h", { name: "joined" }),
  reader(`kind: correlate, stream: crash, on: [a, c], window: ${WINDOW}, on_incomplete: fire_partial`, {
    name: "partial",
  }),
  single("waits", { ...waiting, timeout: "{{ inputs.timeout }}" }),
  single("push", { kind: "memory.push", key: "{{ inputs.key }}", value: "{{ inputs.value }}" }),
  single("shift", { kind: "memory.shift", key: "{{ inputs.key }}" }),
  single("forward", { kind: "emit", stream: "spare", subject: "a", forward: "{{ inputs }}" }),
  single("keep", {
    kind: "artifact.create",
    ...Object.fromEntries(["name", "mime", "content", "sensitive"].map((field) => [field, `{{ inputs.${field} }}`])),
  }),
];
const streams = { orders: null, spare: null, crash: null, tight: { retention: { max_events: 1 } } };
const [api, remote] = await Promise.all([serve({ workflows, streams }), Remote.start()]);
afterAll(() => Promise.all([api.dispose(), remote.close()]));

const range = (count) => [...Array(count).keys()];
const post = (stream, event, as = "ops") => api.call("POST", `/v1/streams/${stream}/events`, event, { as });
const command = (...args) => stepwell([...args, "--url", api.url], { env: { STEPWELL_TOKEN: tokenOf("ops") } });
const download = (id, as = "ops") => api.call("GET", `/v1/artifacts/${id}`, undefined, { as });
const keep = async (given, as = "ops") =>
  (await api.run("keep", { name: "a", mime: "text/plain", content: "a", sensitive: false, ...given }, { as })).output;

/** Oldest first, once there are this many. */
async function runsOf(workflow, count) {
  await until(`${count} runs of ${workflow}`, async () => (await api.runsOf(workflow)).length >= count, 50_000);
  return Promise.all((await api.runsOf(workflow)).reverse().map(({ id }) => api.ended(id)));
}

describe.concurrent("on a server", () => {
  test("events that are sent together, some of them twice, each make one run, in the stream's order", async () => {
    const replies = await Promise.all(
      range(16).map((n) => post("orders", { subject: "a", data: n % 8, id: n % 8 }, "trusted")),
    );
    for (const n of range(8)) expect(replies[n + 8].json).toEqual({ id: `${n}`, seq: replies[n].json.seq });
    const { stdout } = await command(
      "emit",
      "orders",
      "b",
      "--data",
      '{"n": 1}',
      "--correlation",
      "c",
      "--id",
      "last",
      "--json",
    );
    expect(JSON.parse(stdout)).toEqual({ id: "last", seq: 9 });
    const events = (await runsOf("all", 9)).map(({ output }) => output);
    expect(events.map(({ seq }) => seq - 1)).toEqual(range(9));
    expect(events[8]).toMatchObject({ id: "last", subject: "b", data: { n: 1 }, correlation: "c" });
  });

  test("a bad event, an undeclared stream and a full one each get their own answer", async () => {
    expectProblem(await post("spare", {}), 400, 'requires field "subject"');
    expectProblem(await post("spare", { subject: "a.*" }), 400, "cannot hold *");
    expectProblem(await post("spare", { subject: "a", data: "x".repeat(MIB) }), 422, "limit of 1 MiB");
    for (const name of ["other", "a%2Fb"]) expectProblem(await post(name, { subject: "a" }), 404, "is not declared");
    // One makes a run, one waits for the next token, and one stays in the stream.
    for (const _ of range(3)) await until("room", async () => (await post("tight", { subject: "a" })).status === 200);
    expectProblem(await post("tight", { subject: "a" }), 429, 'stream "tight" is full');
    expectProblem(await api.call("PUT", "/v1/workflows/reader", reader("kind: stream, stream: other")), 422, "");
  });

  test("a forward reaches a private address only if it may, and its step is done either way", async () => {
    const guarded = await api.run("forward", { webhook: `${remote.url}/guarded` });
    const allowed = await api.run("forward", { webhook: `${remote.url}/allowed`, allow_private: true });
    expect([guarded.status, allowed.status]).toEqual(["completed", "completed"]);
    expect(remote.calls).toMatchObject([{ path: "/allowed", key: allowed.output.id, body: allowed.output }]);
    await expect.poll(() => api.log).toMatch(/could not forward event.*allow_private/);
  });

  test("runs that push and shift together lose no value and share none", async () => {
    await Promise.all(range(8).map((value) => api.run("push", { key: "jobs", value })));
    const taken = await Promise.all(range(10).map(() => api.run("shift", { key: "jobs" })));
    expect(taken.flatMap(({ output }) => (output.found ? output.value : [])).sort()).toEqual(range(8));
  });

  test("stored HTML is only ever a download", async () => {
    const content = "\uFEFF<script>alert('é')</script>";
    const { id } = await keep({ name: 'résumé "1" ☃.html', mime: "text/html; charset=utf-7", content });
    expect(Object.fromEntries((await download(id)).headers)).toMatchObject({
      "content-type": "text/html; charset=utf-8",
      "content-disposition": expect.stringMatching(/^attachment;.*filename\*=UTF-8''r%C3%A9sum%C3%A9%20%221%22/),
      "content-security-policy": "sandbox; default-src 'none'",
      "x-content-type-options": "nosniff",
      "cache-control": "no-store",
    });
    expect((await command("artifact", id)).stdout).toBe(content);
  });

  test("an artifact is its principal's and the operators', and a sensitive one goes to no agent", async () => {
    const statuses = async (made) => {
      const { id } = await made;
      return Promise.all(["ops", "alice", "bob", "bot"].map(async (as) => (await download(id, as)).status));
    };
    expect(await statuses(keep({ sensitive: true }, "alice"))).toEqual([200, 200, 404, 404]);
    expect(await statuses(keep({}, "bot"))).toEqual([200, 404, 404, 200]);
    expect(await statuses(keep({ sensitive: true }, "bot"))).toEqual([200, 404, 404, 403]);
  });

  test("an artifact of 16 MiB is kept, read by a step, and served", async () => {
    const make = { kind: "artifact.create", name: "large", content: "{{ inputs.part }}".repeat(256) };
    const read = { kind: "artifact.get", id: "{{ steps.make.output.id }}" };
    await api.define("large", chain({ make, read }, "CEL: size(steps.read.output.content)"));
    const { output, steps } = await api.run("large", { part: "x".repeat(MIB / 16) });
    expect([output, steps.make.output.size]).toEqual([16 * MIB, 16 * MIB]);
    const { text } = await download(steps.make.output.id);
    expect(createHash("sha256").update(text).digest("hex")).toBe(steps.make.output.sha256);
  });
});

test("after SIGKILL each wait and start has its deadline and its events, and fires once", {
  timeout: 120_000,
}, async () => {
  const [patient, answered, late] = await Promise.all(
    ["1h", "1h", WINDOW].map((timeout, n) => api.begin("waits", { n, timeout })),
  );
  await Promise.all([patient, answered].map(({ id }) => api.reaches(id, "suspended")));
  await api.run("push", { key: "kept", value: "before" });
  const artifact = await keep({ content: "before" });
  for (const subject of ["a", "paced", "paced"]) await post("crash", { subject, correlation: "A" });
  await Promise.all([
    post("crash", { subject: "reply", data: 1 }),
    ...range(10).map((id) => post("crash", { subject: "each", id })),
  ]);
  await api.crash();

  await Promise.all(range(10).map((id) => post("crash", { subject: "each", id })));
  await post("crash", { subject: "reply", data: 0 });
  await post("crash", { subject: "b", correlation: "A" });
  expect([(await api.ended(patient.id)).output.data, (await api.ended(answered.id)).output.data]).toEqual([0, 1]);
  expect((await api.run("shift", { key: "kept" })).output).toEqual({ found: true, value: "before", remaining: 0 });
  expect((await download(artifact.id)).text).toBe("before");

  const { it } = (await api.ended(late.id)).steps;
  const [batch, partial] = [(await runsOf("batched", 1))[0], (await runsOf("partial", 1))[0]];
  const [first, second] = await runsOf("paced", 2);
  expect([it.status, it.attempt, batch.output.full, partial.output.missing]).toEqual(["timeout", 1, false, ["c"]]);
  for (const [from, to] of [
    [Date.parse(it.started_at), it.finished_at],
    [batch.output.events[0].ts, batch.created_at],
    [partial.output.events[0].ts, partial.created_at],
    [first.output.ts, second.created_at],
  ])
    expect(Date.parse(to) - from).toBeGreaterThanOrEqual(WINDOW_MS);

  const unfinished = "SELECT target FROM sys_invocation WHERE status NOT IN ('completed', 'scheduled')";
  await expect.poll(() => sql(api, unfinished), { interval: 250 }).toEqual([]);
  const idsOf = async (workflow) =>
    (await runsOf(workflow, 1)).flatMap(({ output }) => output.events ?? output).map(({ id }) => Number(id));
  for (const workflow of ["each", "batched"])
    await expect.poll(async () => (await idsOf(workflow)).sort()).toEqual(range(10));
  const counts = await Promise.all(["paced", "joined", "partial"].map(async (name) => (await api.runsOf(name)).length));
  expect(counts).toEqual([2, 1, 1]);
});
