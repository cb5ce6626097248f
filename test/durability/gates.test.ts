import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Remote } from "../support/remote.ts";
import { atRest, clientOf, sql } from "../support/restate.ts";
import { chain, type Served, serve, until } from "../support/stepwell.ts";

const APPROVE = { decision: "approve" };
const gate = { kind: "approval", question: "Go on?" };

describe.concurrent("a gate", () => {
  let served: Served;
  let remote: Remote;
  beforeAll(async () => {
    [served, remote] = await Promise.all([serve(), Remote.start()]);
  });
  afterAll(() => Promise.all([served?.dispose(), remote?.close()]));

  const times = (count, attempt) => Promise.all(Array.from({ length: count }, (_, index) => attempt(index)));

  /** Each way out of the gate makes one call, to `/<run id>/<way>`. */
  function forked(edge, more = {}) {
    const { steps } = chain({ gate: { ...gate, [edge]: "other", ...more }, yes: remote.post("/{{ run.id }}/yes") });
    const other = remote.post("/{{ run.id }}/other");
    return { steps: { ...steps, other, otherwise: { kind: "finish", depends_on: "other" } } };
  }

  async function waysTaken(id) {
    await served.ended(id);
    return remote.calls.filter(({ path }) => path.startsWith(`/${id}/`)).map(({ path }) => path.split("/")[2]);
  }

  test("that is approved and denied together takes one of the two, and tells the other 409", async () => {
    await served.define("contested", forked("on_deny"));
    await times(10, async (index) => {
      const { id } = await served.begin("contested");
      const [open] = await served.gates(id);
      const decisions = index % 2 ? ["approve", "deny"] : ["deny", "approve"];
      const replies = await Promise.all(decisions.map((decision) => served.answer(open, { decision })));
      const statuses = replies.map(({ status }) => status);
      expect(statuses.toSorted()).toEqual([200, 409]);
      expect(await waysTaken(id)).toEqual([decisions[statuses.indexOf(200)] === "approve" ? "yes" : "other"]);
    });
  });

  test("that is approved around its deadline goes the way that the approver was told", async () => {
    await served.define("close-call", forked("on_timeout", { timeout: "3s" }));
    await times(8, async (index) => {
      const { id } = await served.begin("close-call");
      const open = await until("the gate to open or time out", async () => {
        const { approvals } = await served.ok("GET", `/v1/approvals?run=${id}`);
        return approvals[0] ?? (await served.get(id)).finished_at;
      });
      if (!open.id) return expect(await waysTaken(id)).toEqual(["other"]);
      await sleep(Date.parse(open.deadline) - Date.now() + (index - 5) * 20);
      const sentAt = Date.now();
      const { status } = await served.answer(open, APPROVE);
      expect([status, await waysTaken(id)]).toEqual(status === 200 ? [200, ["yes"]] : [409, ["other"]]);
      if (sentAt > Date.parse(open.deadline)) expect(status).toBe(409);
    });
  });

  test("takes a vote from after its deadline for the timeout, though its alarm has yet to come", async () => {
    await served.define("overdue", forked("on_timeout", { timeout: "1h" }));
    const { id } = await served.begin("overdue");
    const [open] = await served.gates(id);
    const restate = clientOf(served);
    const { gate } = await restate.call("Run", id, "gate", { id: open.id });
    const ballot = { type: "approve", by: "ops", at: gate.deadlineAt + 1, comment: null };
    const result = await restate.call("Gate", open.id, "cast", { ...gate, ballot }).finally(() => restate.close());
    expect(result).toEqual({ type: "closed", outcome: "timeout" });
    expect(await waysTaken(id)).toEqual(["other"]);
  });

  test("counts each of several votes that come together once, up to its quorum", async () => {
    const quorum = { ...gate, required: 3, to: { ids: ["ops", "ops2", "alice", "bob"] } };
    await served.define("quorum", chain({ quorum }, "CEL: steps.quorum.output.votes.map(v, v.by)"));
    const { id } = await served.begin("quorum");
    const [open] = await served.gates(id);
    const voters = ["ops", "ops", "ops2", "ops2", "alice", "bob"];
    const replies = await Promise.all(voters.map((voter) => served.answer(open, APPROVE, voter)));
    const counted = voters.filter((_, index) => replies[index].status === 200);
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 200, 200, 409, 409, 409]);
    expect(new Set(counted).size).toBe(3);
    expect((await served.ended(id)).output.sort()).toEqual(counted.sort());
  });

  test("in each of three lanes gets its own answer, though they come in reverse", async () => {
    const lane = (question) => ({ steps: { ask: { kind: "human", question } } });
    const lanes = { kind: "parallel", branches: { a: lane("A"), b: lane("B"), c: lane("C") } };
    await served.define("lanes", chain({ lanes }, "{{ steps.lanes.output }}"));
    const { id } = await served.begin("lanes");
    await served.gates(id, 3);
    for (const name of ["c", "b", "a"]) {
      const open = await served.gateAt(id, `lanes{${name}}.ask`);
      await served.answer(open, { answer: `to ${open.question}` });
    }
    expect((await served.ended(id)).output).toMatchObject({ a: "to A", b: "to B", c: "to C" });
  });

  test("of iteration two still waits when the answer to iteration one is sent again", async () => {
    const body = { steps: { ask: { kind: "human", question: "Round {{ iteration }}" } } };
    const rounds = { kind: "iterate", max_iterations: 2, collect: {}, body };
    await served.define("rounds", chain({ rounds }, "{{ vars.rounds }}"));
    const { id } = await served.begin("rounds");
    const first = await served.gateAt(id, "rounds[0].ask");
    await served.answer(first, { answer: "one" });
    const second = await served.gateAt(id, "rounds[1].ask");
    expect((await served.answer(first, { answer: "one" })).status).toBe(409);
    await atRest(served, id);
    expect(await served.gates(id)).toEqual([second]);
    await served.answer(second, { answer: "two" });
    expect((await served.ended(id)).output).toEqual(["one", "two"]);
  });

  test("gives its run the decision once, and whoever then waits gets the run's end and nothing earlier", async () => {
    await served.define("twice", chain({ first: gate, second: gate }, "both"));
    const { id } = await served.begin("twice");
    await served.answer(await served.gateAt(id, "first"), APPROVE);
    const waiting = served.ok("GET", `/v1/runs/${id}?wait=60s`);
    await served.answer(await served.gateAt(id, "second"), APPROVE);
    const [late, early] = await Promise.all([served.ok("GET", `/v1/runs/${id}?wait=60s`), waiting]);
    expect(late).toMatchObject({ status: "completed", output: "both" });
    expect([early, await served.get(id)]).toEqual([late, late]);
    const events = `SELECT id FROM sys_invocation WHERE target_service_key = '${id}' AND target_handler_name = 'event'`;
    expect(await sql(served, events)).toHaveLength(2);
  });

  test("that has just been decided does not show its run to someone else who waits", async () => {
    await served.define("private", chain({ gate: { ...gate, to: { ids: ["alice"] } } }, "for operators"));
    const { id } = await served.begin("private");
    expect((await served.answer(await served.gateAt(id, "gate"), APPROVE, "alice")).status).toBe(200);
    expect((await served.call("GET", `/v1/runs/${id}?wait=60s`, undefined, { as: "bob" })).status).toBe(404);
  });

  test("holds no invocation while it waits, and a cancel closes it and drops its timer", async ({ expect }) => {
    await served.define("idle", chain({ call: remote.post("/idle"), gate: { ...gate, timeout: "1d" } }));
    const { id } = await served.begin("idle");
    const [open] = await served.gates(id);
    const waiting = await atRest(served, id);
    expect(waiting).toMatchObject([{ status: "scheduled", handler: "event" }]);
    expect(Math.abs(Date.parse(waiting[0].due) - Date.parse(open.deadline))).toBeLessThan(60_000);

    await served.ok("POST", `/v1/runs/${id}/cancel`);
    await served.ended(id);
    expect((await served.answer(open, APPROVE)).status).toBe(409);
    await expect.poll(() => atRest(served, id)).toEqual([]);
  });
});

