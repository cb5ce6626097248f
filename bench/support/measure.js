export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

export async function timeMs(work) {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

/** Keeps `concurrency` of `work` going until `runs` are done or `forMs` has passed. */
export async function load(work, { concurrency, runs, forMs }) {
  const latencies = [];
  const until = performance.now() + forMs;
  let started = 0;
  async function lane() {
    while (started < runs && performance.now() < until) {
      const index = started++;
      latencies.push(await timeMs(() => work(index)));
    }
  }
  const tookMs = await timeMs(() => Promise.all(Array.from({ length: concurrency }, lane)));
  return { runs: latencies.length, perSecond: (latencies.length / tookMs) * 1000, p50Ms: median(latencies) };
}

/** Steps in a line, from a manual start to a finish. */
export function inLine(name, steps, output, more = {}) {
  const all = [{ kind: "manual" }, ...steps, { kind: "finish", output }];
  const linked = all.map((step, at) => [`s${at}`, at ? { ...step, depends_on: `s${at - 1}` } : step]);
  return { name, concurrency: { max_runs: "unlimited" }, ...more, steps: Object.fromEntries(linked) };
}
