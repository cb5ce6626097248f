import { afterAll, describe, expect, test } from "vitest";
import { Usher } from "../../services/usher.ts";
import { expectProblem } from "../gateway/replies.ts";
import { stepwell } from "../support/command.ts";
import { Remote } from "../support/remote.ts";
import { atRest, clientOf, sql } from "../support/restate.ts";
import { chain, serve, tokenOf, until } from "../support/stepwell.ts";

const ONE = { max_runs: 1 };
const GATE = { kind: "approval", question: "Go?" };
const remote = await Remote.start();
const limited = (name, step, concurrency = ONE) => ({ name, ...chain({ it: step }, undefined, { concurrency }) });

const api = await serve({
  limits: { max_runs: 1000 },
  streams: { orders: {} },
  workflows: [
    {
      name: "consumer",
      concurrency: ONE,
      steps: {
        start: { kind: "stream", stream: "orders" },
        it: remote.post("/consumed", { depends_on: "start", json: "{{ steps.start.output.data }}" }),
        done: { kind: "finish", depends_on: "it" },
      },
    },
  ],
});
const restate = clientOf(api);
afterAll(() => Promise.all([api.dispose(), remote.close(), restate.close()]));

const pass = async ({ id }) => api.answer((await api.gates(id))[0], { decision: "approve" });
const statusesOf = (runs) => Promise.all(runs.map(async ({ id }) => (await api.get(id)).status));

/** Defines the workflow, and starts its runs one after the other. */
async function queued(document, count: number) {
  await api.define(document.name, document);
  const runs = [];
  while (runs.length < count) runs.push(await api.begin(document.name));
  return runs;
}

const invocationWhere = (condition: string) =>
  until(condition, async () => {
    const [row] = await sql(api, `SELECT id FROM sys_invocation WHERE status != 'completed' AND ${condition}`);
    return row?.id;
  });

const effectOf = (run: string) =>
  until(`the effect of ${run}`, async () => {
    const [saved] = await sql(api, `SELECT value_utf8 FROM state WHERE service_key = '${run}' AND key = 'run'`);
    return Object.values(JSON.parse(saved.value_utf8).effects)[0];
  });

test.concurrent("a dropped start is answered with 429, makes no run and uses up no idempotency key", async ({
  expect,
}) => {
  const [first] = await queued(limited("dropping", GATE, { ...ONE, on_overflow: "drop" }), 1);
  const again = () => api.call("POST", "/v1/workflows/dropping/runs", {}, { headers: { "idempotency-key": "k" } });
  expectProblem(await again(), 429, 'workflow "dropping" has no free slot');
  expect(await api.runsOf("dropping")).toHaveLength(1);
  await pass(first);
  await pass((await until("a free slot", () => again().then((reply) => reply.status === 202 && reply))).json);
});

test.concurrent("with two running, cancelling a queued run starts nothing", async ({ expect }) => {
  const runs = await queued(limited("two", GATE, { max_runs: 2 }), 4);
  const slot = 'a slot of workflow "two" (concurrency.max_runs: 2)';
  expect(runs[3]).toMatchObject({ status: "pending", waits_for: slot });
  const shown = await stepwell(["show", runs[3].id], {
    env: { STEPWELL_URL: api.url, STEPWELL_TOKEN: tokenOf("ops") },
  });
  expect(shown.stdout.match(/^Waits for\W+(.*)/m)?.[1]).toBe(slot);
  await api.ok("POST", `/v1/runs/${runs[2].id}/cancel`);
  const queue = "SELECT value_utf8 AS run FROM state WHERE service_name = 'StepwellQueue' AND service_key = 'two'";
  await expect.poll(() => sql(api, queue)).toEqual([{ run: expect.stringContaining(runs[3].id) }]);
  await atRest(api, runs[3].id);
  expect(await statusesOf(runs)).toEqual(["suspended", "suspended", "cancelled", "pending"]);
  for (const run of [runs[0], runs[3], runs[1]]) await pass(run);
});

