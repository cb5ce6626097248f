/**
 * Takes and gives back slots for the runs of this process. Restate serves a pool's calls one at a time, so the runs
 * that come while one call is under way go together in the next.
 *
 * This is a shortcut, outside the journal. It only takes a free slot or gives one back, and either may happen twice
 * with no harm. A run that it has not served, for whatever reason, writes to its pool itself.
 */
import { setMaxListeners } from "node:events";
import { LRUCache } from "lru-cache";
import type { Claim } from "../src/protocol/admission.ts";
import type { RestateClient } from "../src/restate/client.ts";

const MAX_PARTY = 200;
/** A pool that had no room is left to its queue for this long. */
const FULL_FOR_MS = 1000;

type Guest<Wish> = { wish: Wish; tell(isServed: boolean): void };

/** Who waits for the next call, for each pool that has one under way. */
class Lines<Wish> {
  readonly #lines = new Map<string, Guest<Wish>[]>();

  /** `call` says which of the wishes it has met. */
  constructor(private readonly call: (pool: string, wishes: Wish[]) => Promise<boolean[]>) {}

  isBusy(pool: string): boolean {
    return this.#lines.has(pool);
  }

  join(pool: string, wish: Wish): Promise<boolean> {
    return new Promise((tell) => {
      const line = this.#lines.get(pool);
      if (line) line.push({ wish, tell });
      else void this.#serve(pool, [{ wish, tell }]);
    });
  }

  async #serve(pool: string, line: Guest<Wish>[]): Promise<void> {
    this.#lines.set(pool, line);
    while (line.length) {
      const party = line.splice(0, MAX_PARTY);
      const wishes = party.map(({ wish }) => wish);
      const served = await this.call(pool, wishes).catch(() => []);
      for (const [index, { tell }] of party.entries()) tell(served[index] ?? false);
    }
    this.#lines.delete(pool);
  }
}

export class Usher {
  readonly #full = new LRUCache<string, true>({ max: 10_000, ttl: FULL_FOR_MS });
  readonly #closing = new AbortController();

  readonly arrivals = new Lines<Claim>(async (pool, claims) => {
    if (this.#full.has(pool)) return [];
    const seated = await this.restate.call("Pool", pool, "seat", claims, { signal: this.#closing.signal });
    if (seated.includes(false)) this.#full.set(pool, true);
    return seated;
  });

  readonly departures = new Lines<string>(async (pool, runs) => {
    await this.restate.call("Pool", pool, "unseat", runs, { signal: this.#closing.signal });
    return runs.map(() => true);
  });

  constructor(private readonly restate: RestateClient) {
    setMaxListeners(0, this.#closing.signal);
  }

  /** For a process that stops, and so may no longer serve the pool that a slice is waiting for. */
  close(): void {
    this.#closing.abort();
  }
}
