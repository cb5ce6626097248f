import { afterAll, expect, test } from "vitest";
import { chain, serve, tokenOf } from "../support/stepwell.ts";
import { expectProblem } from "./replies.ts";

const done = { kind: "finish", depends_on: "boot" };
const workflows = [
  { name: "open", ...chain({}, "{{ inputs }}") },
  {
    name: "gated",
    ...chain({ ask: { kind: "approval", question: "Go on?" } }, null, { concurrency: { max_runs: "unlimited" } }),
  },
  { name: "finance", ...chain({}, null, { access: { labels: { team: "finance" } } }) },
  { name: "agents", ...chain({}, null, { access: { roles: "agent", ids: ["bot", "bob"] } }) },
  { name: "boot", steps: { boot: { kind: "once" }, done } },
];
const api = await serve({ workflows, streams: { orders: {} }, limits: { inline_max_bytes: 64 } });
afterAll(() => api.dispose());

/** What a path's placeholder stands for, made afresh for a run that `as` starts. */
const MAKE = {
  run: async (as) => (await api.run("open", {}, { as })).id,
  waiting: async (as) => (await api.begin("gated", {}, { as })).id,
  gate: async (as) => (await api.gates(await MAKE.waiting(as)))[0].id,
  artifact: async (as) => (await api.run("open", { text: "x".repeat(5000) }, { as })).output.$artifact,
  runtime: async () => (await api.define("runtime", chain({}))).name,
};

const APPROVE = { decision: "approve" };
const DOCUMENT = { name: "runtime", ...chain({}) };
/** An operator, a user with the label `team: finance`, one without, an agent, and an agent with grants. */
const CALLERS = ["ops", "alice", "bob", "bot", "trusted"];
const OK = "2xx";

// `{own …}` is the caller's, and `{alice's …}` is hers.
test.each([
  ["GET /v1/workflows/open", [OK, OK, OK, OK, OK]],
  ["GET /v1/workflows/finance", [OK, OK, 404, 404, 404]],
  ["GET /v1/workflows/agents", [OK, 404, 404, OK, 404]],
  ["POST /v1/workflows/open/runs", [OK, OK, OK, OK, OK]],
  ["POST /v1/workflows/finance/runs", [OK, OK, 404, 404, 404]],
  ["POST /v1/workflows/agents/runs", [OK, 404, 404, OK, 404]],
  ["POST /v1/workflows/boot/runs", [OK, 403, 403, 403, 403]],
  ["PUT /v1/workflows/runtime", [OK, 403, 403, 403, 403], DOCUMENT],
  ["DELETE /v1/workflows/{own runtime}", [OK, 403, 403, 403, 403]],
  ["POST /v1/workflows/open/disarm", [OK, 403, 403, 403, 403]],
  ["POST /v1/workflows/open/arm", [OK, 403, 403, 403, 403]],
  ["POST /v1/validate", [OK, 403, 403, 403, 403], DOCUMENT],
  ["GET /v1/runs/{own run}", [OK, OK, OK, OK, OK]],
  ["GET /v1/runs/{alice's run}", [OK, OK, 404, 404, 404]],
  ["GET /v1/runs/{alice's run}/definition", [OK, OK, 404, 404, 404]],
  ["GET /v1/runs/{alice's run}/steps", [OK, OK, 404, 404, 404]],
  ["GET /v1/runs/{alice's run}/events", [OK, OK, 404, 404, 404]],
  ["GET /v1/artifacts/{own artifact}", [OK, OK, OK, OK, OK]],
  ["GET /v1/artifacts/{alice's artifact}", [OK, OK, 404, 404, 404]],
  ["POST /v1/streams/orders/events", [OK, 403, 403, 403, OK], { subject: "a" }],
  ["POST /v1/runs/{own waiting}/cancel", [OK, OK, OK, 403, OK]],
  ["POST /v1/runs/{alice's waiting}/cancel", [OK, OK, 404, 404, 404]],
  ["POST /v1/signals", [OK, 403, 403, 403, OK], { name: "go" }],
  ["GET /v1/approvals/{own gate}", [OK, OK, OK, OK, OK]],
  ["GET /v1/approvals/{alice's gate}", [OK, OK, 404, 404, 404]],
  ["POST /v1/approvals/{own gate}", [OK, OK, OK, 403, 403], APPROVE],
  ["POST /v1/approvals/{alice's gate}", [OK, OK, 404, 403, 403], APPROVE],
])("%s answers the five callers %j", async (route, statuses, body = undefined) => {
  const [, method, path] = /(\w+) (.*)/.exec(route);
  const [placeholder = "", whose, thing] = /\{(own|alice)\S* (\w+)\}/.exec(path) ?? [];
  const replies = await Promise.all(
    CALLERS.map(async (as) => {
      const id = thing ? await MAKE[thing](whose === "own" ? as : whose) : "";
      return () => api.call(method, path.replace(placeholder, id), body, { as });
    }),
  ).then((calls) => Promise.all(calls.map((call) => call())));
  expect(replies.map(({ status }) => (status < 300 ? OK : status))).toEqual(statuses);
});

const list = async (what, as) => (await api.ok("GET", `/v1/${what}`, undefined, { as }))[what];

test.each([
  ["ops", ["agents", "boot", "finance", "gated", "open"]],
  ["alice", ["boot", "finance", "gated", "open"]],
  ["bob", ["boot", "gated", "open"]],
  ["bot", ["agents", "boot", "gated", "open"]],
])("%s is shown the workflows %j", async (as, names) =>
  expect((await list("workflows", as)).map(({ name }) => name).filter((name) => name !== "runtime")).toEqual(names),
);

test("listings hold only the caller's own runs and gates, unless that is an operator", async () => {
  const gates = await Promise.all(["alice", "bob", "bot"].map(MAKE.gate));
  for (const [index, as] of ["alice", "bob", "bot"].entries()) {
    expect(new Set((await list("runs", as)).map(({ principal }) => principal))).toEqual(new Set([as]));
    const seen = (await list("approvals", as)).map(({ id }) => id);
    expect(gates.filter((id) => seen.includes(id))).toEqual([gates[index]]);
  }
  expect((await list("approvals", "ops")).map(({ id }) => id)).toEqual(expect.arrayContaining(gates));
  expect((await list("runs", "ops")).map(({ principal }) => principal)).toContain("bob");
});

test("someone else's run is refused in the same words as an unknown one, and is not touched", async () => {
  const id = await MAKE.waiting("alice");
  const cancel = async (run) => (await api.call("POST", `/v1/runs/${run}/cancel`, {}, { as: "bob" })).text;
  expect((await cancel(id)).replace(id, "unknown")).toBe(await cancel("unknown"));
  await api.answer((await api.gates(id))[0], APPROVE);
  expect((await api.ended(id)).status).toBe("completed");
});

test("only a whole, valid bearer token is taken", async () => {
  const sending = (authorization) => api.call("GET", "/v1/runs", undefined, { headers: { authorization } });
  expect((await sending(`bearer  ${tokenOf("ops")}`)).status).toBe(200);
  for (const token of [tokenOf("nobody"), tokenOf("ops").slice(0, -1), `${tokenOf("ops")}0`])
    expectProblem(await sending(`Bearer ${token}`), 401, "not valid");
  for (const header of ["Bearer", tokenOf("ops"), `Basic ${tokenOf("ops")}`])
    expectProblem(await sending(header), 401, "send a token");
  expect(api.log).not.toContain(tokenOf("ops"));
});
