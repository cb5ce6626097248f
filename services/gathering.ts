/**
 * Quick calls that end together share one journal entry, since an entry costs more than a call to a near server.
 *
 * This runs inside `ctx.run`. A call that is not in the entry goes on here, and the slice asks for it again. If that
 * happens in another process, the call was in flight at a crash as far as the journal knows, and is sent again.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import type { CallRequest } from "../src/protocol/calls.ts";
import { MIB } from "../src/values/limits.ts";
import type { Caller, QuickOutcome } from "./caller.ts";

/** How long the first outcome waits for the others. */
const GRACE_MS = 2;
const MAX_ENTRY_BYTES = 4 * MIB;
const KEEP_UNASKED_MS = 60_000;

export type Gathered = [ticket: string, outcome: QuickOutcome][];
type Attempt = { request: CallRequest; ended: Promise<void>; outcome?: QuickOutcome };

export class Gatherer {
  readonly #left = new LRUCache<string, Attempt>({ ttl: KEEP_UNASKED_MS, ttlAutopurge: true });

  constructor(private readonly caller: Pick<Caller, "tryQuick">) {}

  /** The first outcome and those close behind it, by ticket and oldest first. A `known` call is not made. */
  async gather(invocation: string, requests: CallRequest[], known: Map<string, QuickOutcome>): Promise<Gathered> {
    if (!requests.length) return [];
    const keyOf = ({ ticket }: CallRequest): string => `${invocation} ${ticket}`;
    const [only, other] = requests;
    // Most entries are for one new call, which has nothing to wait for.
    if (only && !other && !known.size && !this.#left.has(keyOf(only)))
      return [[only.ticket, await this.caller.tryQuick(only)]];
    const attempts = requests.map(
      (request) => this.#left.get(keyOf(request)) ?? this.#begin(request, known.get(request.ticket)),
    );
    const ends = attempts.map(({ ended }) => ended);
    await Promise.race(ends);
    if (attempts.some(({ outcome }) => !outcome)) await Promise.race([Promise.all(ends), sleep(GRACE_MS)]);
    const gathered: Gathered = [];
    let bytes = 0;
    for (const attempt of attempts) {
      const { request, outcome } = attempt;
      if (outcome && bytes < MAX_ENTRY_BYTES) {
        if (outcome.type === "answered") bytes += outcome.bytes;
        gathered.push([request.ticket, outcome]);
        this.#left.delete(keyOf(request));
      } else this.#left.set(keyOf(request), attempt);
    }
    return gathered.sort(([, a], [, b]) => a.at - b.at);
  }

  #begin(request: CallRequest, outcome?: QuickOutcome): Attempt {
    if (outcome) return { request, outcome, ended: Promise.resolve() };
    const attempt: Attempt = {
      request,
      ended: this.caller.tryQuick(request).then((outcome) => {
        attempt.outcome = outcome;
      }),
    };
    return attempt;
  }
}
