/** When a schedule occurs, and which of its occurrences fire. */
import type { Clock } from "../../kinds/starts/clocks.ts";
import { lastOccurrences, nextOccurrence } from "../../values/cron.ts";
import { sha256 } from "../../values/text.ts";

const MAX_CATCH_UP = 100;
/** How late a tick may come and still be on time: a period, within these bounds. So a short redeploy misses nothing. */
const GRACE_MS = { least: 2000, most: 5 * 60_000 };

/** `delayed` marks the occurrence that `at` makes. */
export type Occurrence = { at: number; delayed?: true };

export class Occurrences {
  constructor(
    private readonly clock: Clock,
    /** Tells schedules apart, so that their jitters differ. */
    private readonly seed: string,
  ) {}

  after(time: number): Occurrence | undefined {
    const { cron, tz, every } = this.clock;
    const at = cron === undefined ? every && time + every : nextOccurrence(cron, tz, time);
    return at === undefined ? undefined : { at };
  }

  /** The same on each reading, so no redeploy draws it again. It stays short of the next occurrence. */
  firingTimeOf({ at }: Occurrence): number {
    const { jitter } = this.clock;
    if (!jitter) return at;
    const fraction = Number.parseInt(sha256(`${this.seed}/${at}`).slice(0, 12), 16) / 16 ** 12;
    return at + Math.floor(fraction * Math.min(jitter, this.#periodAt(at)));
  }

  /** What the tick for `awaited` fires when it comes at `now`, oldest first, and what is awaited next. */
  settle(awaited: Occurrence, now: number): { firing: number[]; missed: boolean; next?: Occurrence } {
    const due = this.#since(awaited.at, now).filter((at) => this.firingTimeOf({ at }) <= now);
    const graceMs = Math.min(Math.max(this.#periodAt(awaited.at), GRACE_MS.least), GRACE_MS.most);
    const isOnTime = now - this.firingTimeOf(awaited) <= graceMs;
    const wanted = isOnTime ? MAX_CATCH_UP : { none: 0, one: 1, all: MAX_CATCH_UP }[this.clock.catch_up];
    const firing = wanted ? due.slice(-wanted) : [];
    // `at` is a delay and not a time of day, so it is never too late for it.
    if (awaited.delayed && !firing.length) firing.push(awaited.at);
    return { firing, missed: firing.length < due.length, next: this.after(due.at(-1) ?? awaited.at) };
  }

  #periodAt(at: number): number {
    return (this.after(at)?.at ?? Number.POSITIVE_INFINITY) - at;
  }

  /** From `first` to `now`. After a long outage it has only enough of the last ones for any catch-up. */
  #since(first: number, now: number): number[] {
    const { cron, tz, every } = this.clock;
    if (this.#periodAt(first) > now - first) return [first];
    // The last one may still wait for its jitter.
    const count = MAX_CATCH_UP + 1;
    const last = every
      ? Array.from({ length: count }, (_, back) => now - ((now - first) % every) - back * every).reverse()
      : lastOccurrences(cron as string, tz, now, count);
    return [first, ...last.filter((at) => at > first)];
  }
}
