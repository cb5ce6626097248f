/** What a run tells the deployment of itself. It sends nothing unless a start listens, or its `unload` needs it. */

import { BUILD } from "../protocol/builds.ts";
import { type Gate, gateUrl, type Vote } from "../protocol/gates.ts";
import { letter } from "../protocol/letters.ts";
import { SUBAGENT } from "../protocol/subagents.ts";
import type { EventName } from "../protocol/triggers.ts";
import type { JsonObject } from "../values/json.ts";
import type { Machine } from "./machine.ts";

function announce(machine: Machine, event: EventName, details: JsonObject): void {
  if (!machine.ambient.events.includes(event)) return;
  const { id: run, workflow, lineage: { causes = [], started = [], messageDepth } = {} } = machine.state;
  const lineage = { causes: [...causes, workflow], started, messageDepth };
  machine.tell([letter("Event", event, "announce", { payload: { run, workflow, ...details }, lineage })]);
}

function tellRoster(machine: Machine, handler: "join" | "leave"): void {
  const { id: run, hash } = machine.state;
  if (machine.definition.cancelAfterMs !== undefined) machine.tell([letter("Roster", hash, handler, { run })]);
}

export const announceStart = (machine: Machine): void => tellRoster(machine, "join");

export function announceEnd(machine: Machine): void {
  const { workflow, status, error } = machine.state;
  tellRoster(machine, "leave");
  // A subagent is a part of its parent's work. Neither it nor a build is a workflow that a start could be watching.
  if (workflow === SUBAGENT || workflow === BUILD) return;
  announce(machine, status === "completed" ? "workflow.finished" : "workflow.failed", { status, error });
}

export function announceQuestion(machine: Machine, { id, step, question, deadlineAt, to }: Gate): void {
  const url = gateUrl(machine.state.settings, id);
  const audience = to && { role: to.roles?.[0] ?? null, ids: to.ids ?? null, labels: to.labels ?? null };
  announce(machine, "human.asked", { task: id, step, question, deadline_ms: deadlineAt, url, to: audience });
}

export function announceAnswer(machine: Machine, task: string, step: string, votes: Vote[]): void {
  const { by, type: decision, via = "api" } = votes.at(-1) as Vote;
  announce(machine, "human.answered", { task, step, via, by, decision });
}
