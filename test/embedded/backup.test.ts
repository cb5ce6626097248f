/** The data folder is archived as docs/operations.md says, and restored at another path. */
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Remote } from "../support/remote.ts";
import { chain, freePort, Served, serve } from "../support/stepwell.ts";

const APPROVE = { decision: "approve" };
const [original, remote] = await Promise.all([serve(), Remote.start()]);
const restored = new Served(await freePort(), {});
afterAll(() => Promise.all([original.dispose(), restored.child && restored.dispose(), remote.close()]));

const runs: Record<string, string> = {};
const before = {};

beforeAll(async () => {
  const gate = { kind: "approval", question: "Pay?", required: 2, timeout: "30d" };
  await original.define(
    "refund",
    chain({ gate, pay: remote.post("/pay") }, "CEL: steps.gate.output.votes.map(v, v.by)"),
  );
  await original.define(
    "count",
    chain({ add: { kind: "memory.push", key: "runs", value: 1 } }, "{{ steps.add.output.length }}"),
  );
  before.ended = await original.run("count");
  runs.waiting = (await original.begin("refund")).id;
  await original.answer((await original.gates(runs.waiting))[0], APPROVE, "ops2");
  before.gates = await original.gates(runs.waiting);
  await original.kill("SIGTERM");
  const archive = `${restored.folder}/backup.tgz`;
  execFileSync("tar", ["-czf", archive, "-C", original.dataDir, "."]);

  // It goes on, and keeps the services' port, so the copy must find another.
  await original.start();
  await original.answer(before.gates[0], APPROVE);
  await original.ended(runs.waiting);
  runs.later = (await original.run("count")).id;

  mkdirSync(restored.dataDir);
  execFileSync("tar", ["-xzf", archive, "-C", restored.dataDir]);
  restored.configure({});
  await restored.start();
  await original.kill();
}, 240_000);

test("an ended run, a saved workflow and the memory are as they were at the backup", async () => {
  expect(await restored.get(before.ended.id)).toEqual(before.ended);
  expect((await restored.run("count")).output).toBe(2);
});

test("a run that began after the backup is gone", async () => {
  expect((await restored.call("GET", `/v1/runs/${runs.later}`)).status).toBe(404);
});

test("a run that went on after it waits again, with its vote, and repeats its call with the same key", async () => {
  const [gate] = await restored.gates(runs.waiting);
  expect({ ...gate, url: "" }).toEqual({ ...before.gates[0], url: "" });
  await restored.answer(gate, APPROVE);
  expect((await restored.ended(runs.waiting)).output).toEqual(["ops2", "ops"]);
  const keys = remote.callsTo("/pay").map(({ key }) => key);
  expect(keys).toEqual([expect.any(String), keys[0]]);
});
