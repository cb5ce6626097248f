import { describe, expect, test } from "vitest";
import {
  approve,
  around,
  begin,
  decide,
  deny,
  EPOCH,
  failureOf,
  flow,
  play,
  recordOf,
  reply,
} from "../support/virtual.ts";

const DAY_MS = 86_400_000;
const approval = (fields: object = {}) => around({ kind: "approval", question: "Ship?", ...fields });

describe("an approval", () => {
  test("opens with its terms rendered, and waits with no timeout", async () => {
    const to = { role: "user", ids: "{{ inputs.who }}", labels: { tier: 1 } };
    const fields = { question: "Pay {{ inputs.who }}?", details: { n: "CEL: 1" }, to, allow_initiator: false };
    const { run } = await begin(approval(fields), { inputs: { who: "ada" }, principal: "bo" });
    await run.runFor(1000 * DAY_MS);
    expect(run.state.status).toBe("suspended");
    expect(run.openGates).toMatchObject([
      {
        ...{ question: "Pay ada?", details: { n: 1 }, required: 1, allowInitiator: false, initiator: "bo" },
        ...{ to: { roles: ["user"], ids: ["ada"], labels: { tier: "1" } }, deadlineAt: null },
      },
    ]);
  });

  test.each(["operator", "user"])("may be addressed to the role %s by its name alone", async (role) => {
    const { run } = await play(around({ kind: "approval", question: "OK?", to: role }));
    expect(run.openGates[0].to).toMatchObject({ roles: [role] });
  });

  test("gives who decided, when and why", async () => {
    const { run } = await begin(approval({ on_deny: "continue" }));
    await decide(run, "it", deny("ada", "too dear"));
    await run.runUntil();
    const vote = { by: "ada", at: "2027-01-15T12:00:00.000Z", comment: "too dear" };
    expect(recordOf(run).output).toEqual({ approved: false, ...vote, votes: [{ ...vote, decision: "deny" }] });
  });

  test("counts one person once, and ends at one denial", async () => {
    const { run } = await begin(approval({ required: 2 }));
    expect(await decide(run, "it", approve("ada"))).toMatchObject({ decided: false });
    expect(await decide(run, "it", approve("ada"))).toEqual({ type: "repeated" });
    await decide(run, "it", deny("bo"));
    await run.runUntil();
    expect(run.state).toMatchObject({ status: "refused", error: expect.stringContaining("denied by bo") });
  });

  test("takes one path when an approval and a denial come together", async () => {
    const { run } = await begin(approval());
    const id = String(run.openGates[0]?.id);
    expect([run.cast(id, approve()).type, run.cast(id, deny()).type]).toEqual(["counted", "closed"]);
    await run.runUntil();
    expect(run.state.status).toBe("completed");
  });

  test("keeps a decision that came in time, though the run hears of it after the deadline", async () => {
    const { run } = await begin(approval({ timeout: "1m" }));
    const id = String(run.openGates[0]?.id);
    run.send({ type: "alarm", at: EPOCH + 120_000 });
    run.cast(id, approve());
    await run.runUntil();
    expect(run.commands.map(({ type }) => type)).toContain("expire-gate");
    expect(run.state.status).toBe("completed");
  });

  test("refuses the whole run when denied inside a tolerant body", async () => {
    const body = { steps: { gate: { kind: "approval", question: "Ship?" } } };
    const { run } = await begin(around({ kind: "foreach", over: [1, 2], on_error: "continue", body }));
    await decide(run, "it[1].gate", deny());
    await run.runUntil();
    expect([run.state.status, run.openGates]).toEqual(["refused", []]);
  });

  test("fails at once if too few people are named", async () => {
    const step = { kind: "approval", question: "Ship?", required: 2, to: { ids: ["ada", "ada"] } };
    expect(await failureOf(step)).toContain("names only 1");
  });

  test("fails if its details pass the limit", async () => {
    const step = { kind: "approval", question: "Ship?", details: "{{ inputs.text }}" };
    expect(await failureOf(step, { text: "x".repeat(2 ** 20) })).toContain("limit of 1 MiB");
  });
});

describe("a human gate", () => {
  test("times out after a day", async () => {
    const { steps, elapsedMs } = await play(around({ kind: "human", question: "Name?" }));
    expect([steps.it?.status, elapsedMs]).toEqual(["timeout", DAY_MS]);
  });

  test("prefers on_timeout to on_error", async () => {
    const { output } = await play(
      flow(`
        ask: {kind: human, depends_on: start, question: Name, timeout: 1h, on_timeout: late, on_error: "goto:broken"}
        late: {kind: finish, output: late}
        broken: {kind: finish, output: broken}`),
    );
    expect(output).toBe("late");
  });

  test("hands its schema and its audience to whoever takes the answer", async () => {
    const fields = { schema: { enum: "{{ inputs.options }}" }, to: { role: "operator", labels: { team: "a" } } };
    const { run } = await begin(around({ kind: "human", question: "Which?", ...fields }), {
      inputs: { options: [1, 2] },
    });
    expect(run.openGates).toMatchObject([
      { schema: { enum: [1, 2] }, to: { roles: ["operator"], labels: { team: "a" } } },
    ]);
  });

  test("in iteration two is not answered by a repeat of the answer to iteration one", async () => {
    const body = { steps: { ask: { kind: "human", question: "More?" } } };
    const { run } = await begin(around({ kind: "iterate", max_iterations: 2, body }));
    const { id = "", ticket = "" } = run.openGates[0] ?? {};
    const votes = [{ type: "answer", by: "ops", at: EPOCH, answer: "one", override: false } as const];
    run.cast(id, reply("one"));
    run.send({ type: "gate", ticket, outcome: { type: "decided", votes } }, 10);
    await run.runFor(1000);
    expect(run.cast(id, reply("one")).type).toBe("closed");
    expect([run.state.status, run.openGates.map(({ step }) => step)]).toEqual(["suspended", ["it[1].ask"]]);
  });
});
