/** Runs a kind's code for one step: with its context, and again once a page or a memory key that it read is loaded. */

import { createHash } from "node:crypto";
import { type Environment, Meter } from "../expressions/expression.ts";
import { holds } from "../expressions/fields.ts";
import { overlay } from "../expressions/lazy.ts";
import type { StepContext } from "../kinds/kind.ts";
import type { JsonObject } from "../values/json.ts";
import type { Outcome } from "./data.ts";
import type { Machine } from "./machine.ts";
import { tokenLimitOf } from "./models/tokens.ts";
import { namesAt } from "./names.ts";
import { gateIdOf, type Place } from "./place.ts";
import { Recall } from "./recall.ts";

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

function environmentAt(machine: Machine, place: Place, recall: () => Recall): Environment {
  const random = seededRandom(() => `${machine.state.id}.${place.ticket}.${place.state.flight?.ends?.length ?? ""}`);
  return { names: namesAt(machine, place, recall), now: machine.now, meter: new Meter(), random };
}

export const OPERATIONS_PER_STEP = 100;

/** Computes something from a step's data. An expression's error comes back as a value; the store's is thrown. */
export async function compute<Value>(
  machine: Machine,
  place: Place,
  body: (context: StepContext, environment: Environment) => Value | Promise<Value>,
): Promise<Outcome<Value>> {
  let environment!: Environment;
  let recall: Recall | undefined;
  const attempt = (): Value | Promise<Value> => {
    environment = environmentAt(machine, place, () => (recall ??= new Recall()));
    return body(new Context(machine, place, environment), environment);
  };
  let outcome = await machine.data.using(attempt);
  while (recall?.wanted !== undefined) {
    recall.learn(await machine.readMemory(recall.wanted));
    outcome = await machine.data.using(attempt);
  }
  machine.effort += environment.meter.spent / OPERATIONS_PER_STEP + (recall?.effort ?? 0);
  return outcome;
}
