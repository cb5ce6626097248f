/** What has happened in a run. An event's number is its page times `HISTORY_PAGE_ENTRIES`, plus its place there from 1. */
import type { Principal } from "../protocol/principals.ts";
import {
  HISTORY_PAGE_ENTRIES,
  type HistoryEntry,
  hasEnded,
  isSettled,
  type RunView,
  type StepView,
} from "../protocol/runs.ts";
import type { Position } from "../restate/listings.ts";
import type { JsonObject } from "../values/json.ts";
import { type Paging, pageOf, positionOf } from "./cursors.ts";
import type { Deployment } from "./deployment.ts";
import { isOperator } from "./permissions.ts";
import { presentStep, presentVote } from "./presenting.ts";
import { type InstanceRecord, timeOf } from "./records.ts";
import { findRun, follow } from "./runs.ts";

export type EventRecord = JsonObject & { seq: number; type: HistoryEntry["type"]; at: string };

type Numbered = { seq: number; entry: HistoryEntry };

const pageAfter = (seq: number): number => Math.floor(seq / HISTORY_PAGE_ENTRIES);

/** The entries of one page that come after `after`; null if there is no such page yet. */
async function readPage({ restate }: Deployment, id: string, page: number, after: number): Promise<Numbered[] | null> {
  const entries = await restate.call("Run", id, "history", { page });
  const numbered = entries?.map((entry, index) => ({ seq: page * HISTORY_PAGE_ENTRIES + index + 1, entry }));
  return numbered?.filter(({ seq }) => seq > after) ?? null;
}

async function presentEvent(
  deployment: Deployment,
  reader: Principal,
  run: RunView,
  { seq, entry }: Numbered,
): Promise<EventRecord> {
  const head = { seq, type: entry.type, at: timeOf(entry.at) };
  if (entry.type === "step") {
    // A field may hold memory or a callback's URL, which a run's own principal may have no other way to read.
    const given = entry.input && isOperator(reader) && { input: entry.input };
    return { ...head, step: entry.step.id, ...(await presentStep(deployment, run, entry.step)), ...given };
  }
  if (entry.type === "gate.decided") return { ...entry, ...head, votes: entry.votes.map(presentVote) };
  return { ...entry, ...head };
}

/**
 * The history and then live events, until the run ends or `signal` aborts; a null among them marks a quiet spell.
 * There is nothing to watch if the run has ended and has no event after `after`.
 */
export async function watchRun(
  deployment: Deployment,
  principal: Principal,
  id: string,
  { after = 0, signal }: { after?: number; signal?: AbortSignal } = {},
): Promise<AsyncGenerator<EventRecord | null> | undefined> {
  const first = await findRun(deployment, principal, id);

  async function* events(): AsyncGenerator<EventRecord | null> {
    let run: RunView | null = first;
    for (let page = pageAfter(after); run && !signal?.aborted; ) {
      const entries = await readPage(deployment, id, page, after);
      if (entries) {
        page++;
        for (const numbered of entries) yield await presentEvent(deployment, principal, run, numbered);
      } else if (hasEnded(run.status)) return;
      else {
        yield null;
        run = await follow(deployment, id, page, { signal });
      }
    }
  }
  return after && hasEnded(first.status) && (await events().next()).done ? undefined : events();
}

/** The steps of bodies: those that have ended, in that order, and then those under way, by id. */
export async function listInstances(
  deployment: Deployment,
  principal: Principal,
  id: string,
  { limit, cursor }: Paging,
): Promise<{ steps: InstanceRecord[]; next: string | null }> {
  const run = await findRun(deployment, principal, id);
  const [after, afterId] = positionOf(cursor) ?? [0, ""];
  const topLevel = new Set(run.steps.map((step) => step.id));
  // Read before the history, so that a step which ends meanwhile is in one or the other.
  const open = hasEnded(run.status) ? [] : await deployment.restate.call("Run", id, "openInstances", null);

  const found: { step: StepView; at: Position }[] = [];
  let seq = after;
  for (let page = pageAfter(after); found.length <= limit; page++) {
    const entries = await readPage(deployment, id, page, after);
    if (!entries) break;
    for (const { seq: at, entry } of entries) {
      seq = at;
      if (entry.type === "step" && isSettled(entry.step.status) && !topLevel.has(entry.step.id))
        found.push({ step: entry.step, at: [seq, afterId] });
    }
  }
  const passOf = (step: StepView): string => `${step.id}@${step.startedAt}`;
  const ended = new Set(found.map(({ step }) => passOf(step)));
  for (const step of open.sort((a, b) => (a.id < b.id ? -1 : 1)))
    if (step.id > afterId && !ended.has(passOf(step))) found.push({ step, at: [seq, step.id] });

  const { shown, next } = pageOf(found, limit, ({ at }) => at);
  const steps = shown.map(async ({ step }) => ({
    id: step.id,
    ...(await presentStep(deployment, run, step, principal)),
  }));
  return { steps: await Promise.all(steps), next };
}
