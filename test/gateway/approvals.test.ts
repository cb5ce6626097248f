import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { chain, serve } from "../support/stepwell.ts";
import { expectProblem, pagesOf, watch } from "./replies.ts";

const APPROVE = { decision: "approve" };
const DENY = { decision: "deny" };

const api = await serve();
afterAll(() => api.dispose());

let defined = 0;
/** Starts a run, as `as`, whose output is that of one gate with these fields, and gives the open gate. */
async function open(fields = {}, as = "ops") {
  const name = `gate${++defined}`;
  await api.define(name, chain({ ask: { kind: "approval", question: "Pay?", ...fields } }, "{{ steps.ask.output }}"));
  const [gate] = await api.gates((await api.begin(name, {}, { as })).id);
  return gate;
}

const read = (gate, as = "ops") => api.call("GET", `/v1/approvals/${gate.id}`, undefined, { as });
const listedFor = async (gate, as) =>
  (await api.ok("GET", `/v1/approvals?workflow=${gate.workflow}`, undefined, { as })).approvals;

describe("an approval", () => {
  test("it is listed while open, and an approval carries the run on", async () => {
    const gate = await open({ details: { amount: 900 }, timeout: "1h" });
    expect(gate).toEqual({
      id: encodeURIComponent(gate.id),
      run: expect.any(String),
      workflow: `gate${defined}`,
      step: "ask",
      kind: "approval",
      question: "Pay?",
      details: { amount: 900 },
      schema: null,
      opened_at: expect.any(String),
      deadline: new Date(Date.parse(gate.opened_at) + 3_600_000).toISOString(),
      required: 1,
      votes: [],
      may_answer: true,
    });
    expect(await listedFor(gate, "ops")).toEqual([gate]);
    expect((await read(gate)).json).toEqual(gate);

    const reply = await api.answer(gate, { ...APPROVE, comment: "fine" });
    expect(reply).toMatchObject({ status: 200, json: { id: gate.id, run: gate.run, decided: true } });
    expect(await listedFor(gate, "ops")).toEqual([]);
    expect((await api.ended(gate.run)).output).toMatchObject({ approved: true, by: "ops", comment: "fine" });
    expectProblem(await api.answer(gate, DENY), 409, "decided");
    expectProblem(await read(gate), 409, "decided");
  });

  test("a denial ends the run as refused, and says who and why", async () => {
    const gate = await open();
    await api.answer(gate, { ...DENY, comment: "too much" });
    const error = expect.stringContaining("denied by ops: too much");
    expect(await api.ended(gate.run)).toMatchObject({ status: "refused", error });
  });

  test("no other verb or shape decides it, and neither does GET or HEAD", async () => {
    const gate = await open();
    expectProblem(await api.answer(gate, { decision: "maybe" }), 400, '"approve" or "deny"');
    expectProblem(await api.answer(gate, { decision: true }), 400, '"approve" or "deny"');
    expectProblem(await api.answer(gate, { answer: "approve" }), 400, "an approval takes");
    expectProblem(await api.answer(gate, undefined), 400, "an approval takes");
    expectProblem(await api.answer(gate, { ...APPROVE, by: "alice" }), 400, 'unknown field "by"');
    expectProblem(await api.answer(gate, { ...APPROVE, comment: "x".repeat(2001) }), 400, "at most 2000");
    for (const method of ["GET", "HEAD"]) {
      expect((await api.call(method, `/v1/approvals/${gate.id}?decision=approve`)).status).toBe(200);
      for (const path of [`/v1/runs/${gate.run}/cancel`, `/v1/workflows/${gate.workflow}/runs`])
        expect((await api.call(method, path)).status).toBe(405);
    }
    expect((await read(gate)).json).toEqual(gate);
    expect(await api.runsOf(gate.workflow)).toMatchObject([{ status: "suspended" }]);
  });

  test("an id that names no gate is missing, and leaves the run's real gate open", async () => {
    const gate = await open();
    for (const id of ["nothing", gate.run, `${gate.id}0`, `${gate.run}.`, "a%2F..%2Fb", "%00"])
      expectProblem(await api.answer({ id }, APPROVE), 404, "there is no gate");
    expect((await read(gate)).json).toEqual(gate);
  });

  test("a gate that timed out, or whose run was cancelled, takes no answer", async () => {
    await api.define("hasty", chain({ ask: { kind: "approval", question: "Quick?", timeout: "50ms" } }));
    const events = await (await watch(api, (await api.begin("hasty")).id)).closed;
    const late = { id: events.find(({ type }) => type === "gate.opened").gate };
    expectProblem(await api.answer(late, APPROVE), 409, "timed out");

    const gate = await open();
    await api.ok("POST", `/v1/runs/${gate.run}/cancel`);
    await api.ended(gate.run);
    expectProblem(await api.answer(gate, APPROVE), 409, "cancelled");
    expect(await listedFor(gate, "ops")).toEqual([]);
  });
});

