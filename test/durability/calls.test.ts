import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { MIB } from "../../src/values/limits.ts";
import { serveForced } from "../support/forced.ts";
import { Remote } from "../support/remote.ts";
import { atRest, sql } from "../support/restate.ts";
import { chain, until } from "../support/stepwell.ts";

describe.each(["quick", "effect"] as const)("a call on the %s path", (path) => {
  let api: Awaited<ReturnType<typeof serveForced>>;
  let remote: Remote;
  beforeAll(async () => {
    [api, remote] = await Promise.all([serveForced({ path }), Remote.start()]);
  });
  afterAll(() => Promise.all([api?.dispose(), remote?.close()]));

  async function begin(name, workflow) {
    await api.define(name, workflow);
    return (await api.begin(name)).id;
  }

  /** A call that never ends by itself, in a lane beside `other`. */
  const beside = (name, other) => ({
    steps: {
      start: { kind: "manual" },
      call: remote.post(`/${name}`, { depends_on: "start", timeout: "1h" }),
      other: { depends_on: "start", ...other },
      done: { kind: "finish", depends_on: "other" },
    },
  });

  const hungUp = (call) => until("the call to be aborted", () => call.state === "dropped");

  describe.concurrent("that hangs", () => {
    test("lets go of the run, and is made once", async () => {
      const release = remote.hold("/late");
      const id = await begin("late", chain({ call: remote.post("/late", { json: 7 }) }, "${ source.json.body }"));
      await remote.called("/late");
      await atRest(api, id);
      release();
      expect(await api.ended(id)).toMatchObject({ status: "completed", output: 7 });
      expect(remote.callsTo("/late")).toHaveLength(1);
    });

    test.for([
      ["at once", false],
      ["after its slice has ended", true],
    ])("is aborted by a cancel that comes %s", async ([, waits]) => {
      const name = `cancelled-${waits}`;
      remote.hold(`/${name}`);
      const id = await begin(name, chain({ call: remote.post(`/${name}`, { timeout: "1h" }) }));
      const call = await remote.called(`/${name}`);
      if (waits) await atRest(api, id);
      await api.ok("POST", `/v1/runs/${id}/cancel`);
      expect(await api.ended(id)).toMatchObject({ status: "cancelled", steps: { call: { status: "cancelled" } } });
      await hungUp(call);
      expect(remote.callsTo(`/${name}`)).toHaveLength(1);
    });

    test("does not hold up an answer, and is aborted when the run ends", async () => {
      remote.hold("/answered");
      const id = await begin("answered", beside("answered", { kind: "approval", question: "Go on?" }));
      const call = await remote.called("/answered");
      await api.answer((await api.gates(id))[0], { decision: "approve" });
      expect((await api.ended(id)).status).toBe("completed");
      await hungUp(call);
    });

    test("does not hold up a timer", async () => {
      remote.hold("/timed");
      const id = await begin("timed", beside("timed", { kind: "sleep", duration: "300ms" }));
      expect(await api.ended(id)).toMatchObject({ status: "completed", steps: { call: { status: "cancelled" } } });
    });

    test("is not left open when its own slice goes on to cancel it", async () => {
      remote.hold("/overtaken");
      const branches = {
        slow: { steps: { call: remote.post("/overtaken", { timeout: "1h" }) } },
        fast: { steps: { nothing: { kind: "noop" } } },
      };
      const steps = { race: { kind: "race", branches }, after: remote.post("/after?ms=200") };
      expect((await api.ended(await begin("overtaken", chain(steps)))).status).toBe("completed");
      for (const call of remote.callsTo("/overtaken")) await hungUp(call);
    });

    test("is aborted when it loses a race, while the run goes on", async () => {
      remote.hold("/loser");
      const win = remote.hold("/winner");
      const branch = (name) => ({ steps: { call: remote.post(`/${name}`, { timeout: "1h" }) } });
      const race = { kind: "race", branches: { loser: branch("loser"), winner: branch("winner") } };
      const id = await begin("race", chain({ race, nap: { kind: "sleep", duration: "1h" } }));
      const call = await remote.called("/loser");
      win();
      await hungUp(call);
      expect((await api.reaches(id, "suspended")).steps.race.output.winner).toBe("winner");
    });

    test("is tried again after its timeout with the same key, so a server that committed pays once", async () => {
      const paid = new Map();
      remote.on("/pay", (response, { key }) => {
        if (paid.has(key)) response.end(paid.get(key));
        else paid.set(key, `receipt ${paid.size + 1}`);
      });
      const pay = remote.post("/pay", { timeout: "1500ms", retry: { max: 5 } });
      const id = await begin("pay", chain({ pay }, "{{ steps.pay.output.body }}"));
      expect(await api.ended(id)).toMatchObject({ status: "completed", output: "receipt 1" });
      expect(paid.size).toBe(1);
      expect(remote.callsTo("/pay")[0].state).toBe("dropped");
    });
  });

  test("that is answered with 40 MiB fails clearly, and is not tried again", async () => {
    const id = await begin("huge", chain({ call: remote.post(`/huge?size=${40 * MIB}`, { retry: { max: 3 } }) }));
    const run = await api.ended(id);
    expect(run).toMatchObject({ status: "failed", error: expect.stringContaining("over the limit of 16 MiB") });
    expect(remote.callsTo("/huge")).toHaveLength(1);
  });

  test("whose reply is too large for Restate only as JSON fails clearly", async () => {
    remote.on("/escaped", (response) => response.end(Buffer.alloc(6 * MIB, 1)));
    const run = await api.ended(await begin("escaped", chain({ call: remote.post("/escaped") })));
    expect(run).toMatchObject({ status: "failed", error: expect.stringContaining("as JSON, the reply is over") });
  });

  test("whose reply is as large as the limit allows is made once, and can be read after a wait", async () => {
    const steps = { call: remote.post(`/large?size=${16 * MIB}`), nap: { kind: "sleep", duration: "1ms" } };
    const run = await api.ended(await begin("large", chain(steps, "CEL: steps.call.output.body.endsWith('x')")));
    expect(run).toMatchObject({ status: "completed", output: true });
    expect(run.steps.call.output.size).toBeGreaterThan(16 * MIB);
    expect(remote.callsTo("/large")).toHaveLength(1);
  });

  test("whose server calls back before it replies is heard in a new body, a new pass and a compensation", async () => {
    const statuses = [];
    remote.on("/ask", async (response, { body }) => {
      statuses.push((await fetch(body.url, { method: "POST" })).status);
      response.end();
    });
    const ask = remote.post("/ask", { json: { url: "{{ steps.paid.url }}" } });
    const paid = { kind: "webhook.wait", depends_on: "ask", timeout: "20s" };
    const body = { steps: { ask, paid } };
    const steps = {
      each: { kind: "foreach", over: [1, 2, 3], batch: { parallel: 2 }, body, compensate: { kind: "subgraph", body } },
      loop: { kind: "iterate", max_iterations: 2, body },
      ask,
      paid,
      count: { kind: "assign", value: [1], writes: "passes", mode: "append" },
      again: { kind: "switch", on: "CEL: size(vars.passes)", cases: { 1: "ask", 2: "stop" } },
      stop: { kind: "fail", message: "undo" },
    };
    await api.define("early", chain(steps));
    const run = await api.run("early");
    expect(run).toMatchObject({ status: "failed", steps: { each: { compensation: { status: "done" } } } });
    expect(statuses).toEqual(Array(8).fill(202));
    expect(run.steps.paid.output.webhook_received).toBe(true);
  });

  test("leaves no invocation behind, and no complaint in the log", async () => {
    const unfinished = "SELECT target, status FROM sys_invocation WHERE status NOT IN ('scheduled', 'completed')";
    await expect.poll(() => sql(api, unfinished)).toEqual([]);
    expect(api.complaints).toEqual([]);
  });
});
