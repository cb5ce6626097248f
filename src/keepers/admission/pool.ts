/**
 * The slots of one pool. A run that finds one free costs it two calls, which runs that come together share.
 *
 * 1. A run is queued only while every slot is taken, and a slot that comes free goes to the queue first.
 * 2. A run gives its slot back as it ends. While the slots keep anyone out, a patrol looks for runs that never will.
 * 3. A pool with no runs has no state.
 */
import { type Claim, DEPLOYMENT_POOL, LANES, type Verdict } from "../../protocol/admission.ts";
import { letter } from "../../protocol/letters.ts";
import type { RunEvent } from "../../protocol/runs.ts";
import { MAX_QUEUED_RUNS } from "../../values/limits.ts";
import { type Context, defineObject } from "../keeper.ts";
import { dequeue, enqueue, type Lanes, queuedIn, withdraw } from "./lanes.ts";

const HEAD = "head";
const SLOT_PREFIX = "run/";
const ADMISSIONS_AT_ONCE = 200;
/** A queue may stand for weeks, and there may be one for each key, so the patrol comes ever more seldom. */
const PATROL = { firstMs: 1000, factor: 1.5, maxMs: 600_000, perSlotMs: 50 };

interface Head {
  limit: number | null;
  asOf: number;
  live: number;
  /** How many of the live runs have been told to make way. */
  replaced: number;
  /** Numbers the slots in the order of their taking. */
  taken: number;
  lanes: Lanes;
  patrol?: { at: number; afterMs: number; timer: string };
}

type Slot = { number: number; replaced?: true };

const tell = (ctx: Context, run: string, event: RunEvent): unknown => ctx.send(letter("Run", run, "event", event));
const slotOf = (ctx: Context, run: string): Promise<Slot | null> => ctx.get<Slot>(SLOT_PREFIX + run);

/** Of those runs that have one. */
async function slotsOf(ctx: Context, runs: string[]): Promise<Map<string, Slot>> {
  const slots = await ctx.getAll<Slot>(runs.map((run) => SLOT_PREFIX + run));
  return new Map(runs.flatMap((run, index) => (slots[index] ? [[run, slots[index]]] : [])));
}

const holders = async (ctx: Context): Promise<string[]> =>
  (await ctx.names()).flatMap((name) => (name.startsWith(SLOT_PREFIX) ? name.slice(SLOT_PREFIX.length) : [])).sort();

const roomIn = ({ limit, live }: Head): number => (limit ?? Number.POSITIVE_INFINITY) - live;

const hasFreeSlot = (head: Head): boolean => head.limit !== null && roomIn(head) > 0 && !queuedIn(head.lanes);

const headFor = async (ctx: Context, { limit, asOf }: Claim): Promise<Head> =>
  (await ctx.get<Head>(HEAD)) ?? { limit, asOf, live: 0, replaced: 0, taken: 0, lanes: {} };

function learnLimit(head: Head, { limit, asOf }: Claim): void {
  if (asOf >= head.asOf) Object.assign(head, { limit, asOf });
}

function giveSlot(ctx: Context, head: Head, run: string): void {
  ctx.set(SLOT_PREFIX + run, { number: head.taken++ } satisfies Slot);
  head.live++;
}

function freeSlot(ctx: Context, head: Head, run: string, { replaced }: Slot): void {
  ctx.clear(SLOT_PREFIX + run);
  head.live--;
  if (replaced) head.replaced--;
}

async function admitQueued(ctx: Context, head: Head): Promise<void> {
  for (const run of await dequeue(ctx, head.lanes, Math.min(roomIn(head), ADMISSIONS_AT_ONCE))) {
    if (head.limit !== null) giveSlot(ctx, head, run);
    tell(ctx, run, { type: "admit", pool: ctx.key });
  }
  if (queuedIn(head.lanes) && roomIn(head) > 0) ctx.send(letter("Pool", ctx.key, "drain", null));
}

async function planPatrol(ctx: Context, head: Head, now: number, wantedMs: number): Promise<void> {
  const afterMs = Math.round(Math.min(Math.max(wantedMs, head.live * PATROL.perSlotMs), PATROL.maxMs));
  const at = now + afterMs;
  head.patrol = { at, afterMs, timer: await ctx.send(letter("Pool", ctx.key, "patrol", { at }), at).id() };
}

function save(ctx: Context, head: Head): null {
  if (head.live || queuedIn(head.lanes)) ctx.set(HEAD, head);
  else ctx.clear(HEAD);
  return null;
}

async function moveOn(ctx: Context, head: Head): Promise<null> {
  await admitQueued(ctx, head);
  if (head.patrol && !queuedIn(head.lanes)) {
    ctx.cancel(head.patrol.timer);
    delete head.patrol;
  }
  return save(ctx, head);
}