test.concurrent("starts that come together never pass the limit, and all have their turn", async ({ expect }) => {
  await queued(limited("burst", { kind: "sleep", duration: "50ms" }, { max_runs: 2 }), 0);
  const runs = await Promise.all(Array.from({ length: 10 }, () => api.run("burst")));
  expect(runs.map(({ status }) => status)).toEqual(Array(10).fill("completed"));
  const liveAt = (at) => runs.filter(({ steps: { it } }) => it.started_at <= at && at < it.finished_at).length;
  expect(Math.max(...runs.map(({ steps }) => liveAt(steps.it.started_at)))).toBeLessThanOrEqual(2);
});

test.concurrent("of starts that come together, as many as the limit are live and the others are queued", async ({
  expect,
}) => {
  await queued(limited("crowd", GATE, { max_runs: 12 }), 0);
  const runs = await Promise.all(Array.from({ length: 20 }, () => api.begin("crowd")));
  const statuses = runs.map(({ status }) => status).sort();
  expect(statuses).toEqual([...Array(8).fill("pending"), ...Array(12).fill("suspended")]);
  await Promise.all(runs.map(pass));
});

describe.concurrent("the shortcut to a free slot", () => {
  const claimOf = (run, limit) => ({ run, ancestors: [], limit, asOf: 0, now: 0, overflow: "queue", lane: "normal" });
  const seat = (pool, runs, limit, usher = new Usher(restate)) =>
    Promise.all(runs.map((run) => usher.arrivals.join(pool, claimOf(run, limit))));
  const release = (pool, runs, usher = new Usher(restate)) =>
    Promise.all(runs.map((run) => usher.departures.join(pool, run)));

  test("takes the runs that come during one call together in the next, and seats them in order", async () => {
    const runs = [..."abcdefgh"];
    expect(await seat("together", runs, 6)).toEqual([...Array(6).fill(true), false, false]);
    expect(await sql(api, "SELECT id FROM sys_invocation WHERE target_service_key = 'together'")).toHaveLength(2);
    await release("together", runs);
  });

  test("gives a run that asks again, as after a crash, the slot that it has", async () => {
    expect(await seat("again", [..."abba"], 3)).toEqual([true, true, true, true]);
    expect(await seat("again", [..."cad"], 3)).toEqual([true, true, false]);
    await release("again", [..."abc"]);
  });

  test("frees one slot for a run that gives it back twice, and none for a run that has none", async () => {
    await seat("twice", [..."abc"], 3);
    await release("twice", [..."xaaa"]);
    expect(await seat("twice", [..."de"], 3)).toEqual([true, false]);
    await release("twice", [..."bcd"]);
  });

  test("gives a slot that comes free to the queue", async () => {
    const [holder, next] = await queued(limited("handed", GATE), 2);
    await release("handed", [holder.id]);
    for (const run of [next, holder]) await pass(run);
    expect((await api.ended(next.id)).status).toBe("completed");
  });

  test.for([
    ["first", { kind: "assign", value: 1 }],
    ["later", { kind: "sleep", duration: "10ms" }],
  ])("leaves no slot behind when a crowd of runs ends in a %s slice", async ([name, step], { expect }) => {
    await queued(limited(name, step, { max_runs: 100 }), 0);
    const runs = await Promise.all(Array.from({ length: 30 }, () => api.run(name)));
    expect(runs.map(({ status }) => status)).toEqual(Array(30).fill("completed"));
    await expect
      .poll(() => sql(api, `SELECT key FROM state WHERE service_key = '${name}' AND key LIKE 'run/%'`))
      .toEqual([]);
  });

  test("is all of a pool that the ingress can call", async ({ expect }) => {
    await expect(restate.call("Pool", "closed", "resize", { limit: null })).rejects.toThrow("not public");
  });

  test("lets no run past a queue, even under a higher limit", async () => {
    const runs = await queued(limited("fair", GATE), 2);
    const claim = { ...claimOf("late", 5), asOf: Date.now() };
    expect(await new Usher(restate).arrivals.join("fair", claim)).toBe(false);
    for (const run of runs) await pass(run);
  });

  test("keeps no slot for a run that never came", async () => {
    expect(await seat("haunted", ["ghost"], 1)).toEqual([true]);
    const [run] = await queued(limited("haunted", GATE), 1);
    expect(run.status).toBe("pending");
    await pass(run);
  });

  test("leaves a run to write to its pool when the ingress does not answer, or the process is stopping", async () => {
    const closed = clientOf(api);
    const [cutOff, stopping] = [new Usher(closed), new Usher(restate)];
    await closed.close();
    stopping.close();
    for (const usher of [cutOff, stopping]) {
      expect(await seat("unreached", [..."abc"], 3, usher)).toEqual([false, false, false]);
      expect(await release("unreached", [..."ab"], usher)).toEqual([false, false]);
    }
  });
});

