/** The runs that a paused deployment holds, so that its resume can wake them. No run comes here at any other time. */
import { letter } from "../protocol/letters.ts";
import { type Asker, PARKING_KEYS } from "../protocol/pauses.ts";
import { type Context, defineObject } from "./keeper.ts";

/** The latest release, for the runs that come after it from a process that has not seen it yet. */
const RELEASE = "release";
const RUN_PREFIX = "run/";
const RELEASES_AT_ONCE = 1000;

type Release = Asker & { number: number };

const wake = (ctx: Context, run: string, release: Release): unknown =>
  ctx.send(letter("Run", run, "event", { type: "release", ...release }));

export function releaseAll(ctx: Context, release: Release): void {
  for (let key = 0; key < PARKING_KEYS; key++) ctx.send(letter("Parking", String(key), "release", release));
}

export const parking = defineObject("Parking", {
  async park(ctx, { run, number }) {
    const release = await ctx.get<Release>(RELEASE);
    if (release && number <= release.number) wake(ctx, run, release);
    else ctx.set(`${RUN_PREFIX}${number}/${run}`, true);
    return null;
  },

  async release(ctx, release) {
    if (release.number > ((await ctx.get<Release>(RELEASE))?.number ?? 0)) ctx.set(RELEASE, release);
    const parked = (await ctx.names()).filter((name) => name.startsWith(`${RUN_PREFIX}${release.number}/`)).sort();
    for (const name of parked.slice(0, RELEASES_AT_ONCE)) {
      wake(ctx, name.slice(name.lastIndexOf("/") + 1), release);
      ctx.clear(name);
    }
    if (parked.length > RELEASES_AT_ONCE) ctx.send(letter("Parking", ctx.key, "release", release));
    return null;
  },
});
