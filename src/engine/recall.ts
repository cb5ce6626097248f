/**
 * The `memory` namespace, for one rendering of one step. Expressions cannot wait, so the first look at a key throws,
 * and the rendering is done again once the driver has read that key. A step that looks at none costs nothing.
 */

import { lazyObject } from "../expressions/lazy.ts";
import { keyText, type Recalled } from "../protocol/memory.ts";
import type { Json, JsonObject } from "../values/json.ts";
import { inMib, MAX_VALUE_BYTES } from "../values/limits.ts";

/** Each is a round trip that holds up the run's other events. */
const MAX_KEYS = 100;
/** In steps, so that a slice is over after some fifty reads or a few large ones. */
const EFFORT_PER_READ = 40;
const BYTES_PER_EFFORT = 2048;

export class Recall {
  readonly #known = new Map<string, Recalled>();
  /** The key that the last rendering stopped at. */
  wanted?: string;
  #bytes = 0;

  get effort(): number {
    return this.#known.size * EFFORT_PER_READ + this.#bytes / BYTES_PER_EFFORT;
  }

  /** Each language asks whether a key is there before it reads it. What only reads, as `await` does, is no user's. */
  readonly names: JsonObject = lazyObject(
    () => {
      throw new Error("memory cannot be read as a whole; name a key, or list them with memory.list");
    },
    (key) => this.#read(key),
    (key) => (this.#known.has(key) ? this.#read(key) : undefined),
  );

  learn(recalled: Recalled): void {
    this.#known.set(this.wanted as string, recalled);
    this.#bytes += JSON.stringify(recalled).length;
    this.wanted = undefined;
  }

  #read(key: string): Json | undefined {
    const recalled = this.#known.get(key);
    if (recalled) return recalled.found ? recalled.value : undefined;
    if (!keyText.safeParse(key).success) return undefined;
    if (this.#known.size >= MAX_KEYS || this.#bytes > MAX_VALUE_BYTES)
      throw new Error(`one step may read ${MAX_KEYS} memory keys, and ${inMib(MAX_VALUE_BYTES)} of them, at most`);
    this.wanted ??= key;
    throw new Error("a memory key is not loaded yet");
  }
}
