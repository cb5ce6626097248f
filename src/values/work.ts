/**
 * Bounds on work that shares its thread with every run. Work is counted in operations, each about a microsecond,
 * so that the same input is refused on every machine and on every replay.
 */
import { MAX_LOAD_OPERATIONS } from "./limits.ts";

/** Made once, since each part of a document that is left meets it. */
export const TOO_MUCH_TO_LOAD = new Error(
  `compiling its steps, expressions and schemas passed the limit of ${MAX_LOAD_OPERATIONS} operations`,
);

// Compiling is synchronous, so one load at a time is counted.
let load: { left: number; paid: Set<string> } | undefined;

/** Charges the load that is under way, if any. What has a `key` is compiled once, and so is charged once. */
export function spendOnLoad(operations: number, key?: string): void {
  if (!load) return;
  if (key === undefined || load.paid.size < load.paid.add(key).size) load.left -= operations;
  if (load.left < 0) throw TOO_MUCH_TO_LOAD;
}

/** Throws if `compile` passes the limit, even where it has caught that. A load within a load shares its limit. */
export function loading<Value>(compile: () => Value, maxOperations = MAX_LOAD_OPERATIONS): Value {
  const outer = load;
  load ??= { left: maxOperations, paid: new Set() };
  try {
    const value = compile();
    spendOnLoad(0);
    return value;
  } finally {
    load = outer;
  }
}

/** For a library that may make an error for each token or element. Its stack is most of an error's cost. */
export function withoutStacks<Value>(work: () => Value): Value {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return work();
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

const MAX_STRETCH_MS = 100;
/** Another run needs dozens of turns of the event loop, so one turn between two stretches would not do. */
const RESTING_SHARE = 1 / 4;

/** Lets long work give way to other runs. It changes when things happen, and never what. */
export class Pace {
  #since = performance.now();

  get isDue(): boolean {
    return performance.now() - this.#since > MAX_STRETCH_MS;
  }

  async rest(): Promise<void> {
    await new Promise((resume) => setTimeout(resume, (performance.now() - this.#since) * RESTING_SHARE));
    this.#since = performance.now();
  }
}

/** At worst, a search compares a long needle at each place. */
export const searchCost = (text: string, needle: string): number =>
  text.length / 64 + (Math.max(0, text.length - needle.length) * needle.length) / 2048;
