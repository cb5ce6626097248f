/** Restate replays every handler here at each await, so whatever a replay would repeat shows. */
import { afterAll, expect, test } from "vitest";
import { serveForced } from "../support/forced.ts";
import { Remote } from "../support/remote.ts";
import { chain } from "../support/stepwell.ts";

const [api, remote] = await Promise.all([serveForced({ replay: true, path: "quick" }), Remote.start()]);
afterAll(() => Promise.all([api.dispose(), remote.close()]));

const metrics = async (about) =>
  (await api.call("GET", "/metrics")).text
    .split("\n")
    .filter((line) => line.includes(about) && !/_(bucket|sum)/.test(line));
const trail = async (query = "") => (await api.ok("GET", `/v1/audit?${query}`)).acts;
const told = async (query) => (await trail(query)).map(({ by, action }) => `${by} ${action}`).reverse();

test("a replayed run is logged and counted once", async () => {
  remote.on("/flaky", (response) => response.writeHead(remote.callsTo("/flaky").length > 1 ? 200 : 503).end());
  const steps = {
    flaky: remote.post("/flaky", { retry: { max: 1, backoff: "10ms" } }),
    ask: { kind: "approval", question: "Go on?" },
    note: { kind: "emit", note: "approved" },
  };
  await api.define("counted", chain(steps));
  const { id } = await api.begin("counted", {}, { as: "alice" });
  const [gate] = await api.gates(id);
  await expect
    .poll(() => metrics('workflow="counted"'))
    .toEqual(
      expect.arrayContaining([
        'stepwell_runs_live{workflow="counted",status="suspended"} 1',
        'stepwell_gates_open{workflow="counted"} 1',
      ]),
    );
  await api.answer(gate, { decision: "approve" });
  await api.ended(id);

  const logged = () =>
    api.events.filter(({ run }) => run === id).map(({ event, step = "" }) => `${event} ${step}`.trim());
  await expect
    .poll(() => logged().sort())
    .toEqual(
      [
        ...["run.started", "step.retrying flaky", "gate.opened ask", "gate.approved ask", "note note", "run.ended"],
        ...["start", "flaky", "ask", "note", "done"].map((step) => `step.ended ${step}`),
      ].sort(),
    );
  expect(await metrics('workflow="counted"')).toEqual([
    'stepwell_runs_started_total{workflow="counted"} 1',
    'stepwell_runs_ended_total{workflow="counted",status="completed"} 1',
    'stepwell_run_duration_seconds_count{workflow="counted"} 1',
    ...["manual", "http", "approval", "emit", "finish"].map(
      (kind) => `stepwell_steps_ended_total{workflow="counted",kind="${kind}",status="done"} 1`,
    ),
    'stepwell_step_retries_total{workflow="counted",kind="http"} 1',
  ]);
  expect(await metrics('type="http"')).toEqual(['stepwell_call_duration_seconds_count{type="http",outcome="reply"} 2']);
  expect([...api.replayed]).toEqual(expect.arrayContaining(["start", "event", "cast", "record"]));
  expect(api.complaints).toEqual([]);
});

test("the trail has who started, paused, voted, cancelled and retried, once each, and no refused attempt", async () => {
  await api.define("voted", chain({ ask: { kind: "approval", question: "Pay?", required: 2 } }));
  const { id } = await api.begin("voted", {}, { as: "alice" });
  const [gate] = await api.gates(id);
  await api.ok("POST", `/v1/runs/${id}/pause`, { reason: "checking" }, { as: "alice" });
  await api.reaches(id, "paused");
  await api.ok("POST", `/v1/runs/${id}/resume`);
  await api.reaches(id, "suspended");
  await api.answer(gate, { decision: "approve", comment: 'it\'s ,"by":"bob", fine' }, "ops2");
  expect((await api.answer(gate, { decision: "approve" }, "ops2")).status).toBe(409);
  expect((await api.call("POST", `/v1/runs/${id}/cancel`, {}, { as: "bob" })).status).toBe(404);
  await api.ok("POST", `/v1/runs/${id}/cancel`, { reason: "wrong order" }, { as: "alice" });
  await api.ended(id);
  const retried = await api.ok("POST", `/v1/runs/${id}/retry`);

  // The gate was never decided, so its one vote is in no history.
  const acts = ["alice run.started", "alice run.paused", "ops run.resumed", "ops2 gate.approved"];
  acts.push("alice run.cancelled", "ops run.retried");
  await expect.poll(() => told(`run=${id}`)).toEqual(acts);
  expect(await told("workflow=voted")).toEqual(["ops workflow.created", ...acts]);
  expect(await trail("action=run.cancelled")).toMatchObject([
    { workflow: "voted", details: { reason: "wrong order" } },
  ]);
  expect(await trail("action=run.retried")).toMatchObject([{ details: { retried_as: retried.id } }]);
  expect(await trail("by=ops2")).toMatchObject([{ details: { step: "ask", gate: gate.id } }]);
  expect(await trail("by=bob")).toEqual([]);
  expect(await trail(`by=${encodeURIComponent("' OR ''='")}`)).toEqual([]);
});

test("the trail has who changed a workflow or the deployment, and nothing for what changed nothing", async () => {
  const first = await api.define("edited", chain({}));
  await api.define("edited", chain({}));
  const second = await api.ok("PUT", "/v1/workflows/edited", chain({}, 2), { as: "ops2" });
  for (const verb of ["disarm", "disarm", "arm"]) await api.ok("POST", `/v1/workflows/edited/${verb}`);
  await api.ok("DELETE", "/v1/workflows/edited");
  for (const verb of ["pause", "resume", "resume"]) await api.ok("POST", `/v1/deployment/${verb}`);
  await expect
    .poll(() => told("limit=7"))
    .toEqual([
      ...["ops workflow.created", "ops2 workflow.changed", "ops workflow.disarmed", "ops workflow.armed"],
      ...["ops workflow.deleted", "ops deployment.paused", "ops deployment.resumed"],
    ]);
  expect(await trail("action=workflow.changed")).toMatchObject([
    { workflow: "edited", details: { hash: second.hash, earlier_hash: first.hash } },
  ]);
});

test("pages of the trail leave nothing out and repeat nothing", async () => {
  const paged = [];
  for (let cursor = ""; cursor !== null; ) {
    const { acts, next } = await api.ok("GET", `/v1/audit?limit=3&cursor=${cursor}`);
    paged.push(...acts);
    cursor = next;
  }
  expect(paged.length).toBeGreaterThan(6);
  expect(paged).toEqual(await trail("limit=1000"));
});

test.each(["/metrics", "/v1/audit"])("%s is closed to a user, an agent and a stranger", async (path) => {
  const replies = await Promise.all(["alice", "bot", null].map((as) => api.call("GET", path, undefined, { as })));
  expect(replies.map(({ status }) => status)).toEqual([403, 403, 401]);
});
