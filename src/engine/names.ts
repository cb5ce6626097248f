/** What the expressions of one step see. Nothing is read until an expression asks for it. */

import { growable, lazyObject, overlay } from "../expressions/lazy.ts";
import type { BodyEnd, Container } from "../kinds/kind.ts";
import type { StepView } from "../protocol/runs.ts";
import type { Json, JsonObject } from "../values/json.ts";
import { inMib, MAX_GATHERED_BYTES } from "../values/limits.ts";
import { isGate, urlOf } from "./addresses.ts";
import { type Data, emptyLog } from "./data.ts";
import type { Machine } from "./machine.ts";
import { enclosing, type Place, type Scope } from "./place.ts";
import type { Recall } from "./recall.ts";
import { isLive } from "./scheduler.ts";

const fromGetters = (getters: Record<string, () => Json>): JsonObject =>
  lazyObject(
    () => Object.keys(getters),
    (key) => (Object.hasOwn(getters, key) ? getters[key]?.() : undefined),
  );

function addOutput(outputs: { list: Json[] }, end: Json): void {
  if (!growable.has(outputs.list)) outputs.list = [...outputs.list];
  growable.add(outputs.list);
  outputs.list.push((end as BodyEnd).output);
}

export function containerOf({ data }: Machine, { step, state }: Place): Container<unknown> {
  const { memo, items = emptyLog(), ends = emptyLog(), openCount = 0, kept = 0 } = state.flight ?? {};
  return {
    memo,
    branches: [...step.bodies.keys()],
    open: openCount,
    kept,
    ended: ends.length,
    endedBytes: ends.bytes,
    item: (index) => data.entry(items, index),
    end: (index) => data.entry(ends, index) as BodyEnd,
    ends: () => data.entries(ends) as BodyEnd[],
    outputs() {
      if (ends.bytes > MAX_GATHERED_BYTES)
        throw new Error(`the results are over the limit of ${inMib(MAX_GATHERED_BYTES)}`);
      return data.fold<{ list: Json[] }>(ends, () => ({ list: [] }), addOutput).list;
    },
  };
}

export function localsOf(machine: Machine, { owner, state }: Scope): JsonObject {
  if (state.undoes)
    return fromGetters(
      Object.fromEntries(state.undoes.locals.map(([name, kept]) => [name, () => machine.data.read(kept)])),
    );
  if (!owner?.step.kind.localsOf) return {};
  return owner.step.kind.localsOf(containerOf(machine, owner), state.owner?.slot ?? null, owner.step.literals);
}

const STEP_FIELDS = new Map<string, (step: StepView, data: Data) => Json>([
  ["status", ({ status }) => status],
  ["output", ({ output }, data) => data.read(output)],
  ["error", ({ error }) => error ?? null],
  ["attempt", ({ attempt }) => attempt],
]);

function stepsSeenFrom({ data, state: run }: Machine, scopes: Scope[]): JsonObject {
  const present = (step: StepView, url?: () => Json): JsonObject =>
    lazyObject(
      () => [...STEP_FIELDS.keys(), ...(url ? ["url"] : [])],
      (key) => (key === "url" ? url?.() : STEP_FIELDS.get(key)?.(step, data)),
    );
  function find(id: string): JsonObject | undefined {
    for (const scope of scopes) {
      const step = scope.graph.byId.get(id);
      const state = step && scope.stateOf(step);
      if (state) return present(state, state.token || isGate(state) ? () => urlOf(run, scope.key, state) : undefined);
      const kept = scope.state.undoes?.steps.find((step) => step.id === id);
      if (kept) return present(kept);
    }
  }
  const idsIn = ({ graph, state }: Scope): string[] =>
    [...graph.steps, ...(state.undoes?.steps ?? [])].map(({ id }) => id);
  return lazyObject(() => scopes.flatMap(idsIn), find);
}

function sourceOf(machine: Machine, { scope, step, state }: Place): Json {
  if (scope.state.undoes) return machine.data.read(scope.state.undoes.steps[0]?.output);
  if (step.guard) return sourceOf(machine, scope.at(step.guard));
  const live = step.needs.map((need) => scope.stateOf(need)).filter(isLive);
  // A start that did not fire counts as a dependency that is met, but has nothing to give.
  const ran = live.some(({ status }) => status === "done") ? live.filter(({ status }) => status === "done") : live;
  if (ran.length > 1)
    return fromGetters(Object.fromEntries(ran.map(({ id, output }) => [id, () => machine.data.read(output)])));
  if (ran[0]) return machine.data.read(ran[0].output);
  if (state.routed && (step.routers.length || !scope.owner)) return machine.data.read(state.routed.source);
  const element = localsOf(machine, scope).item;
  if (element !== undefined) return element;
  return scope.owner ? sourceOf(machine, scope.owner) : null;
}

const inputsOf = ({ data, state }: Machine): Json => data.read(state.inputs);

const NAMES = new Map<string, (machine: Machine, place: Place) => Json>(
  Object.entries({
    inputs: inputsOf,
    input: inputsOf,
    run: ({ state: run }: Machine) => ({
      id: run.id,
      workflow: run.workflow,
      start: run.start,
      principal: run.principal,
      parent: run.parent,
      task: null,
      attempt: 1,
      status: "running",
    }),
    steps: (machine: Machine, place: Place) => stepsSeenFrom(machine, enclosing(place.scope)),
    vars: ({ vars }: Machine) =>
      lazyObject(
        () => vars.names(),
        (name) => vars.read(name),
      ),
    env: ({ state: run, now }: Machine, place: Place) => ({
      instance: run.settings.instance,
      run: run.id,
      ts: now,
      instruction: null,
      prompt: null,
      step: place.id,
      attempt: place.state.attempt,
      idempotency_key: place.idempotencyKey(run),
    }),
    source: sourceOf,
  }),
);

export function namesAt(machine: Machine, place: Place, recall: () => Recall, scope = place.scope): JsonObject {
  if (scope.owner) return overlay(namesAt(machine, place, recall, scope.owner.scope), localsOf(machine, scope));
  // Memory has no end, so it is no part of all the names together, as in JSONata's `$`.
  return lazyObject(
    () => NAMES.keys(),
    (name) => (name === "memory" ? recall().names : NAMES.get(name)?.(machine, place)),
  );
}