describe("retention", () => {
  let served: Served;
  beforeAll(async () => {
    served = await serve({ retention: { runs: "1s" } }, { env: { RESTATE_WORKER__CLEANUP_INTERVAL: "1s" } });
    const large = { kind: "assign", value: "${ $pad('', 100000, 'x') }" };
    await served.define("brief", chain({ large, first: gate, second: gate }));
  });
  afterAll(() => served?.dispose());

  const options = { headers: { "idempotency-key": "monthly" } };
  const rowsOf = async (id) => ({
    state: await sql(served, `SELECT key FROM state WHERE service_key = '${id}'`),
    promises: await sql(served, `SELECT key FROM sys_promise WHERE service_key LIKE '${id}%'`),
    invocations: await sql(
      served,
      `SELECT target_handler_name AS handler FROM sys_invocation WHERE target_service_key LIKE '${id}%' ORDER BY 1`,
    ),
  });

  test("forgets the acts of the audit trail that are over retention.audit, and no others", async () => {
    const restate = clientOf(served);
    for (const days of [364.99, 365.0001, 367]) {
      const ballot = {
        type: "approve",
        by: "past",
        at: Date.now() - Math.round(days * 86_400_000),
        comment: `${days} days ago`,
      };
      await restate.call("Gate", `old.${days}`, "cast", {
        run: "old",
        ticket: "",
        required: 2,
        deadlineAt: null,
        ballot,
      });
    }
    await restate.close();
    await until("the older acts", () => ["365.0001", "367"].every((days) => served.log.includes(`${days} days ago`)));
    const comments = async () => (await served.ok("GET", "/v1/audit?by=past")).acts.map((act) => act.details.comment);
    await expect.poll(comments).toEqual(["364.99 days ago"]);
  });

  test("deletes all of a finished run, so that its idempotency key can start a fresh one", async () => {
    const { id } = await served.begin("brief", {}, options);
    await served.answer(await served.gateAt(id, "first"), APPROVE);
    const withdrawn = await served.gateAt(id, "second");
    const { state, promises } = await rowsOf(id);
    expect([state.length > 0, promises.length]).toEqual([true, 1]);
    await served.ok("POST", `/v1/runs/${id}/cancel`);

    // Restate keeps its replies to the vote, its outcome, the cancellation and the start, to know each if it comes again.
    const invocations = ["cast", "event", "event", "start"].map((handler) => ({ handler }));
    await expect.poll(() => rowsOf(id)).toEqual({ state: [], promises: [], invocations });
    expect((await served.call("GET", `/v1/runs/${id}`)).status).toBe(404);
    expect(await served.runsOf("brief")).toEqual([]);
    expect((await served.answer(withdrawn, APPROVE)).status).toBe(404);
    expect((await rowsOf(id)).promises).toEqual([]);

    const again = await served.begin("brief", {}, options);
    await served.answer(await served.gateAt(again.id, "first"), APPROVE);
    const fresh = await served.gateAt(again.id, "second");
    expect(again.id).toBe(id);
    expect((await served.answer(withdrawn, APPROVE)).status).toBe(404);
    expect((await served.answer(fresh, APPROVE)).status).toBe(200);
  });

  test("is what was set when the run began, and never takes a live run", async () => {
    await served.define("instant", chain({}));
    const live = await served.begin("brief");
    const restartWith = (runs) => {
      served.configure({ retention: { runs } });
      return served.crash();
    };
    await restartWith("1d");
    const kept = await served.run("instant");
    await restartWith("1s");
    const brief = await served.run("instant");

    await expect.poll(() => served.runsOf("instant")).toMatchObject([{ id: kept.id }]);
    expect((await served.call("GET", `/v1/runs/${brief.id}`)).status).toBe(404);
    expect((await served.get(live.id)).status).toBe("suspended");
  });
});
