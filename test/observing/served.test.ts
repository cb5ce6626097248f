import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { Remote } from "../support/remote.ts";
import { Api, CANARY, chain, freePort, serve, tokenOf, until } from "../support/stepwell.ts";
import { startCollector } from "./collector.ts";

const folder = mkdtempSync(join(tmpdir(), "stepwell-test-"));
const probe = join(folder, "probe.cjs");
writeFileSync(
  probe,
  `process.on("exit", () => console.log("tracing modules:", Object.keys(require.cache).filter((path) => path.includes("@opentelemetry")).length))`,
);

const [collector, remote, metricsPort] = await Promise.all([startCollector(), Remote.start(), freePort()]);
const env = {
  OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
  OTEL_BSP_SCHEDULE_DELAY: "50",
  STEPWELL_LOG: "debug",
  NODE_OPTIONS: `--require ${probe}`,
};
const ask = { kind: "approval", question: "Go on?" };
const workflows = [
  { name: "inner", ...chain({ ping: remote.post("/inner") }) },
  { name: "gated", ...chain({ ask, pay: remote.post("/pay") }) },
  {
    name: "boot",
    steps: {
      boot: { kind: "once" },
      ping: remote.post("/boot", { depends_on: "boot" }),
      done: { kind: "finish", depends_on: "ping" },
    },
  },
];
const served = await serve({ workflows }, { env, args: ["--metrics-listen", String(metricsPort)] });
afterAll(async () => {
  await Promise.all([served.dispose(), remote.close(), collector.close()]);
  rmSync(folder, { recursive: true });
});

const CALLER = "00f067aa0ba902b7";
function traced(flags = "01") {
  const trace = randomBytes(16).toString("hex");
  return { trace, headers: { traceparent: `00-${trace}-${CALLER}-${flags}` } };
}

const spanOf = (trace, name) =>
  until(`the span "${name}"`, () => collector.spans.find((span) => span.trace === trace && span.name === name));
const linesOf = (id) =>
  served.log.split("\n").flatMap((line) => (line.includes('"event":') && line.includes(id) ? JSON.parse(line) : []));
const START = "POST /v1/workflows/:name/runs";

test("one trace leads from the caller through the gateway, bodies and a child run to the remote server", async () => {
  const steps = {
    each: { kind: "foreach", over: [1, 2], body: { steps: { get: remote.post("/each") } } },
    child: { kind: "workflow", name: "inner" },
  };
  await served.define("outer", chain(steps));
  const { trace, headers } = traced();
  const run = await served.run("outer", {}, { headers });
  const [outer, inner] = [`${START} > run outer`, `${START} > run outer > step child > run inner`];
  const below = (above, ...paths) => paths.map((path) => `${above} > step ${path}`);
  const element = ["each > step each.get", "each > step each.get > POST"];
  await expect
    .poll(() => collector.pathsIn(trace))
    .toEqual(
      [
        ...[START, outer, ...below(outer, "start", "each", ...element, ...element, "child", "done")],
        ...[inner, ...below(inner, "start", "ping", "ping > POST", "done")],
      ].sort(),
    );
  expect(await spanOf(trace, START)).toMatchObject({ parent: CALLER, service: "stepwell" });

  const step = await spanOf(trace, "step ping");
  const call = collector.spans.find(({ parent }) => parent === step.id);
  expect(remote.callsTo("/inner")[0].headers.traceparent).toBe(`00-${trace}-${call.id}-01`);
  expect(call.attributes).toMatchObject({ "http.response.status_code": 200, "server.address": "127.0.0.1" });
  expect([step.from, call.from, call.to, step.to]).toEqual([step.from, call.from, call.to, step.to].sort());
  expect(linesOf(run.id).at(-1)).toMatchObject({ event: "run.ended", status: "completed", trace_id: trace });
});

test("a run that no request started is the root of its own trace", async () => {
  const [, trace] = (await remote.called("/boot")).headers.traceparent.split("-");
  expect((await spanOf(trace, "run boot")).parent).toBe("");
  expect(collector.pathsIn(trace)).toContain("run boot > step ping > POST");
});