describe("a quorum", () => {
  test("it takes distinct people, and shows the votes so far", async () => {
    const gate = await open({ required: 2 });
    expect((await api.answer(gate, APPROVE)).json).toMatchObject({ decided: false, votes: [{ by: "ops" }] });
    expectProblem(await api.answer(gate, APPROVE), 409, "already approved");
    expect(await listedFor(gate, "ops2")).toMatchObject([{ votes: [{ by: "ops", decision: "approve" }] }]);
    expect((await api.answer(gate, APPROVE, "ops2")).json.decided).toBe(true);
    expect((await api.ended(gate.run)).output).toMatchObject({ by: "ops2", votes: [{ by: "ops" }, { by: "ops2" }] });
  });

  test("one denial decides it, even from someone who had approved", async () => {
    const gate = await open({ required: 2 });
    await api.answer(gate, APPROVE);
    expect((await api.answer(gate, DENY)).json.decided).toBe(true);
    expectProblem(await api.answer(gate, APPROVE, "ops2"), 409, "decided");
    expect((await api.ended(gate.run)).status).toBe("refused");
  });

  test("votes that arrive together count once for each person, and no more than it needs", async () => {
    const voters = ["ops", "ops2", "alice", "bob"];
    const gate = await open({ required: 3, to: { ids: voters } });
    const replies = await Promise.all([...voters, ...voters].map((who) => api.answer(gate, APPROVE, who)));
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 200, 200, 409, 409, 409, 409, 409]);
    const { votes } = (await api.ended(gate.run)).output;
    expect(new Set(votes.map(({ by }) => by)).size).toBe(3);
  });
});

describe("who answers", () => {
  test("a user whom `to` names sees the gate and nothing else of the run, and nobody else answers", async () => {
    const gate = await open({ to: { role: "user", labels: { team: "finance" } } }, "bob");
    expect(await listedFor(gate, "alice")).toMatchObject([{ id: gate.id, may_answer: true }]);
    expectProblem(await api.call("GET", `/v1/runs/${gate.run}`, undefined, { as: "alice" }), 404, "no run");
    for (const who of ["bob", "ops", "ops2"]) {
      expect(await listedFor(gate, who)).toMatchObject([{ may_answer: false }]);
      expectProblem(await api.answer(gate, APPROVE, who), 403, "addressed to someone else");
    }
    expect((await api.answer(gate, APPROVE, "alice")).status).toBe(200);
    expect((await api.ended(gate.run)).output.by).toBe("alice");
  });

  test("an agent neither sees nor answers a gate, though `to` names it", async () => {
    const gate = await open({ to: { ids: ["trusted", "alice"] } });
    expect(await listedFor(gate, "trusted")).toEqual([]);
    expectProblem(await api.answer(gate, APPROVE, "trusted"), 403, "never");
  });

  test.each(["alice", "ops"])("allow_initiator: false bars %s from a run of their own", async (who) => {
    const gate = await open({ allow_initiator: false }, who);
    for (const vote of [APPROVE, DENY]) expectProblem(await api.answer(gate, vote, who), 403, "allow_initiator");
    expect((await api.answer(gate, APPROVE, "ops2")).status).toBe(200);
  });
});

