import { afterAll, beforeAll, expect, test } from "vitest";
import { Remote } from "../support/remote.ts";
import { atRest, sql } from "../support/restate.ts";
import { chain, type Served, serve } from "../support/stepwell.ts";

const ELEMENTS = 2000;

let served: Served;
let remote: Remote;
beforeAll(async () => {
  [served, remote] = await Promise.all([serve(), Remote.start()]);
});
afterAll(() => Promise.all([served?.dispose(), remote?.close()]));

const ended = (id) => served.ok("GET", `/v1/runs/${id}?wait=200s`);

test("a large fan-out makes each call once, keeps their order, and keeps its state small", {
  timeout: 240_000,
}, async () => {
  const each = {
    kind: "foreach",
    over: `\${ [1..${ELEMENTS}] }`,
    batch: { parallel: 8 },
    body: { steps: { call: remote.post("/element", { json: "{{ item }}" }) } },
  };
  await served.define("wide", chain({ each }, "${ source.json.body }"));
  const { id } = await served.begin("wide");
  const run = await ended(id);
  expect(run).toMatchObject({ status: "completed", output: Array.from({ length: ELEMENTS }, (_, at) => at + 1) });
  expect([remote.calls.length, new Set(remote.calls.map(({ key }) => key)).size]).toEqual([ELEMENTS, ELEMENTS]);
  const [state] = await sql(served, `SELECT value_length FROM state WHERE service_key = '${id}' AND key = 'run'`);
  expect(state.value_length).toBeLessThan(100_000);
});

test("a run whose state outgrows its limit fails, names the limit and lets go of its gate", {
  timeout: 240_000,
}, async () => {
  // An output this small stays in the state for as long as its body is open.
  const hoard = Array.from({ length: 20 }, (_, at) => [`keep${at}`, { kind: "template", text: "x".repeat(2000) }]);
  const body = { steps: { ...Object.fromEntries(hoard), nap: { kind: "sleep", duration: "1h" } } };
  const { steps } = chain({ each: { kind: "foreach", over: "${ [1..500] }", batch: { size: 500 }, body } });
  const gate = { kind: "approval", depends_on: "start", question: "Go on?" };
  await served.define("hoarder", { steps: { gate, ...steps } });
  const { id } = await served.begin("hoarder");
  expect(await ended(id)).toMatchObject({
    status: "failed",
    cause: "limit",
    error: "the run's state is over the limit of 16 MiB",
    steps: { gate: { status: "cancelled", attempt: 1 }, each: { status: "cancelled" } },
  });
  expect((await served.ok("GET", `/v1/approvals?run=${id}`)).approvals).toEqual([]);
  expect(await atRest(served, id)).toEqual([]);
});
