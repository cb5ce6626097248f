import type { Json, JsonObject } from "../values/json.ts";
import { MAX_EXPRESSION_LENGTH } from "../values/limits.ts";
import type { SecretReference } from "../values/secret-text.ts";
import { messageOf, shorten } from "../values/text.ts";
import { Pace, spendOnLoad } from "../values/work.ts";

/** What an expression sees. The clock and the seed are the run's own, so a replay gives the same answers. */
export interface Environment {
  names: JsonObject;
  now: number;
  meter: Meter;
  random(): number;
}

/** The keys that an expression follows from a name, as far as they are written out. */
export type Reading = { keys: string[]; mayBeMissing?: boolean };

export abstract class Expression {
  /** The names that must exist where the expression stands; checked when the definition loads. */
  readonly roots: readonly string[] = [];
  readonly readings: readonly Reading[] = [];
  /** The secrets that it names. No expression resolves one. */
  readonly secrets: SecretReference[] = [];

  constructor(readonly source: string) {}

  abstract evaluate(environment: Environment): Json | Promise<Json>;
}

/** Called before an expression is parsed, with what its parser takes to begin and for each character. */
export function admit(source: string, operations: number, perCharacter: number): void {
  spendOnLoad(operations + Math.min(source.length, MAX_EXPRESSION_LENGTH) * perCharacter);
  if (source.length > MAX_EXPRESSION_LENGTH)
    throw new Error(
      `"${shorten(source, 40)}" is over the limit of ${MAX_EXPRESSION_LENGTH} characters in an expression`,
    );
}

/** A parser overflows the stack on thousands of brackets or operators. */
export const syntaxFaultOf = (error: unknown): string =>
  error instanceof RangeError ? "it is nested too deeply" : messageOf(error);

export const MAX_EXPRESSION_OPERATIONS = 1_000_000;
const MAX_STEP_OPERATIONS = 20 * MAX_EXPRESSION_OPERATIONS;
const OPERATIONS_BETWEEN_RESTS = 25_000;

/** Counts the work of one step's expressions. Operations, unlike time, are the same on every replay. */
export class Meter {
  spent = 0;
  #ceiling = MAX_EXPRESSION_OPERATIONS;
  #paid: Set<string> | undefined;
  readonly #pace = new Pace();
  #restedAt = 0;
  #resting: Promise<void> | undefined;

  beginExpression(): void {
    this.#ceiling = Math.min(this.spent + MAX_EXPRESSION_OPERATIONS, MAX_STEP_OPERATIONS);
  }

  /** Something to await, once it is other runs' turn. It goes by the count, so a replay rests at the same places. */
  rest(): Promise<void> | undefined {
    if (this.#resting || this.spent - this.#restedAt < OPERATIONS_BETWEEN_RESTS) return this.#resting;
    this.#resting = this.#pace.rest().then(() => {
      this.#restedAt = this.spent;
      this.#resting = undefined;
    });
    return this.#resting;
  }

  /** What has a `key` is made once, and so is charged once. */
  spend(operations: number, key?: string): void {
    if (key !== undefined) {
      this.#paid ??= new Set();
      if (this.#paid.has(key)) return;
      this.#paid.add(key);
    }
    this.spent += operations;
    if (this.spent <= this.#ceiling) return;
    throw new Error(
      this.#ceiling === MAX_STEP_OPERATIONS
        ? `the step's expressions passed the limit of ${MAX_STEP_OPERATIONS} operations`
        : `the expression passed the limit of ${MAX_EXPRESSION_OPERATIONS} operations`,
    );
  }

  /** Charges for making or scanning a text or a list. */
  spendOn(value: unknown): void {
    if (typeof value === "string") this.spend(value.length / 256);
    else if (Array.isArray(value)) this.spend(value.length / 16);
  }
}
