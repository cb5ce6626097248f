import { afterAll, expect, test } from "vitest";
import { sql } from "../support/restate.ts";
import { chain, serve } from "../support/stepwell.ts";

const config = { workflows: [{ name: "gated", ...chain({ gate: { kind: "approval", question: "?" } }) }] };
const [fresh, older] = await Promise.all([
  serve(config),
  serve(config, { env: { RESTATE_DEFAULT_NUM_PARTITIONS: "4" } }),
]);
afterAll(() => Promise.all([fresh.dispose(), older.dispose()]));

/** A query scans each partition by itself. */
async function partitionsOf(served) {
  const plans = await sql(served, "EXPLAIN SELECT key FROM state");
  return Number(/partitions=(\d+)/.exec(plans.at(-1).plan)[1]);
}

test("a new data folder has two partitions", async () => {
  expect(await partitionsOf(fresh)).toBe(2);
});

test("a data folder that began with four partitions keeps them, and its waiting runs go on", async () => {
  const runs = await Promise.all(Array.from({ length: 12 }, () => older.begin("gated")));
  older.options.env = {};
  await older.crash();
  expect(await partitionsOf(older)).toBe(4);
  for (const { id } of runs) {
    await older.answer((await older.gates(id))[0], { decision: "approve" });
    expect((await older.ended(id)).status).toBe("completed");
  }
});
