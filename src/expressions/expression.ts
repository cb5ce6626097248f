import type { Json, JsonObject } from "../values/json.ts";
import type { SecretReference } from "../values/secret-text.ts";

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

export const MAX_EXPRESSION_OPERATIONS = 1_000_000;
const MAX_STEP_OPERATIONS = 20 * MAX_EXPRESSION_OPERATIONS;

/** Counts the work of one step's expressions. Operations, unlike time, are the same on every replay. */
export class Meter {
  spent = 0;
  #ceiling = MAX_EXPRESSION_OPERATIONS;

  beginExpression(): void {
    this.#ceiling = Math.min(this.spent + MAX_EXPRESSION_OPERATIONS, MAX_STEP_OPERATIONS);
  }

  spend(operations: number): void {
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
