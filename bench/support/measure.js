import { setTimeout as sleep } from "node:timers/promises";

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

export async function timeMs(work) {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

/** Keeps `concurrency` of `work` going until `runs` are done or `forMs` has passed. */
export async function load(work, { concurrency, runs, forMs = 1_800_000 }) {
  const latencies = [];
  const endAt = performance.now() + forMs;
  let started = 0;
  async function lane() {
    while (started < runs && performance.now() < endAt) {
      const index = started++;
      latencies.push(await timeMs(() => work(index)));
    }
  }
  const tookMs = await timeMs(() => Promise.all(Array.from({ length: concurrency }, lane)));
  return { runs: latencies.length, perSecond: (latencies.length / tookMs) * 1000, p50Ms: median(latencies) };
}

export async function medianMs(times, work) {
  const took = [];
  for (let round = 0; round < times; round++) took.push(await timeMs(() => work(round)));
  return median(took);
}

export async function until(isSo, withinMs = 900_000) {
  for (const giveUpAt = Date.now() + withinMs; !(await isSo()); await sleep(25)) {
    if (Date.now() > giveUpAt) throw new Error(`not so within ${withinMs} ms: ${isSo}`);
  }
}

/** Prints how long `measure` says each size takes, and how many times longer than the size before. */
export async function growth(name, sizes, measure) {
  let line = name.padEnd(9);
  let before;
  for (const size of sizes) {
    const ms = await measure(size);
    line += `  ${size}: ${ms.toFixed(0)} ms${before ? ` (×${(ms / before).toFixed(1)})` : ""}`;
    before = ms;
  }
  console.log(line);
}
