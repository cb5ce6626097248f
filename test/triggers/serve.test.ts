/** Triggers and reloads on one real server. The tests follow one another. */
import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { cleanUp, folderWith, stepwell } from "../support/command.ts";
import { Remote } from "../support/remote.ts";
import { sql } from "../support/restate.ts";
import { BASE_CONFIG, serve, tokenOf, until } from "../support/stepwell.ts";
import { triggered } from "./deployment.ts";

const remote = await Remote.start();
const giving = (name, output) => triggered("kind: manual", { name, done: { output } });
/** Each run posts its start's output to the path of the workflow's name. */
const reporting = (name, start) =>
  triggered(start, { name, steps: { report: remote.post(`/${name}`, { json: "{{ steps.start.output }}" }) } });

let published = giving("fetched", 1);
const url = remote.on("/fetched.json", (response) => response.end(JSON.stringify(published)));
const files = folderWith({ "flows/first.json": giving("first", 1), "mount/v1/flow.json": giving("mounted", 1) });
// As Kubernetes mounts a ConfigMap.
symlinkSync("v1", join(files, "mount/..data"));
symlinkSync("..data/flow.json", join(files, "mount/flow.json"));

const workflows = [
  { dir: { path: join(files, "flows"), glob: "**/*.json" } },
  { file: join(files, "mount/flow.json") },
  { url, allow_private: true },
  triggered('kind: schedule, cron: "0 9 1 1 *", tz: Asia/Tokyo', { name: "yearly" }),
  triggered("kind: event, on: lifecycle.shutdown", {
    name: "farewell",
    steps: {
      nap: "kind: sleep, duration: 200ms",
      report: remote.post("/farewell", { json: "{{ steps.start.output }}" }),
    },
  }),
];
const api = await serve({ workflows });
afterAll(cleanUp);
afterAll(() => Promise.all([api.dispose(), remote.close()]));

const workflow = (name) => api.ok("GET", `/v1/workflows/${name}`);
const nextOf = async (name) => (await workflow(name)).starts[0].next_at;
const outputOf = async (name) => (await api.call("POST", `/v1/workflows/${name}/runs?wait=40s`, {})).json.output;
const command = (...words) => stepwell(words, { env: { STEPWELL_URL: api.url, STEPWELL_TOKEN: tokenOf("ops") } });

async function payloadsOf(name) {
  const runs = await Promise.all((await api.runsOf(name)).map(({ id }) => api.get(id)));
  return runs.map(({ steps }) => steps.start.output);
}

function write(path, document) {
  mkdirSync(dirname(join(files, path)), { recursive: true });
  writeFileSync(join(files, path), JSON.stringify(document));
}

/** Makes a change, and gives what the server logs until it has logged `words`. */
async function logAfter(change, words) {
  const from = api.log.length;
  change();
  await until(`"${words}" in the log`, () => api.log.includes(words, from));
  return api.log.slice(from);
}

test("a workflow shows its next firing, and the commands disarm and arm it", async () => {
  expect(await nextOf("yearly")).toMatch(/^\d{4}-01-01T00:00:00.000Z$/);
  expect(await nextOf("first")).toBeNull();
  expect(await command("disarm", "yearly")).toMatchObject({ code: 0, stdout: expect.stringContaining("Disarmed") });
  expect(await workflow("yearly")).toMatchObject({ armed: false, starts: [{ next_at: null }] });
  expect((await command("arm", "yearly")).stdout).toBe(
    `Armed yearly. start fires next at ${await nextOf("yearly")}.\n`,
  );
  expect((await api.call("POST", "/v1/workflows/absent/arm")).status).toBe(404);
  await api.ok("POST", "/v1/workflows/yearly/disarm");
});

