/** Steps in a line, from a manual start to a finish. */
export function inLine(name, steps, output, more = {}) {
  const all = [{ kind: "manual" }, ...steps, { kind: "finish", output }];
  const linked = all.map((step, at) => [`s${at}`, at ? { ...step, depends_on: `s${at - 1}` } : step]);
  return { name, concurrency: { max_runs: "unlimited" }, ...more, steps: Object.fromEntries(linked) };
}

export const callTo = (remote, n) => ({
  kind: "http",
  method: "POST",
  url: remote.url,
  allow_private: true,
  json: { n },
});

export const answerOf = (step) => `{{ steps.s${step}.output.json.n }}`;

/** Each call sends the answer to the one before it, so the output is the number of calls. */
export function chainOf(name, remote, calls, more) {
  const steps = Array.from({ length: calls }, (_, index) => callTo(remote, index ? answerOf(index) : 0));
  return inLine(name, steps, answerOf(calls), more);
}

export const gated = (name, remote) =>
  inLine(name, [{ kind: "approval", question: "Go?" }, callTo(remote, 0)], answerOf(2));
