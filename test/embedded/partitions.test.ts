import { join } from "node:path";
import { Client } from "undici";
import { afterAll, expect, test } from "vitest";
import { chain, serve } from "../support/stepwell.ts";

const config = { workflows: [{ name: "gated", ...chain({ gate: { kind: "approval", question: "?" } }) }] };
const [fresh, older] = await Promise.all([
  serve(config),
  serve(config, { env: { RESTATE_DEFAULT_NUM_PARTITIONS: "4" } }),
]);
afterAll(() => Promise.all([fresh.dispose(), older.dispose()]));

async function partitionsOf({ dataDir }) {
  const node = new Client("http://localhost", { socketPath: join(dataDir, "restate", "stepwell", "fabric.sock") });
  const metrics = await (await node.request({ method: "GET", path: "/metrics" })).body.text();
  await node.close();
  return Number(/^restate_num_partitions\S* (\d+)/m.exec(metrics)?.[1]);
}

test("a new data folder has two partitions", async () => {
  await expect.poll(() => partitionsOf(fresh)).toBe(2);
});

test("a data folder that began with four partitions keeps them, and its waiting runs go on", async () => {
  const runs = await Promise.all(Array.from({ length: 12 }, () => older.begin("gated")));
  older.options.env = {};
  await older.crash();
  await expect.poll(() => partitionsOf(older)).toBe(4);
  for (const { id } of runs) {
    await older.answer((await older.gates(id))[0], { decision: "approve" });
    expect((await older.ended(id)).status).toBe("completed");
  }
});
