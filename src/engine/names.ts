/** What the expressions of one step see. Nothing is read until an expression asks for it. */

import { createHash } from "node:crypto";
import { type Environment, Meter } from "../expressions/expression.ts";
import { holds } from "../expressions/fields.ts";
import { growable, lazyObject, overlay } from "../expressions/lazy.ts";
import type { BodyEnd, Container, StepContext } from "../kinds/kind.ts";
import type { StepView } from "../protocol/runs.ts";
import type { Json, JsonObject } from "../values/json.ts";
import { inMib, MAX_GATHERED_BYTES } from "../values/limits.ts";
import { isGate, urlOf } from "./addresses.ts";
import { emptyLog } from "./data.ts";
import type { Machine } from "./machine.ts";
import { gateIdOf, type Place, type Scope } from "./place.ts";
import { Recall } from "./recall.ts";
import { isLive } from "./scheduler.ts";

const fromGetters = (getters: Record<string, () => Json>): JsonObject =>
  lazyObject(
    () => Object.keys(getters),
    (key) => (Object.hasOwn(getters, key) ? getters[key]?.() : undefined),
  );

export const enclosing = (scope: Scope): Scope[] => (scope.owner ? [scope, ...enclosing(scope.owner.scope)] : [scope]);

function addOutput(outputs: { list: Json[] }, end: Json): void {
  if (!growable.has(outputs.list)) outputs.list = [...outputs.list];
  growable.add(outputs.list);
  outputs.list.push((end as BodyEnd).output);
}

export function containerOf({ data }: Machine, { step, state }: Place): Container<unknown> {
  const { memo, items = emptyLog(), ends = emptyLog(), openCount = 0 } = state.flight ?? {};
  return {
    memo,
    branches: [...step.bodies.keys()],
    open: openCount,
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

function stepsSeenFrom({ data, state: run }: Machine, scopes: Scope[]): JsonObject {
  const present = (step: StepView, url?: () => Json): JsonObject =>
    fromGetters({
      status: () => step.status,
      output: () => data.read(step.output),
      error: () => step.error ?? null,
      attempt: () => step.attempt,
      ...(url && { url }),
    });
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

function namesAt(machine: Machine, place: Place, recall: Recall): JsonObject {
  const { state: run, data, vars } = machine;
  const scopes = enclosing(place.scope);
  const inputs = (): Json => data.read(run.inputs);
  const names = fromGetters({
    inputs,
    input: inputs,
    run: () => ({
      id: run.id,
      workflow: run.workflow,
      start: run.start,
      principal: run.principal,
      parent: run.parent,
      task: null,
      attempt: 1,
      status: "running",
    }),
    steps: () => stepsSeenFrom(machine, scopes),
    vars: () =>
      lazyObject(
        () => vars.names(),
        (name) => vars.read(name),
      ),
    env: () => ({
      instance: run.settings.instance,
      run: run.id,
      ts: machine.now,
      instruction: null,
      prompt: null,
      step: place.id,
      attempt: place.state.attempt,
      idempotency_key: place.idempotencyKey(run.id),
    }),
    source: () => sourceOf(machine, place),
  });
  // Memory has no end, so it is no part of all the names together, as in JSONata's `$`.
  const top = lazyObject(
    () => Object.keys(names),
    (name) => (name === "memory" ? recall.names : names[name]),
  );
  return scopes.slice(0, -1).reduceRight((outer, scope) => overlay(outer, localsOf(machine, scope)), top);
}

/** Numbers in [0, 1) that depend on the seed alone. */
export function seededRandom(seed: () => string): () => number {
  let drawn = 0;
  return () => createHash("sha256").update(`${seed()}:${drawn++}`).digest().readUIntBE(0, 6) / 2 ** 48;
}

function contextAt(machine: Machine, place: Place, recall: Recall): { environment: Environment; context: StepContext } {
  const { state: run, now } = machine;
  const random = seededRandom(() => `${run.id}.${place.ticket}.${place.state.flight?.ends?.length ?? ""}`);
  const environment: Environment = { names: namesAt(machine, place, recall), now, meter: new Meter(), random };
  const seeing = (locals?: JsonObject): Environment =>
    locals ? { ...environment, names: overlay(environment.names, locals) } : environment;
  const context: StepContext = {
    id: place.step.id,
    now,
    get idempotencyKey() {
      return place.idempotencyKey(run.id);
    },
    self: { run: run.id, ticket: place.waitTicket },
    get attemptId() {
      return gateIdOf(run, place.waitTicket);
    },
    attempt: place.state.attempt,
    run,
    tolerant: place.step.onError === "continue",
    fanOut: run.settings.fanOut,
    isWrittenOut: (field, entry) => place.step.fields.isWrittenOut(field, entry),
    evaluate: (expression, locals) => expression.evaluate(seeing(locals)),
    holds: (expression, locals) => holds(expression, seeing(locals)),
  };
  return { environment, context };
}

const OPERATIONS_PER_STEP = 100;

/** Computes something from a step's data. An expression's error comes back as a value; the store's is thrown. */
export async function compute<Value>(
  machine: Machine,
  place: Place,
  body: (context: StepContext, environment: Environment) => Value | Promise<Value>,
): Promise<{ value: Value } | { error: unknown }> {
  let meter = new Meter();
  const recall = new Recall();
  const attempt = (): Value | Promise<Value> => {
    const { context, environment } = contextAt(machine, place, recall);
    meter = environment.meter;
    return body(context, environment);
  };
  let outcome = await machine.data.using(attempt);
  while (recall.wanted !== undefined) {
    recall.learn(await machine.readMemory(recall.wanted));
    outcome = await machine.data.using(attempt);
  }
  machine.effort += meter.spent / OPERATIONS_PER_STEP + recall.effort;
  return outcome;
}
