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
import { type Data, emptyLog } from "./data.ts";
import type { Machine } from "./machine.ts";
import { tokenLimitOf } from "./models/tokens.ts";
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

function namesAt(machine: Machine, place: Place, recall: Recall, scope = place.scope): JsonObject {
  if (scope.owner) return overlay(namesAt(machine, place, recall, scope.owner.scope), localsOf(machine, scope));
  // Memory has no end, so it is no part of all the names together, as in JSONata's `$`.
  return lazyObject(
    () => NAMES.keys(),
    (name) => (name === "memory" ? recall.names : NAMES.get(name)?.(machine, place)),
  );
}

/** Numbers in [0, 1) that depend on the seed alone. */
export function seededRandom(seed: () => string): () => number {
  let drawn = 0;
  return () => createHash("sha256").update(`${seed()}:${drawn++}`).digest().readUIntBE(0, 6) / 2 ** 48;
}

/** A class, since an object literal with getters takes longer to make than most steps take to run. */
class Context implements StepContext {
  readonly id: string;
  readonly now: number;
  readonly run: StepContext["run"];
  readonly tolerant: boolean;
  readonly fanOut: number;

  constructor(
    private readonly machine: Machine,
    private readonly place: Place,
    private readonly environment: Environment,
  ) {
    this.id = place.step.id;
    this.now = machine.now;
    this.run = machine.state;
    this.tolerant = place.step.onError === "continue";
    this.fanOut = machine.state.settings.fanOut;
  }

  get idempotencyKey(): string {
    return this.place.idempotencyKey(this.machine.state);
  }

  get tokensLeft(): number {
    return tokenLimitOf(this.machine) - (this.run.tokens ?? 0);
  }

  get attempt(): number {
    return this.place.state.attempt;
  }

  get self(): StepContext["self"] {
    return { run: this.run.id, ticket: this.place.waitTicket };
  }

  get attemptId(): string {
    return gateIdOf(this.machine.state, this.place.waitTicket);
  }

  readonly isWrittenOut: StepContext["isWrittenOut"] = (...path) => this.place.step.fields.isWrittenOut(path);
  readonly evaluate: StepContext["evaluate"] = (expression, locals) =>
    this.#inTurn(() => expression.evaluate(this.#seeing(locals)));
  readonly holds: StepContext["holds"] = (expression, locals) =>
    this.#inTurn(() => holds(expression, this.#seeing(locals)));

  #inTurn<Value>(work: () => Value): Value | Promise<Awaited<Value>> {
    const rest = this.environment.meter.rest();
    return rest ? (rest.then(work) as Promise<Awaited<Value>>) : work();
  }

  #seeing(locals?: JsonObject): Environment {
    const { environment } = this;
    return locals ? { ...environment, names: overlay(environment.names, locals) } : environment;
  }
}

function environmentAt(machine: Machine, place: Place, recall: Recall, meter: Meter): Environment {
  const random = seededRandom(() => `${machine.state.id}.${place.ticket}.${place.state.flight?.ends?.length ?? ""}`);
  return { names: namesAt(machine, place, recall), now: machine.now, meter, random };
}

export const OPERATIONS_PER_STEP = 100;

/** Computes something from a step's data. An expression's error comes back as a value; the store's is thrown. */
export async function compute<Value>(
  machine: Machine,
  place: Place,
  body: (context: StepContext, environment: Environment) => Value | Promise<Value>,
): Promise<{ value: Value } | { error: unknown }> {
  let meter = new Meter();
  const recall = new Recall();
  const attempt = (): Value | Promise<Value> => {
    meter = new Meter();
    const environment = environmentAt(machine, place, recall, meter);
    return body(new Context(machine, place, environment), environment);
  };
  let outcome = await machine.data.using(attempt);
  while (recall.wanted !== undefined) {
    recall.learn(await machine.readMemory(recall.wanted));
    outcome = await machine.data.using(attempt);
  }
  machine.effort += meter.spent / OPERATIONS_PER_STEP + recall.effort;
  return outcome;
}
