/** A pool's side of its queue: the numbering of each lane's places. */
import { LANES, type Lane, type QueuePlace } from "../../protocol/admission.ts";
import { letter } from "../../protocol/letters.ts";
import type { Context } from "../keeper.ts";

/** A lane's `count` runs stand from `first` to before `next`. An empty lane is left out. */
export type Lanes = Partial<Record<Lane, { first: number; next: number; count: number }>>;

export const queuedIn = (lanes: Lanes): number => LANES.reduce((sum, lane) => sum + (lanes[lane]?.count ?? 0), 0);

export function enqueue(ctx: Context, lanes: Lanes, lane: Lane, run: string): QueuePlace {
  const { first = 0, next = 0, count = 0 } = lanes[lane] ?? {};
  lanes[lane] = { first, next: next + 1, count: count + 1 };
  const place = { lane, at: next };
  ctx.send(letter("Queue", ctx.key, "put", { run, place }));
  return place;
}

export async function withdraw(ctx: Context, lanes: Lanes, run: string, place: QueuePlace): Promise<void> {
  const span = lanes[place.lane];
  if (span && (await ctx.call("Queue", ctx.key, "remove", { run, place })) && !--span.count) delete lanes[place.lane];
}

/** Takes up to `count` runs from one end of each of these lanes in turn. */
export async function dequeue(
  ctx: Context,
  lanes: Lanes,
  count: number,
  among: readonly Lane[] = LANES,
  end: "oldest" | "newest" = "oldest",
): Promise<string[]> {
  const taken: string[] = [];
  for (const lane of among) {
    for (let span = lanes[lane]; span && taken.length < count; span = lanes[lane]) {
      const { runs, passed } = await ctx.call("Queue", ctx.key, "pull", {
        from: { lane, at: end === "oldest" ? span.first : span.next - 1 },
        step: end === "oldest" ? 1 : -1,
        span: span.next - span.first,
        count: count - taken.length,
      });
      taken.push(...runs);
      span.count -= runs.length;
      if (end === "oldest") span.first += passed;
      else span.next -= passed;
      if (!span.count || span.first === span.next) delete lanes[lane];
    }
  }
  return taken;
}
