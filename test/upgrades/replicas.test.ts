/** A rolling upgrade beside a Restate of one's own: another release joins, and the first is then told to stop. */
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { balance } from "../../chaos/processes.js";
import { ownRestate } from "../gateway/own-restate.ts";
import { cleanUp } from "../support/command.ts";
import { Remote } from "../support/remote.ts";
import { chain, freePort, Served } from "../support/stepwell.ts";
import { buildOtherRelease } from "./other-release.ts";

const ELEMENTS = 60;
const [bin, restate, remote] = await Promise.all([buildOtherRelease(), ownRestate(), Remote.start()]);
const servicePorts = [await freePort(), await freePort()];
const service_url = `http://127.0.0.1:${await balance(servicePorts)}`;

const fanOut = (step) => ({
  kind: "foreach",
  over: `\${ [1..${ELEMENTS}] }`,
  batch: { parallel: 4 },
  body: { steps: { step } },
});
const STEPS = {
  slow: remote.post("/slow", { timeout: "5m" }),
  guarded: remote.post("/guarded", { on_replay: "fail", timeout: "5m" }),
  detached: remote.post("/{{ inputs.path }}"),
  busy: fanOut(remote.post("/busy?ms=40")),
  "busy-guarded": fanOut(remote.post("/busy-guarded?ms=40", { on_replay: "fail" })),
  gate: { kind: "approval", question: "Go on?" },
};
const workflows = Object.entries(STEPS).map(([name, step]) => chain({ step }, undefined, { name }));

const [first, next] = [new Served(await freePort(), {}), new Served(await freePort(), { bin })];
for (const [at, served] of [first, next].entries())
  served.configure({ workflows, restate: { ...restate.config, service_port: servicePorts[at], service_url } });
afterAll(() => Promise.all([first.dispose(), next.dispose(), restate.dispose(), remote.close()]).then(cleanUp));

const runs: Record<string, string> = {};
let exitCode: number;

beforeAll(async () => {
  const begin = async (name) => Object.assign(runs, { [name]: (await first.begin(name, { path: name })).id });
  const releases = ["/slow", "/guarded", "/detached"].map((path) => remote.hold(path));
  restate.start();
  await first.start();
  await Promise.all(["slow", "guarded", "gate"].map(begin));
  await Promise.all([remote.called("/slow"), remote.called("/guarded"), first.gates(runs.gate)]);
  await next.start();
  // So that a process takes the step for a quick one.
  for (let warming = 0; warming < 4; warming++) await first.run("detached", { path: "warming" });
  await Promise.all(["busy", "busy-guarded"].map(begin));
  await remote.called("/busy", 8);
  await begin("detached");
  await remote.called("/detached");

  const exited = first.kill("SIGTERM");
  // By then the quick call has been detached from its slice.
  await sleep(1500);
  for (const release of releases) release();
  exitCode = await exited;
}, 240_000);

test("the replica exits with 0", () => expect(exitCode).toBe(0));

test.for(["slow", "guarded", "detached"])("its %s call in flight is answered, and not sent again", async (name) => {
  expect(await next.ended(runs[name])).toMatchObject({ status: "completed" });
  expect(remote.callsTo(`/${name}`)).toMatchObject([{ state: "answered" }]);
});

test.for(["busy", "busy-guarded"])("the %s fan-out goes on in the other, and makes each call once", async (name) => {
  expect(await next.ended(runs[name])).toMatchObject({ status: "completed", error: null });
  const keys = remote.callsTo(`/${name}`).map(({ key }) => key);
  expect([keys.length, new Set(keys).size]).toEqual([ELEMENTS, ELEMENTS]);
});

test("a gate that it opened is answered through the other", async () => {
  await next.answer((await next.gates(runs.gate))[0], { decision: "approve" });
  expect((await next.ended(runs.gate)).status).toBe("completed");
});
