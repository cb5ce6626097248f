/** `restate.url`: Restate, the services and the gateway are three processes. The tests follow one another. */
import { once } from "node:events";
import { existsSync } from "node:fs";
import { connect } from "node:http2";
import { afterAll, expect, test, vi } from "vitest";
import { RestateClient, RestateError, UnavailableError } from "../../src/restate/client.ts";
import { Remote } from "../support/remote.ts";
import { CANARY, chain, freePort, Served, until } from "../support/stepwell.ts";
import { ownRestate } from "./own-restate.ts";
import { expectProblem, watch } from "./replies.ts";

// Most of these tests start processes, which is slow on a busy machine.
vi.setConfig({ testTimeout: 180_000 });

const APPROVE = { decision: "approve" };
const [restate, remote, servicePort] = await Promise.all([ownRestate(), Remote.start(), freePort()]);
const pay = remote.post("/pay", { headers: { Authorization: "{{secret:CANARY}}" } });
const refund = { name: "refund", ...chain({ ask: { kind: "approval", question: "Pay?" }, pay }, "paid") };
const version = (output) => ({ name: "version", ...chain({}, output) });
const hourly = {
  name: "hourly",
  steps: { tick: { kind: "schedule", every: "1h" }, done: { kind: "finish", depends_on: "tick" } },
};
const config = {
  restate: { ...restate.config, service_port: servicePort },
  revision: 2,
  workflows: [refund, version(2), hourly],
};

const processes: Served[] = [];
async function prepare(role, changes = {}, env = {}) {
  const served = new Served(await freePort(), { args: ["--role", role], env });
  served.configure({ ...config, ...changes });
  processes.push(served);
  return served;
}

// Neither has the other's secrets.
const gateway = await prepare("gateway", {}, { CANARY: "" });
const services = await prepare("services", {}, { TOKEN_ops: "" });
afterAll(() => Promise.all([...processes.map((served) => served.dispose()), restate.dispose(), remote.close()]));

const statusOf = (path) => gateway.call("GET", path).then(({ status }) => status, String);

function expectOutage(reply) {
  expectProblem(reply, 503, "");
  expect(reply.headers.get("retry-after")).toMatch(/^\d+$/);
}

test("started before Restate, a gateway is alive but not ready, until Restate and the services are up", async () => {
  const starting = [gateway.start(), services.start()];
  await until("the gateway", async () => (await statusOf("/healthz")) === 200, 90_000);
  expectOutage(await gateway.call("GET", "/readyz"));
  expectOutage(await gateway.call("POST", "/v1/workflows/version/runs"));
  restate.start();
  await Promise.all(starting);
  expect((await gateway.run("version")).output).toBe(2);
  expect([gateway, services].filter(({ dataDir }) => existsSync(dataDir))).toEqual([]);
});

test("the services open no gateway, and serve only the Restate whose key they know", async () => {
  await expect(services.call("GET", "/healthz")).rejects.toMatchObject({ cause: { code: "ECONNREFUSED" } });
  const session = connect(`http://127.0.0.1:${servicePort}`);
  const [headers] = await once(session.request({ ":path": "/discover" }), "response");
  session.destroy();
  expect(headers[":status"]).toBe(401);
});

test("any gateway serves any run, and one with a lower revision undoes nothing", async () => {
  const stale = await prepare("gateway", { revision: 1, workflows: [version(1)] });
  await stale.start();
  expect((await stale.run("version")).output).toBe(2);
  expect(stale.log).toContain("revision 2 is active");

  const keyed = { headers: { "idempotency-key": "once" } };
  const [run, again] = await Promise.all([gateway.begin("refund", {}, keyed), stale.begin("refund", {}, keyed)]);
  expect(again.id).toBe(run.id);
  const { closed } = await watch(gateway, run.id);
  expect((await stale.answer((await gateway.gates(run.id))[0], APPROVE)).status).toBe(200);
  expect((await closed).at(-1)).toMatchObject({ type: "run", status: "completed" });
  expect(remote.callsTo("/pay")).toMatchObject([{ headers: { authorization: CANARY } }]);

  await stale.define("shared", chain({}, "from the other"));
  expect((await gateway.run("shared")).output).toBe("from the other");
  expect(await stale.kill("SIGTERM")).toBe(0);
});

test("replicas share one timer for a schedule, and another that applies the same set leaves it alone", async () => {
  const startsOf = async () => (await gateway.ok("GET", "/v1/workflows/hourly")).starts;
  const before = await startsOf();
  const from = services.log.length;
  services.child.kill("SIGHUP");
  await until("the reload", () => services.log.includes("reloaded", from));
  expect(await startsOf()).toEqual(before);
  const client = new RestateClient({ ingress: restate.config.url, admin: restate.config.admin_url, prefix: "" });
  const timers = await client.query("SELECT status FROM sys_invocation WHERE target_service_name = 'StepwellAlarm'");
  await client.close();
  expect(timers).toEqual([{ status: "scheduled" }]);
});

