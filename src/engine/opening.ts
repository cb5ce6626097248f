/** How a run comes to be, and sets out. */

import type { Definition } from "../language/definition.ts";
import type { StartRequest } from "../protocol/runs.ts";
import { MAX_GATHERED_BYTES } from "../values/limits.ts";
import { seekAdmission } from "./admission.ts";
import { announceStart } from "./announcements.ts";
import { issueTokens } from "./callbacks.ts";
import { closeIfIdle } from "./conclusions.ts";
import { freshSteps, type Machine } from "./machine.ts";
import { review } from "./scheduler.ts";
import type { RunState } from "./state.ts";
import { addTimer } from "./timers.ts";

export function freshState(definition: Definition, request: StartRequest, now: number): RunState {
  const { id, hash, key, principal, start, settings, subscribers, ancestors = [], actor, retry } = request;
  return {
    createdAt: now,
    id,
    workflow: definition.name,
    hash,
    status: "pending",
    key,
    principal,
    parent: ancestors.at(-1) ?? null,
    ancestors,
    actor,
    finishedAt: null,
    error: null,
    cause: null,
    start,
    settings,
    inputs: { value: null },
    vars: [],
    ready: [],
    timers: [],
    executions: 0,
    subscribers,
    lineage: request.lineage,
    parentSpan: request.parentSpan,
    conversation: request.conversation,
    scopes: { "": { steps: freshSteps(definition.graph) } },
    secret: request.secret,
    retryOf: retry?.of,
    inheritance: retry && { generation: retry.generation, origin: retry.origin, shelves: retry.shelves },
  };
}

export async function fire(machine: Machine, { start, payload, inputs, waitsFor, retry }: StartRequest): Promise<void> {
  const { definition, data, top, now } = machine;
  machine.isUnseen = true;
  machine.askedBy = retry?.by;
  machine.state.inputs = retry?.inputs ?? data.store(inputs, MAX_GATHERED_BYTES);
  for (const step of definition.starts) {
    const fired = step.id === start;
    if (fired)
      Object.assign(top.stateOf(step), {
        attempt: 1,
        startedAt: now,
        output: retry?.payload ?? data.store(payload, MAX_GATHERED_BYTES),
      });
    machine.setStatus(top.at(step), fired ? "done" : "skipped");
  }
  if (waitsFor) show(machine, "pending", waitsFor);
  else await seekAdmission(machine);
}

/** With its first status the run is made, and that status opens its history. */
export function show(machine: Machine, status: "pending" | "running", waitsFor?: string): void {
  const { state, history, now } = machine;
  Object.assign(state, { status, waitsFor });
  const entry = { type: "run", status, reason: waitsFor } as const;
  if (!machine.isUnseen) return void history.push({ at: now, ...entry });
  machine.isUnseen = false;
  history.unshift({ at: state.createdAt, ...entry, by: machine.askedBy ?? state.principal ?? undefined });
  announceStart(machine);
}

export async function setOut(machine: Machine): Promise<void> {
  const { definition, top, now } = machine;
  show(machine, "running");
  const deadlineMs = definition.deadlineMs ?? machine.state.settings.deadlineMs;
  if (deadlineMs) addTimer(machine.state, { at: now + deadlineMs, purpose: "deadline" });
  issueTokens(machine, top, definition.graph.steps);
  review(machine, top, definition.graph.steps);
  await closeIfIdle(machine, top);
}
