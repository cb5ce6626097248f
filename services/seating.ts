/** A slice's use of the usher. What the usher has done is journaled, so a replay goes the same way. */
import type * as restate from "@restatedev/restate-sdk";
import type { Claim } from "../src/protocol/admission.ts";
import type { Letter } from "../src/protocol/letters.ts";
import { Former } from "./former.ts";
import type { Peers } from "./handlers.ts";
import type { Saved } from "./records.ts";
import type { Usher } from "./usher.ts";

export const isRelease = ({ service, handler }: Letter): boolean => service === "Pool" && handler === "release";

export class Seating {
  readonly #releases: Letter[] = [];

  constructor(
    private readonly ctx: restate.ObjectContext,
    private readonly peers: Peers,
    private readonly usher: Usher,
    private readonly saved: Saved,
  ) {}

  /** Takes a free slot in place of this letter to a pool, and gives the time. */
  async trySeat({ key: pool = "", input }: Letter): Promise<number | undefined> {
    const { arrivals } = this.usher;
    // If a former build has asked the pool already, its answer stands.
    const mayTry = !Former.isAhead(this.ctx);
    const seat = await this.ctx.run("seat", async () => {
      const isBusy = arrivals.isBusy(pool);
      return mayTry && (await arrivals.join(pool, input as Claim)) ? { at: Date.now(), isBusy } : null;
    });
    if (seat?.isBusy) this.saved.busyPools = [...(this.saved.busyPools ?? []), pool];
    return seat?.at;
  }

  /** A busy pool gets its slot back in `leave`. For any other, the letter is quicker. */
  release(letter: Letter): void {
    if (this.saved.busyPools?.includes(letter.key ?? "")) this.#releases.push(letter);
    else this.peers.post(letter);
  }

  /** After the save, so that the run has ended before another has its slot. */
  async leave(): Promise<void> {
    const { ctx, usher } = this;
    for (const release of this.#releases.splice(0)) {
      const hasLeft = await ctx.run("unseat", () => usher.departures.join(release.key ?? "", ctx.key));
      if (!hasLeft) this.peers.post(release);
    }
  }
}