test("deployments with their own prefixes share a Restate, and see nothing of each other", async () => {
  const address = { ...restate.config, prefix: "Other", service_port: 0 };
  const other = await prepare("all", { restate: address, revision: 0, workflows: [refund] });
  await other.start();
  const [ours, theirs] = await Promise.all([gateway.begin("refund"), other.begin("refund")]);
  await Promise.all([gateway.gates(ours.id), other.gates(theirs.id)]);
  expect(await other.runsOf("refund")).toMatchObject([{ id: theirs.id }]);
  expect((await other.ok("GET", "/v1/approvals")).approvals).toMatchObject([{ run: theirs.id }]);
  expectProblem(await gateway.call("GET", `/v1/runs/${theirs.id}`), 404, "no run");
  expectProblem(await other.call("GET", "/v1/workflows/version"), 404, "no workflow");
  await other.kill();
});

test("restate.token and a path go with each request; a refused token is an outage, and a failed handler is none", async () => {
  const proxy = `${remote.url}/restate/`;
  const client = new RestateClient({ ingress: proxy, admin: proxy, token: "stale", prefix: "Stepwell" });
  remote.on("/restate/query", (response) => response.writeHead(401).end());
  await expect(client.query("SELECT 1")).rejects.toBeInstanceOf(UnavailableError);
  expect(remote.callsTo("/restate/query")).toMatchObject([{ headers: { authorization: "Bearer stale" } }]);
  const failed = { "x-restate-error-source": "invocation" };
  remote.on("/restate/StepwellRun/a/view", (response) => response.writeHead(500, failed).end());
  await expect(client.call("Run", "a", "view", null)).rejects.toBeInstanceOf(RestateError);
  await client.close();
});

test("while Restate is down every route answers 503 with Retry-After, and nothing is lost", async () => {
  const run = await gateway.begin("refund");
  const [gate] = await gateway.gates(run.id);
  const requests = [
    ["GET", "/readyz"],
    ["GET", "/v1/workflows"],
    ["PUT", "/v1/workflows/late", chain({})],
    ["POST", "/v1/workflows/version/runs"],
    ["GET", "/v1/runs"],
    ["GET", `/v1/runs/${run.id}`],
    ["GET", `/v1/runs/${run.id}/events`],
    ["GET", "/v1/approvals"],
    ["POST", `/v1/approvals/${gate.id}`, APPROVE],
    ["POST", `/v1/runs/${run.id}/cancel`],
  ];
  const stream = await watch(gateway, run.id);
  await until("the history", () => stream.events.at(-1)?.status === "suspended");
  const broken = expect(stream.closed).rejects.toThrow("terminated");
  await restate.kill();
  await broken;
  for (const request of requests) expectOutage(await gateway.call(...request));
  expect(await statusOf("/healthz")).toBe(200);

  // Restate's ports open before it can serve, and that is an outage too.
  restate.start();
  await Promise.all(
    ["/v1/runs", "/v1/approvals", `/v1/runs/${run.id}`, "/readyz"].map((path) =>
      until(path, async () => {
        const reply = await gateway.call("GET", path);
        return reply.status === 200 || expectOutage(reply);
      }),
    ),
  );
  const resumed = await watch(gateway, run.id, { "last-event-id": stream.events.at(-1).eventId });
  expect((await gateway.answer(gate, APPROVE)).status).toBe(200);
  expect((await resumed.closed)[0]).toMatchObject({ type: "gate.decided" });
  expect((await gateway.get(run.id)).output).toBe("paid");
});

test("while the services are down the gateway is not ready, and a request waits for their return", async () => {
  expect(await services.kill("SIGTERM")).toBe(0);
  // A busy machine can take longer to start a process than the 30 s that a request waits.
  async function request() {
    const sentAt = Date.now();
    const keyed = { headers: { "idempotency-key": "patient" } };
    const reply = await gateway.call("POST", "/v1/workflows/version/runs", {}, keyed);
    return reply.status === 503 && Date.now() - sentAt > 25_000 ? request() : reply;
  }
  const waiting = request();
  expectOutage(await gateway.call("GET", "/readyz"));
  await services.start();
  const { status, json } = await waiting;
  expect([status, (await gateway.ended(json.id)).output]).toEqual([202, 2]);
});

test("a Restate that does not know the services is an outage, not a fault of the gateway", async () => {
  services.child.kill("SIGSTOP");
  await restate.kill();
  restate.start("empty");
  await until("Restate", () =>
    fetch(`${restate.config.url}/restate/health`).then(
      ({ ok }) => ok,
      () => false,
    ),
  );
  for (const path of ["/readyz", "/v1/workflows", "/v1/runs/any"]) expectOutage(await gateway.call("GET", path));
});

test("the services register again with a Restate that has lost its data, and bring the workflows", async () => {
  services.child.kill("SIGCONT");
  await until("the workflow", async () => (await statusOf("/v1/workflows/version")) === 200, 90_000);
  expect((await gateway.run("version")).output).toBe(2);
  expect(services.log).toContain("was its data lost?");
});