test("through SIGKILL every trigger keeps its time and fires once, and leaves nothing when it goes", async () => {
  const gated = { steps: { ask: "kind: approval, question: Go" } };
  const documents = [
    triggered("kind: schedule, every: 700ms, catch_up: all", { name: "ticking" }),
    triggered("kind: schedule, every: 1h, jitter: 10m", { name: "hourly" }),
    triggered('kind: schedule, cron: "0 9 29 2 *"', { name: "leap" }),
    triggered("kind: loop, interval: 1h", { name: "resting" }),
    triggered("kind: loop, max_iterations: 2", { name: "asking", ...gated }),
    triggered("kind: manual", { name: "retired", unload: { timeout: "2s" }, ...gated }),
    reporting("asked", `kind: event, on: human.asked, filter: "payload.workflow == 'asking'"`),
    reporting("failures", "kind: event, on: workflow.failed"),
  ];
  for (const document of documents.toReversed()) await api.define(document.name, document);
  const { body: asked } = await remote.called("/asked");
  expect(asked.payload.url).toBe(`${api.url}/approvals/${asked.payload.task}`);
  const retired = await api.begin("retired");
  await until("the loop's pause", async () => (await api.runsOf("resting")).length && nextOf("resting"));
  const before = await Promise.all(["hourly", "leap", "resting"].map(nextOf));
  await api.ok("DELETE", "/v1/workflows/retired");
  for (const description of ["one", "two", "three"])
    await api.define("delayed", { ...reporting("delayed", "kind: schedule, at: 2s"), description });

  await api.crash();
  const restartedAt = Date.now();
  expect(await Promise.all(["hourly", "leap", "resting"].map(nextOf))).toEqual(before);
  expect((await workflow("yearly")).armed).toBe(false);
  await api.answer({ id: asked.payload.task }, { decision: "approve" });
  await Promise.all([remote.called("/delayed"), remote.called("/failures")]);
  await until("the second question", async () => (await api.runsOf("asked")).length === 2);
  await until("a tick after the restart", async () => Date.parse(await nextOf("ticking")) > restartedAt + 700);
  for (const name of ["ticking", "hourly", "leap", "resting", "delayed"])
    await api.ok("DELETE", `/v1/workflows/${name}`);

  const timers = `target_service_name LIKE '%Alarm' AND status != 'completed'`;
  await expect.poll(() => sql(api, `SELECT target FROM sys_invocation WHERE ${timers}`)).toEqual([]);
  const kept = await sql(api, "SELECT service_key FROM state WHERE service_name ~ '(Schedule|Loop|Roster)$'");
  expect(kept).toEqual([{ service_key: "asking/start" }]);

  const ticks = (await payloadsOf("ticking")).map(({ scheduled_for }) => scheduled_for).sort();
  expect(ticks).toEqual(ticks.map((_, index) => ticks[0] + 700 * index));
  expect(ticks[0]).toBeLessThan(restartedAt);
  expect(await payloadsOf("delayed")).toHaveLength(1);
  expect(await payloadsOf("resting")).toEqual([{ iteration: 0 }]);
  expect(await payloadsOf("asking")).toEqual([{ iteration: 1 }, { iteration: 0 }]);
  expect(await payloadsOf("failures")).toMatchObject([{ payload: { run: retired.id, status: "cancelled" } }]);
}, 120_000);

