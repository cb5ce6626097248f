/**
 * Compares what clients were told with what the remote server saw. It is a function of one record:
 *
 *   jobs       what clients asked for, and were told (jobs.js)
 *   runs       every run that the API lists at the end
 *   calls      what the remote server received, in order
 *   crashes    `{from, to}`: the times in which a call could be cut off from its journal
 *   leftovers  slots, gates and invocations that are still there at the end
 *   faults     replies that no outage explains
 */
import { isDeepStrictEqual } from "node:util";

const INTERRUPTED = /crash interrupted the call/;

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return groups;
}

const bySite = (calls) => groupBy(calls, ({ job, step }) => `${job} ${step}`);
const overlaps = (crash, from, to) => crash.from <= to && from <= crash.to;
const show = JSON.stringify;

const wasInterrupted = ({ expected }, run, crashes) =>
  expected.atMostOnce &&
  run.status === "failed" &&
  INTERRUPTED.test(run.error) &&
  crashes.some((crash) => overlaps(crash, Date.parse(run.created_at), Date.parse(run.finished_at)));

function* faultsOfRun(job, runs, calls, crashes) {
  const { name, expected } = job;
  const [run] = runs;
  if (runs.length > 1) return yield `${name} has ${runs.length} runs`;
  if (!run && job.acknowledged) return yield `${name} was acknowledged, and has no run`;
  if (calls.some((call) => call.run !== run?.id)) yield `${name} made calls from a run that is not listed`;
  if (!run) return;
  if (job.run && job.run !== run.id) yield `${name} was told of run ${job.run}, and has ${run.id}`;
  if (wasInterrupted(job, run, crashes)) return;
  if (run.status !== expected.status) return yield `${name} is ${run.status}: ${run.error}`;
  if (!isDeepStrictEqual(run.output, expected.output))
    yield `${name} gave ${show(run.output)} for ${show(expected.output)}`;
  const steps = [...new Set(calls.flatMap(({ step, answer }) => (answer ? [] : step)))].sort();
  if (!isDeepStrictEqual(steps, expected.steps.toSorted())) yield `${name} called ${show(steps)}`;
}

function* starts({ jobs, runs, calls, crashes }) {
  const runsOf = groupBy(runs, ({ inputs }) => inputs.job);
  const callsOf = groupBy(calls, ({ job }) => job);
  for (const job of jobs) yield* faultsOfRun(job, runsOf.get(job.name) ?? [], callsOf.get(job.name) ?? [], crashes);
  const names = new Set(jobs.map(({ name }) => name));
  for (const name of runsOf.keys()) if (!names.has(name)) yield `nobody asked for ${name}`;
}

function* answers({ jobs, calls }) {
  const firsts = [...bySite(calls).values()].map(([first]) => first);
  const heardBy = groupBy(
    firsts.filter(({ answer }) => answer),
    ({ job }) => job,
  );
  for (const { name, answers, expected } of jobs) {
    const heard = (heardBy.get(name) ?? []).map(({ answer }) => answer);
    if (expected.answers && heard.length !== expected.answers) yield `${name} heard ${heard.length} answers`;
    for (const { id, told } of answers) {
      const times = heard.filter((answer) => answer === id).length;
      const allowed = { accepted: [1], refused: [0], nothing: [0, 1] }[told];
      if (!allowed.includes(times)) yield `${id} was told "${told}", and was applied ${times} times`;
    }
  }
}

function* keys({ calls }) {
  const saidBy = ({ at, ...said }) => said;
  for (const [site, [first, ...repeats]] of bySite(calls)) {
    if (!first.key) yield `${site} had no key`;
    for (const repeat of repeats)
      if (!isDeepStrictEqual(saidBy(repeat), saidBy(first))) yield `${site} was ${show(first)}, then ${show(repeat)}`;
  }
  for (const [key, same] of groupBy(calls, ({ key }) => key))
    if (bySite(same).size > 1) yield `the key ${key} served several steps`;
}

/** A call is in flight from when it is sent until its run shows, by a call of a later stage, that it was saved. */
function* repeats({ calls, crashes }) {
  for (const [job, made] of groupBy(calls, ({ job }) => job))
    for (const [at, { step, stage }] of made.entries())
      if (at && stage < made[at - 1].stage) yield `${job} ${step} came after ${made[at - 1].step}`;
  for (const [site, same] of bySite(calls)) {
    const unused = crashes.toSorted((a, b) => a.to - b.to);
    for (let at = 1; at < same.length; at++) {
      const cause = unused.findIndex((crash) => overlaps(crash, same[at - 1].at, same[at].at));
      if (cause < 0) yield `${site} was repeated at ${new Date(same[at].at).toISOString()}, and no crash explains it`;
      else unused.splice(cause, 1);
    }
  }
}

function* atMostOnce({ jobs, calls }) {
  const callsOf = groupBy(calls, ({ job }) => job);
  for (const { name, expected } of jobs)
    if (expected.atMostOnce && callsOf.get(name)?.length > 1)
      yield `${name} was sent ${callsOf.get(name).length} times`;
}

function* slots({ calls, leftovers }) {
  for (const [lock, made] of groupBy(calls, ({ lock }) => lock)) {
    const turns = made.filter(({ job }, at) => job !== made[at - 1]?.job).map(({ job }) => job);
    if (lock && new Set(turns).size < turns.length) yield `two runs held ${lock} at once`;
  }
  yield* leftovers;
}

const RULES = { starts, answers, keys, repeats, atMostOnce, slots, replies: ({ faults }) => faults };

/** The violations, each as `{rule, message}`. */
export const check = (record) =>
  Object.entries(RULES).flatMap(([rule, judge]) => [...judge(record)].map((message) => ({ rule, message })));

export function tally({ jobs, runs, calls }) {
  const answers = jobs.flatMap((job) => job.answers);
  return {
    runs: runs.length,
    calls: bySite(calls).size,
    repeats: calls.length - bySite(calls).size,
    "answers accepted": answers.filter(({ told }) => told === "accepted").length,
    "answers with no reply": answers.filter(({ told }) => told === "nothing").length,
    "interrupted under on_replay: fail": runs.filter(({ error }) => INTERRUPTED.test(error)).length,
  };
}
