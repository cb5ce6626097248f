import fc from "fast-check";
import { expect, test } from "vitest";
import { letter } from "../../src/protocol/letters.ts";
import { EPOCH, simulate } from "../support/virtual.ts";

function bucket(burst, perMs, world = simulate().world, key = "k") {
  const rate = { burst, perMs };
  return {
    world,
    reserve: () => world.call(letter("Limiter", key, "reserve", rate)),
    take: async () => (await world.call(letter("Limiter", key, "take", rate))).retryAfterMs,
    refund: ({ span }) => world.call(letter("Limiter", key, "refund", { rate, span })),
  };
}

async function times(count, act) {
  const results = [];
  while (results.length < count) results.push(await act());
  return results;
}

test("the burst is there at once, and later tokens come evenly", async () => {
  const reserved = await times(6, bucket(3, 1000).reserve);
  expect(reserved.map(({ dueAt }) => dueAt - EPOCH)).toEqual([0, 0, 0, 333, 667, 1000]);
});

test("a refused try takes nothing, and says when to come back", async () => {
  const { take, world } = bucket(2, 60_000);
  expect(await times(4, take)).toEqual([0, 0, 30_000, 30_000]);
  await world.runFor(29_000);
  expect(await take()).toBe(1000);
  await world.runFor(1000);
  expect(await times(2, take)).toEqual([0, 30_000]);
});

test("each key and each rate has a bucket of its own", async () => {
  const { take, world } = bucket(1, 60_000);
  await take();
  expect([await bucket(1, 60_000, world, "other").take(), await bucket(1, 1000, world).take()]).toEqual([0, 0]);
  expect(await take()).toBe(60_000);
});

test("refunded tokens go to the next who ask, however many were given back", async () => {
  const { reserve, refund } = bucket(1, 1000);
  const reserved = await times(500, reserve);
  for (const token of reserved.slice(2, -1)) await refund(token);
  expect((await reserve()).dueAt - EPOCH).toBe(2000);
  await refund(reserved.at(-1));
  expect((await times(2, reserve)).map(({ dueAt }) => dueAt - EPOCH)).toEqual([3000, 4000]);
});

test("no mix of reservations and refunds lets more through than the rate", async () => {
  const move = fc.oneof(fc.constant({}), fc.record({ refund: fc.nat() }), fc.record({ waitMs: fc.nat(700) }));
  const holds = fc.asyncProperty(
    fc.integer({ min: 1, max: 4 }),
    fc.array(move, { minLength: 60 }),
    async (burst, moves) => {
      const { reserve, refund, world } = bucket(burst, 3000);
      const tokens = [];
      for (const move of moves) {
        const index = move.refund % tokens.length;
        if ("waitMs" in move) await world.runFor(move.waitMs);
        else if (tokens[index]?.dueAt > world.now) await refund(tokens.splice(index, 1)[0]);
        else tokens.push(await reserve());
      }
      const due = tokens.map(({ dueAt }) => dueAt).sort();
      const excess = due.flatMap((from, first) =>
        due.slice(first).map((to, more) => more + 1 - burst - ((to - from + 1) * burst) / 3000),
      );
      expect(Math.max(...excess)).toBeLessThanOrEqual(0);
    },
  );
  await fc.assert(holds, { seed: 1, numRuns: 100 });
});

test("a bucket that is full again leaves no state and no timer", async () => {
  const { reserve, world } = bucket(1, 60_000);
  await times(3, reserve);
  await world.runFor(179_000);
  expect(world.states.get("Limiter/k").size).toBe(1);
  await world.runFor(1000);
  expect([world.states.get("Limiter/k").size, await world.step()]).toEqual([0, false]);
});