describe("a reload", () => {
  test("follows a file that is edited, replaced, added in a new folder, or removed", async () => {
    await logAfter(() => write("flows/first.json", giving("first", 2)), "reloaded");
    expect(await outputOf("first")).toBe(2);
    write("replacement", giving("first", 3));
    renameSync(join(files, "replacement"), join(files, "flows/first.json"));
    await expect.poll(() => outputOf("first")).toBe(3);
    write("flows/team/second.json", giving("second", 1));
    await expect.poll(() => outputOf("second")).toBe(1);
    rmSync(join(files, "flows/team"), { recursive: true });
    await expect.poll(async () => (await api.call("GET", "/v1/workflows/second")).status).toBe(404);
  });

  test("goes on following a folder that has been replaced by a copy", async () => {
    write("copy/first.json", giving("first", 3));
    renameSync(join(files, "flows"), join(files, "old"));
    renameSync(join(files, "copy"), join(files, "flows"));
    for (const output of [1, 2]) {
      write("flows/third.json", giving("third", output));
      await expect.poll(() => outputOf("third")).toBe(output);
    }
  });

  test("follows a link that is pointed at another folder", async () => {
    write("mount/v2/flow.json", giving("mounted", 2));
    symlinkSync("v2", join(files, "mount/..next"));
    await logAfter(() => renameSync(join(files, "mount/..next"), join(files, "mount/..data")), "reloaded");
    expect(await outputOf("mounted")).toBe(2);
  });

  test("on SIGHUP fetches a url entry again, and takes a name over from a runtime definition", async () => {
    await api.define("taken", giving("taken", "runtime"));
    published = giving("taken", "configured");
    const log = await logAfter(() => api.child.kill("SIGHUP"), "reloaded");
    expect(log).toContain("its runtime definition was discarded");
    expect(await outputOf("taken")).toBe("configured");
  });

  const stranger = { id: "new", role: "user", token: "{{secret:ABSENT_TOKEN}}" };
  test.each([
    ["unknown kind", () => api.configure({ workflows: [triggered("kind: manaul")] })],
    ["ABSENT_TOKEN is not set", () => api.configure({ principals: [stranger] })],
    ["is empty", () => writeFileSync(api.configFile, "")],
    ["no such file", () => rmSync(api.configFile)],
  ])("that fails keeps what runs, and says why: %s", async (cause, change) => {
    expect(await logAfter(change, "the earlier configuration stays")).toContain(cause);
    expect(await outputOf("first")).toBe(3);
  });

  test("applies principals, vars and workflows, and names the keys that need a restart", async () => {
    const config = {
      workflows: [...workflows, giving("regional", "{{ config.region }}")],
      vars: { region: "eu" },
      principals: BASE_CONFIG.principals.filter(({ id }) => id !== "bob"),
      gateway: { port: 1 },
      restate: { prefix: "Other" },
      revision: 1,
    };
    const log = await logAfter(() => api.configure(config), "reloaded");
    expect(log).toContain("a restart is needed to change gateway.port, restate.prefix");
    expect(await outputOf("regional")).toBe("eu");
    expect((await api.call("GET", "/v1/workflows", undefined, { as: "bob" })).status).toBe(401);
    expect((await workflow("yearly")).armed).toBe(false);
  });

  test("to a lower revision changes no workflow", async () => {
    await logAfter(() => api.configure({ revision: 0 }), "revision 1 is active");
    expect(await outputOf("regional")).toBe("eu");
  });
});

test("SIGTERM fires lifecycle.shutdown, and waits for its run", async () => {
  expect(remote.callsTo("/farewell")).toEqual([]);
  expect(await api.kill("SIGTERM")).toBe(0);
  const payload = { event: "lifecycle.shutdown", payload: { reason: "SIGTERM" } };
  expect(remote.callsTo("/farewell")).toMatchObject([{ body: payload }]);
});

test("stepwell run arms no trigger", async () => {
  const starts = ["once", "loop", "schedule, at: 0s", "event, on: human.asked", "event, on: lifecycle.shutdown"];
  const others = starts.map((start, index) => reporting(`unarmed${index}`, `kind: ${start}`));
  const main = triggered("kind: manual", {
    steps: { ask: "kind: human, question: Go, timeout: 1s, on_error: continue" },
  });
  const cwd = folderWith({ "stepwell.json": { workflows: [main, ...others] } });
  const { code, stderr } = await stepwell(["run", "stepwell.json", "--workflow", "job"], { cwd });
  expect(code, stderr).toBe(0);
  expect(remote.calls.filter(({ path }) => path.startsWith("/unarmed"))).toEqual([]);
});