/** Cancels the oldest runs, live and then queued, until the new one is next for a slot. */
async function makeWay(ctx: Context, head: Head, { run: successor }: Claim): Promise<void> {
  const excess = queuedIn(head.lanes) + 1 - head.replaced - roomIn(head);
  if (excess <= 0) return;
  const oldest = [...(await slotsOf(ctx, await holders(ctx)))]
    .flatMap(([run, { number, replaced }]) => (replaced ? [] : { number, run }))
    .sort((a, b) => a.number - b.number)
    .slice(0, excess);
  for (const { run, number } of oldest) ctx.set(SLOT_PREFIX + run, { number, replaced: true } satisfies Slot);
  head.replaced += oldest.length;
  const reason = `replaced by run ${successor} (concurrency.on_overflow: replace)`;
  for (const run of [...oldest.map(({ run }) => run), ...(await dequeue(ctx, head.lanes, excess - oldest.length))])
    tell(ctx, run, { type: "cancel", by: null, reason });
}

/** A full queue turns away its newest run of the lowest priority, if that is below the newcomer's. */
async function hasPlaceFor(ctx: Context, { lanes }: Head, { lane }: Claim): Promise<boolean> {
  if (queuedIn(lanes) < MAX_QUEUED_RUNS) return true;
  const [run] = await dequeue(ctx, lanes, 1, LANES.slice(LANES.indexOf(lane) + 1).reverse(), "newest");
  if (run) tell(ctx, run, { type: "evict", pool: ctx.key });
  return run !== undefined;
}

async function judge(ctx: Context, head: Head, claim: Claim): Promise<Verdict> {
  const { run, ancestors, overflow, lane } = claim;
  if (head.limit === null) return { type: "passed" };
  if (hasFreeSlot(head)) {
    giveSlot(ctx, head, run);
    return { type: "seated" };
  }
  if (overflow === "pass") return { type: "passed" };
  // Its ancestor may well be waiting for it.
  if ((await slotsOf(ctx, ancestors)).size) return { type: "passed" };
  if (overflow === "drop") return { type: "dropped" };
  if (overflow === "replace") await makeWay(ctx, head, claim);
  if (!(await hasPlaceFor(ctx, head, claim))) return { type: "full" };
  // All the runs with a slot here may be waiting for the deployment's slot that the child's ancestor holds.
  const [ahead] = lane === "child" ? await holders(ctx) : [];
  if (ahead) tell(ctx, ahead, { type: "admit", pool: DEPLOYMENT_POOL });
  return { type: "queued", place: enqueue(ctx, head.lanes, lane, run) };
}

export const pool = defineObject(
  "Pool",
  {
    async take(ctx, claim): Promise<Verdict> {
      const { now } = claim;
      const head = await headFor(ctx, claim);
      if (await slotOf(ctx, claim.run)) return { type: "seated" };
      learnLimit(head, claim);
      await admitQueued(ctx, head);
      const verdict = await judge(ctx, head, claim);
      const isKeptOut = verdict.type !== "seated" && verdict.type !== "passed";
      // A patrol that is long overdue has been killed.
      if (isKeptOut && (!head.patrol || head.patrol.at < now - PATROL.maxMs))
        await planPatrol(ctx, head, now, PATROL.firstMs);
      save(ctx, head);
      return verdict;
    },

    async seat(ctx, claims) {
      if (!claims[0]) return [];
      const head = await headFor(ctx, claims[0]);
      const runs = claims.map(({ run }) => run);
      const seated = new Set((await slotsOf(ctx, runs)).keys());
      for (const claim of claims) {
        // Only `take` lets a queue in, so only it may raise the limit while there is one.
        if (queuedIn(head.lanes)) break;
        if (seated.has(claim.run)) continue;
        learnLimit(head, claim);
        if (!hasFreeSlot(head)) continue;
        giveSlot(ctx, head, claim.run);
        seated.add(claim.run);
      }
      save(ctx, head);
      return runs.map((run) => seated.has(run));
    },

    async unseat(ctx, runs) {
      const head = await ctx.get<Head>(HEAD);
      if (!head) return null;
      for (const [run, slot] of await slotsOf(ctx, runs)) freeSlot(ctx, head, run, slot);
      return moveOn(ctx, head);
    },

    async release(ctx, { run, place }) {
      const head = await ctx.get<Head>(HEAD);
      if (!head) return null;
      const slot = await slotOf(ctx, run);
      if (slot) freeSlot(ctx, head, run, slot);
      else if (place) await withdraw(ctx, head.lanes, run, place);
      return moveOn(ctx, head);
    },

    async resize(ctx, { limit }) {
      const head = await ctx.get<Head>(HEAD);
      return head && moveOn(ctx, { ...head, limit, asOf: await ctx.once(({ now }) => now) });
    },

    async drain(ctx) {
      const head = await ctx.get<Head>(HEAD);
      return head && moveOn(ctx, head);
    },

    async patrol(ctx, { at }) {
      const head = await ctx.get<Head>(HEAD);
      if (head?.patrol?.at !== at) return null;
      const { afterMs } = head.patrol;
      delete head.patrol;
      for (const run of await holders(ctx)) ctx.send(letter("Run", run, "audit", { pool: ctx.key }));
      await admitQueued(ctx, head);
      if (queuedIn(head.lanes)) await planPatrol(ctx, head, await ctx.once(({ now }) => now), afterMs * PATROL.factor);
      return save(ctx, head);
    },
  },
  { small: true, exposed: ["seat", "unseat"] },
);