test.concurrent("a stream start with max_runs: 1 takes its events in order", async ({ expect }) => {
  const numbers = [...Array(10).keys()];
  const release = remote.hold("/consumed");
  for (const n of numbers) await api.ok("POST", "/v1/streams/orders/events", { subject: "placed", data: { n } });
  release();
  await remote.called("/consumed", numbers.length);
  expect(remote.callsTo("/consumed").map(({ body }) => body.n)).toEqual(numbers);
});

describe("with a limit of 1, after SIGKILL, the queued run starts", () => {
  const VERBS = ["cancel", "kill"];
  const pairs = {};

  test("but not before the first has ended", { timeout: 180_000 }, async () => {
    const steps = { gate: GATE, api: GATE };
    for (const verb of VERBS) {
      remote.hold(`/${verb}`);
      steps[`call-${verb}`] = remote.post(`/${verb}`, { timeout: "10m" });
      steps[`timer-${verb}`] = { kind: "sleep", duration: "1d" };
    }
    for (const [name, step] of Object.entries(steps)) pairs[name] = await queued(limited(name, step), 2);
    for (const verb of VERBS) await remote.called(`/${verb}`);
    await api.crash();
    for (const verb of VERBS) await remote.called(`/${verb}`, 2);
    for (const pair of Object.values(pairs))
      expect(await statusesOf(pair)).toEqual([expect.stringMatching(/running|suspended/), "pending"]);
  });

  async function expectHandOver(expect, [first, second], outcome) {
    expect(await api.ended(first.id)).toMatchObject(outcome);
    await expect.poll(async () => (await api.get(second.id)).steps.it.status).toMatch(/running|suspended/);
    await api.ok("POST", `/v1/runs/${second.id}/cancel`);
  }

  test.concurrent("when the first completes", async ({ expect }) => {
    await pass(pairs.gate[0]);
    await expectHandOver(expect, pairs.gate, { status: "completed" });
  });

  test.concurrent("when the first is cancelled", async ({ expect }) => {
    await api.ok("POST", `/v1/runs/${pairs.api[0].id}/cancel`);
    await expectHandOver(expect, pairs.api, { status: "cancelled" });
  });

  const IN_RESTATE = { status: "cancelled", error: expect.stringContaining("in Restate") };

  test.concurrent.for(VERBS)(
    "when Restate's admin API is told to %s the first one's call",
    async (verb, { expect }) => {
      const pair = pairs[`call-${verb}`];
      await restate.admin("PATCH", `/invocations/${await effectOf(pair[0].id)}/${verb}`);
      await expectHandOver(expect, pair, IN_RESTATE);
    },
  );

  test.concurrent.for(VERBS)("when it is told to %s the first one's timer", async (verb, { expect }) => {
    const pair = pairs[`timer-${verb}`];
    const alarm = await invocationWhere(`target_service_key = '${pair[0].id}' AND target_handler_name = 'event'`);
    await restate.admin("PATCH", `/invocations/${alarm}/${verb}`);
    await expectHandOver(expect, pair, IN_RESTATE);
  });
});

test("no slot and no place in a queue is left", async () => {
  const held = "SELECT service_key, key FROM state WHERE service_name IN ('StepwellPool', 'StepwellQueue')";
  await expect.poll(() => sql(api, held)).toEqual([]);
});
