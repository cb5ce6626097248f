/**
 * The terms of gates that are open, so that an answer need not ask its run for them. Only a process that runs every
 * slice fills it, since no other sees each gate close. A gate that is not here may be open all the same.
 */
import { LRUCache } from "lru-cache";
import { type Gate, withoutQuestion } from "../protocol/gates.ts";
import { MIB } from "../values/limits.ts";

export class OpenGates {
  readonly #texts = new LRUCache<string, string>({ maxSize: 8 * MIB, sizeCalculation: ({ length }) => length });

  add(gate: Gate): void {
    this.#texts.set(gate.id, JSON.stringify(withoutQuestion(gate)));
  }

  remove(id: string): void {
    this.#texts.delete(id);
  }

  /** It has no question and no details. */
  find(id: string): Gate | undefined {
    const text = this.#texts.get(id);
    return text && JSON.parse(text);
  }
}