describe("a human gate", () => {
  test("an answer that does not fit is refused with the reason, and the gate stays open", async () => {
    const schema = { type: "object", required: ["amount"], properties: { amount: { type: "integer", maximum: 10 } } };
    const gate = await open({ kind: "human", schema });
    expect(gate).toMatchObject({ kind: "human", schema });
    expectProblem(await api.answer(gate, { answer: { amount: 11 } }), 422, "amount");
    expectProblem(await api.answer(gate, { answer: null }), 422, "object");
    expectProblem(await api.answer(gate, { answer: { amount: 1, pad: "é".repeat(600_000) } }), 422, "1 MiB");
    expectProblem(await api.answer(gate, APPROVE), 400, "a human gate takes");
    expectProblem(await api.answer(gate, { answer: { amount: 1 }, comment: "why" }), 400, "a human gate takes");
    expect((await api.answer(gate, { answer: { amount: 10 } })).status).toBe(200);
    expect((await api.ended(gate.run)).output).toEqual({ amount: 10 });
  });

  test("with no schema the answer is text, and it is never rendered", async () => {
    const gate = await open({ kind: "human" });
    expectProblem(await api.answer(gate, { answer: 4 }), 422, "string");
    await api.answer(gate, { answer: "{{secret:CANARY}}" });
    expect((await api.ended(gate.run)).output).toBe("{{secret:CANARY}}");
  });

  test("false is an answer", async () => {
    const gate = await open({ kind: "human", schema: { type: "boolean" } });
    await api.answer(gate, { answer: false });
    expect(await api.ended(gate.run)).toMatchObject({ status: "completed", output: false });
  });

  test.each([
    ["ops2", false],
    ["ops", true],
  ])("addressed to finance, the answer of %s has override: %s", async (who, override) => {
    const gate = await open({ kind: "human", to: { role: "operator", labels: { team: "finance" } } }, "alice");
    expectProblem(await api.answer(gate, { answer: "mine" }, "alice"), 403, "addressed to someone else");
    expect((await api.answer(gate, { answer: "yes" }, who)).json.votes).toMatchObject([{ by: who, override }]);
  });
});

describe("listing gates", () => {
  let run: { id: string };
  beforeAll(async () => {
    // These details imitate the text that the filter for another workflow looks for.
    const details = { a: 1, workflow: "other", b: 2 };
    const ask = { kind: "approval", question: "{{ item }}", to: { ids: "{{ item }}" }, details };
    const each = { kind: "foreach", over: "{{ inputs.to }}", batch: { parallel: 8 }, body: { steps: { ask } } };
    await api.define("many", chain({ each }));
    run = await api.begin("many", { to: ["bob", "bob", "alice", "bob", "bob", "bob", "alice", "alice"] });
    await api.gates(run.id, 8);
  });

  test.each(["workflow", "run"])("by %s, pages hold each gate that the caller may see, once", async (filter) => {
    const path = `/v1/approvals?${filter}=${filter === "run" ? run.id : "many"}`;
    const all = await pagesOf(api, `${path}&limit=3`, "approvals");
    expect(all.map((page) => page.length)).toEqual([3, 3, 2]);
    expect(new Set(all.flat().map(({ step }) => step)).size).toBe(8);
    const hers = await pagesOf(api, `${path}&limit=1`, "approvals", { as: "alice" });
    expect(hers).toMatchObject(Array(3).fill([{ question: "alice" }]));
  });

  test("a filter that matches nothing gives an empty page", async () => {
    for (const query of ["workflow=other", "run=unknown", "run=a/b", `run=${run.id}&workflow=other`])
      expect(await api.ok("GET", `/v1/approvals?${query}`)).toEqual({ approvals: [], next: null });
  });
});
