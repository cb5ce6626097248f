/** A condition on the run's own data is asked again when that changes. Only one on what lies outside the run polls. */
import type { Expression } from "../../../expressions/expression.ts";
import { condition } from "../../../expressions/fields.ts";
import { lazyObject } from "../../../expressions/lazy.ts";
import { letter } from "../../../protocol/letters.ts";
import { boundOf } from "../../../protocol/reach.ts";
import type { RunSummary } from "../../../protocol/runs.ts";
import { positiveDuration } from "../../../values/duration.ts";
import type { Json } from "../../../values/json.ts";
import { messageOf, shorten } from "../../../values/text.ts";
import { type Action, done, fail, failForGood, type StepContext, timeOut, type Wait } from "../../kind.ts";
import { defineForm } from "../form.ts";

const POLL_MS = { first: 250, longest: 60_000, beforeTimeout: 1000 };
const MAX_RUNS = 1000;

const READS_CLOCK = /\bnow_ms\b|\benv\W+ts\b|\$(now|millis)\b/;
/** What the languages say of data that is not there yet, such as the output of a step that has not run. */
const IS_ABSENT = /field not found|out of bounds|null_type|it has no result/;

const reads = ({ source }: Expression, name: string): boolean =>
  new RegExp(`(?<![\\w.$])${name}\\b`).test(source.replaceAll(/"[^"]*"|'[^']*'/g, ""));

interface Memo {
  /** The runs that the condition has named, as they last stood. Null for one that is unknown. */
  runs: [id: string, standing: Json][];
  /** The runs that it is asking about. */
  asked?: string[];
  pollMs: number;
  deadlineAt?: number;
  /** The data that it last found missing. */
  absent?: string;
}

const standingOf = (run: RunSummary | null): Json =>
  run && {
    workflow: run.workflow,
    status: run.status === "suspended" ? "running" : run.status,
    error: run.error,
    key: run.key,
    parent: run.parent,
  };

const asking = (memo: Memo, runs: string[], { run }: StepContext): Wait<Memo> => ({
  type: "wait",
  memo: { ...memo, asked: runs },
  ask: letter("Lookup", undefined, "summaries", { runs, onlyOf: boundOf(run)?.id }),
});

function nextPollMs({ pollMs, deadlineAt }: Memo, now: number): number {
  const lastChanceMs = (deadlineAt ?? 0) - POLL_MS.beforeTimeout - now;
  return lastChanceMs > 0 ? Math.min(pollMs, lastChanceMs) : pollMs;
}

async function look(memo: Memo, context: StepContext, expression: Expression): Promise<Action<Memo>> {
  if (memo.asked) return { type: "wait", memo };
  const known = new Map(memo.runs);
  const named = new Set(known.keys());
  let lists = false;
  const runs = lazyObject(
    () => {
      lists = true;
      return [];
    },
    (id) => {
      named.add(id);
      return known.get(id) ?? undefined;
    },
    (id) => known.get(id) ?? undefined,
  );
  const verdict = await context.holds(expression, { runs, subagents: runs, now_ms: context.now }).catch(messageOf);
  if (lists) return failForGood("a condition cannot go through all runs; name each one, as in runs[id].status");
  if (named.size > MAX_RUNS) return fail(`the condition names more than the limit of ${MAX_RUNS} runs; use a join`);
  if (named.size > known.size) return { ...asking(memo, [...named], context), watches: true };
  if (verdict === true) return done({ satisfied: true });
  if (verdict && !IS_ABSENT.test(verdict)) return fail(verdict);
  const polls = known.size > 0 || READS_CLOCK.test(expression.source) || reads(expression, "memory");
  const wakeInMs = polls ? nextPollMs(memo, context.now) : undefined;
  const waitsFor = `the condition ${shorten(expression.source, 200)}`;
  return { type: "wait", memo: { ...memo, absent: verdict || undefined }, waitsFor, watches: true, wakeInMs };
}

const supported = condition.superRefine((expression, context) => {
  if (reads(expression, "signals")) context.addIssue("a condition cannot read signals; use wait {on: signal}");
});

export const onCondition = defineForm("condition", {
  summary: "Waits until a condition holds",
  output: ["satisfied"],
  asks: true,
  fields: { timeout: positiveDuration.optional() },
  literals: { condition: supported },
  localNames: () => ["runs", "subagents", "now_ms"],
  begin: ({ timeout, condition }, context) =>
    look({ runs: [], pollMs: POLL_MS.first, deadlineAt: timeout && context.now + timeout }, context, condition),
  onChange: (memo: Memo, context, { condition }) => look(memo, context, condition),
  onWake(before: Memo, context, { condition }) {
    const memo = { ...before, pollMs: Math.min(2 * before.pollMs, POLL_MS.longest) };
    const ids = memo.runs.map(([id]) => id);
    return ids.length && !memo.asked ? asking(memo, ids, context) : look(memo, context, condition);
  },
  onHeard(value, { asked = [], ...memo }: Memo, context, { condition }) {
    const summaries = value as unknown as (RunSummary | null)[];
    return look({ ...memo, runs: asked.map((id, at) => [id, standingOf(summaries[at] ?? null)]) }, context, condition);
  },
  onTimeout: ({ absent }: Memo) => (absent ? timeOut(`timed out; ${absent}`) : undefined),
});
