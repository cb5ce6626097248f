/** How a run comes to be, and sets out. */
import type { Definition } from "../language/definition.ts";
import type { StartRequest } from "../protocol/runs.ts";
import { MAX_GATHERED_BYTES } from "../values/limits.ts";
import { announceStart } from "./announcements.ts";
import { issueTokens } from "./callbacks.ts";
import { closeIfIdle } from "./conclusions.ts";
import { freshSteps, type Machine } from "./machine.ts";
import { review } from "./scheduler.ts";
import type { RunState } from "./state.ts";
import { addTimer } from "./timers.ts";

export function freshState(definition: Definition, request: StartRequest, now: number): RunState {
  const { id, hash, key, principal, start, settings, subscribers, ancestors = [], actor } = request;
  const state: RunState = {
    ...{
      createdAt: now,
      id,
      workflow: definition.name,
      hash,
      status: "running",
      key,
      principal,
      parent: ancestors.at(-1) ?? null,
      ancestors,
      actor,
      finishedAt: null,
      error: null,
      cause: null,
    },
    ...{ start, settings, inputs: { value: null }, vars: [], ready: [], timers: [], executions: 0, subscribers },
    lineage: request.lineage,
    scopes: { "": { steps: freshSteps(definition.graph) } },
  };
  state.secret = request.secret;
  if (request.waitsFor) Object.assign(state, { status: "pending", waitsFor: request.waitsFor });
  return state;
}

export async function fire(machine: Machine, { start, payload, inputs }: StartRequest): Promise<void> {
  const { definition, data, top, now } = machine;
  const { status, waitsFor, principal } = machine.state;
  machine.history.push({ at: now, type: "run", status, reason: waitsFor, by: principal ?? undefined });
  machine.state.inputs = data.store(inputs, MAX_GATHERED_BYTES);
  announceStart(machine);
  for (const step of definition.starts) {
    const fired = step.id === start;
    if (fired)
      Object.assign(top.stateOf(step), {
        attempt: 1,
        startedAt: now,
        output: data.store(payload, MAX_GATHERED_BYTES),
      });
    machine.setStatus(top.at(step), fired ? "done" : "skipped");
  }
  if (status !== "pending") await setOut(machine);
}

export async function setOut(machine: Machine): Promise<void> {
  const { definition, top, now } = machine;
  if (definition.deadlineMs) addTimer(machine.state, { at: now + definition.deadlineMs, purpose: "deadline" });
  issueTokens(machine, top, definition.graph.steps);
  review(machine, top, definition.graph.steps);
  await closeIfIdle(machine, top);
}