test("a caller's choice not to sample holds for the whole run", async () => {
  const [unsampled, sampled] = [traced("00"), traced()];
  await served.run("inner", {}, { headers: unsampled.headers });
  expect(remote.callsTo("/inner").at(-1).headers.traceparent).toMatch(new RegExp(`^00-${unsampled.trace}-\\w{16}-00$`));
  await served.run("inner", {}, { headers: sampled.headers });
  await spanOf(sampled.trace, START);
  expect(collector.pathsIn(unsampled.trace)).toEqual([]);
});

test("no secret, token or input is in a span, a line, a metric or the trail", async () => {
  remote.on("/echo", (response, { headers }) => response.writeHead(500).end(`refused ${headers.authorization}`));
  remote.on("/register", (response, { headers }) => response.writeHead(400).end(`bad ${headers["x-callback"]}`));
  const steps = {
    register: remote.post("/register", { headers: { "X-Callback": "{{ steps.hook.url }}" }, on_error: "continue" }),
    hook: { kind: "wait", on: "webhook" },
    echo: remote.post("/echo?note={{ inputs.note }}", { headers: { Authorization: "Bearer {{secret:CANARY}}" } }),
  };
  await served.define("leaky", chain(steps));
  const { trace, headers } = traced();
  const { id } = await served.begin("leaky", { note: "private-4417" }, { headers });
  const callback = (await remote.called("/register")).headers["x-callback"];
  await until("the callback", async () => (await fetch(callback, { method: "POST" })).ok);
  expect((await spanOf(trace, "run leaky")).error).toContain("refused Bearer ***");
  const failure = await until("its line", () => linesOf(id).find(({ step }) => step === "echo"));
  expect(failure).toMatchObject({ level: "warn", workflow: "leaky", error: expect.stringContaining("***") });

  const scraped = await new Api(`http://127.0.0.1:${metricsPort}`).call("GET", "/metrics", undefined, { as: null });
  expect(scraped.text).toContain('stepwell_runs_ended_total{workflow="leaky",status="failed"} 1');
  const trail = await served.call("GET", "/v1/audit");
  expect(trail.text).toContain(id);
  const places = { spans: Buffer.concat(collector.bodies), log: served.log, metrics: scraped.text, trail: trail.text };
  for (const hidden of [CANARY, tokenOf("ops"), "private-4417", callback.slice(-16)])
    expect(
      Object.keys(places).filter((name) => places[name].includes(hidden)),
      hidden,
    ).toEqual([]);
});

test("a run that a SIGKILL catches keeps its trace, and repeats no span or line", async () => {
  const { trace, headers } = traced();
  const release = remote.hold("/pay");
  const { id } = await served.begin("gated", {}, { headers });
  await served.answer((await served.gates(id))[0], { decision: "approve" });
  await remote.called("/pay");
  await spanOf(trace, "step ask");
  await until("the vote's record", async () => (await served.ok("GET", `/v1/audit?run=${id}`)).acts.length === 2);
  await served.kill();
  release();
  await served.start();
  await spanOf(trace, "run gated");
  const steps = ["ask", "done", "pay", "pay > POST", "start"].map((path) => `${START} > run gated > step ${path}`);
  expect(collector.pathsIn(trace)).toEqual([START, `${START} > run gated`, ...steps]);
  await until("the last line", () => linesOf(id).some(({ event }) => event === "run.ended"));
  const lines = linesOf(id).map(({ event, step }) => `${event} ${step}`);
  expect(lines).toEqual([...new Set(lines)]);
  // The restart has applied the same configuration again.
  expect((await served.ok("GET", "/v1/audit?workflow=gated")).acts.map(({ by, action }) => [by, action])).toEqual([
    ["ops", "gate.approved"],
    ["ops", "run.started"],
    [null, "workflow.created"],
  ]);
}, 120_000);

test("with no endpoint, no tracing library is loaded and no trace is passed on", async () => {
  const loadedBy = async () => {
    served.log = "";
    await served.kill("SIGTERM");
    return until("the probe", () => Array.from(served.log.matchAll(/tracing modules: (\d+)/g)).at(-1)?.[1]);
  };
  expect(await loadedBy()).not.toBe("0");
  env.OTEL_EXPORTER_OTLP_ENDPOINT = "";
  await served.start();
  await served.run("inner", {}, { headers: traced().headers });
  expect(remote.callsTo("/inner").at(-1).headers.traceparent).toBeUndefined();
  await served.ok("GET", "/metrics");
  expect(await loadedBy()).toBe("0");
}, 120_000);
