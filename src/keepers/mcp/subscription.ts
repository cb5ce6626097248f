/**
 * One subscription to a server's events, shared by the steps that wait with the same arguments. It polls, passes on
 * all that it got, and only then polls again. The cursor and what it brought are saved together.
 */
import { blank, letter } from "../../protocol/letters.ts";
import type { EventGrant, Occurrence, Polled } from "../../protocol/mcp-calls.ts";
import type { EventName, News, ServerEvent } from "../../protocol/watches.ts";
import { sha256, shorten } from "../../values/text.ts";
import { type Context, defineObject } from "../keeper.ts";
import { addListener, removeListener, tell, tellAll } from "./listeners.ts";
import { type Outage, setbackOf } from "./outages.ts";

const HEAD = "head";
const CALL_MS = 55_000;
const MIN_PAUSE_MS = 1000;
const MAX_PAUSE_MS = 3_600_000;
const FULL_STREAM_PAUSE_MS = 5000;
const REMEMBERED_IDS = 256;
const MAX_ID_LENGTH = 256;

interface Head {
  name: EventName;
  /** Numbers its calls and timers. It starts at the time, so that none of an earlier subscription's counts. */
  round: number;
  cursor: string | null;
  /** As of the last poll. With it, the subscription has one of the grant's places. */
  grant?: EventGrant;
  backlog: Occurrence[];
  /** Digests of the latest ids, since a server may repeat an event. */
  seen: string[];
  pollAt: number;
  /** From the last poll to `pollAt`. */
  pauseMs: number;
  outage?: Outage;
}

const grantKey = ({ server, event }: EventName): string => `${server}/${event}`;
const titleOf = ({ server, event }: EventName): string => `the event "${event}" of mcp server "${server}"`;
const watching = ({ lifetime }: EventGrant): News => ({ type: "watching", lifetimeMs: lifetime });

function advanceAt(ctx: Context, head: Head, at?: number): null {
  const round = head.round + 1;
  ctx.set(HEAD, { ...head, round });
  ctx.send(letter("Subscription", ctx.key, "advance", { round }), at);
  return null;
}

function poll(ctx: Context, head: Head): null {
  const round = head.round + 1;
  ctx.set(HEAD, { ...head, round });
  const call = { type: "mcp", op: "poll", ...head.name, cursor: head.cursor, pauseMs: head.pauseMs } as const;
  const reply = blank("Subscription", ctx.key, "answered", { round });
  ctx.send(letter("Courier", undefined, "call", { call, timeoutMs: CALL_MS, reply }));
  return null;
}

/** Its steps fail, and a step that comes later subscribes afresh. */
async function end(ctx: Context, { name, grant }: Head, message?: string): Promise<null> {
  if (message) await tellAll(ctx, { type: "fault", message });
  if (grant) ctx.send(letter("Grant", grantKey(name), "leave", null));
  ctx.clearAll();
  return null;
}

/** Gives how long to wait, if the event cannot go yet. */
async function passOn(ctx: Context, head: Head, occurrence: Occurrence, now: number): Promise<number> {
  const { server, event: type } = head.name;
  const { rate, into } = head.grant as EventGrant;
  const { retryAfterMs = 0 } = rate ? await ctx.call("Limiter", `grant/${grantKey(head.name)}`, "take", rate) : {};
  if (retryAfterMs) return retryAfterMs;
  const named = `mcp/${server}/${type}/${occurrence.event_id}`;
  const unplaced = {
    id: named.length > MAX_ID_LENGTH ? `mcp/${sha256(named)}` : named,
    subject: into?.subject ?? type,
    data: { ...occurrence, server, event: type, subscription: ctx.key },
    correlation: null,
  };
  let event: ServerEvent = { ...unplaced, stream: null, seq: null, ts: now };
  if (into) {
    const appended = await ctx.call("Stream", into.stream, "append", unplaced);
    if (appended.type === "full") return FULL_STREAM_PAUSE_MS;
    if ("seq" in appended) event = { ...unplaced, stream: into.stream, seq: appended.seq, ts: appended.ts };
    else ctx.log("warn", `${shorten(named, 200)} is on no stream: ${appended.message}`);
  }
  await tellAll(ctx, { type: "event", event }, now);
  return 0;
}

async function advance(ctx: Context, head: Head, now: number): Promise<null> {
  for (const [index, occurrence] of head.backlog.entries()) {
    const waitMs = await passOn(ctx, head, occurrence, now);
    if (waitMs) return advanceAt(ctx, { ...head, backlog: head.backlog.slice(index) }, now + waitMs);
  }
  const drained = { ...head, backlog: [] };
  return head.pollAt > now ? advanceAt(ctx, drained, head.pollAt) : poll(ctx, drained);
}

async function takeIn(ctx: Context, head: Head, polled: Polled, now: number): Promise<null> {
  const { name } = head;
  const { grant, cursor, hasMore, nextPollMs, gaps } = polled;
  if (!head.grant) {
    if (!(await ctx.call("Grant", grantKey(name), "enter", { max: grant.max })))
      return end(ctx, head, `the grant for ${titleOf(name)} is at its max of ${grant.max} subscriptions`);
    await tellAll(ctx, watching(grant));
  }
  if (head.outage) ctx.log("info", `watching ${titleOf(name)} again`);
  for (const gap of gaps) ctx.log("warn", `${titleOf(name)} has a gap: ${gap}`);
  const seen = new Set(head.seen);
  const backlog = polled.occurrences.filter(({ event_id }) => {
    const digest = sha256(event_id).slice(0, 16);
    return !seen.has(digest) && seen.add(digest);
  });
  // A server that always has more, and never anything new, is asked no faster than any other.
  const askedMs = hasMore ? (backlog.length ? 0 : MIN_PAUSE_MS) : Math.max(MIN_PAUSE_MS, nextPollMs);
  const pauseMs = Math.min(askedMs, MAX_PAUSE_MS);
  const recent = [...seen].slice(-REMEMBERED_IDS);
  return advance(
    ctx,
    { name, round: head.round, cursor, grant, backlog, seen: recent, pollAt: now + pauseMs, pauseMs },
    now,
  );
}

export const subscription = defineObject("Subscription", {
  async listen(ctx, { listener, ...name }) {
    const head = await ctx.get<Head>(HEAD);
    await addListener(ctx, listener);
    if (head?.grant) tell(ctx, listener, watching(head.grant));
    if (head) return null;
    const round = await ctx.once(({ now }) => now);
    return poll(ctx, { name, round, cursor: null, backlog: [], seen: [], pollAt: 0, pauseMs: 0 });
  },

  async forget(ctx, { name, expired }) {
    return (await removeListener(ctx, name, expired)) ? end(ctx, (await ctx.get<Head>(HEAD)) as Head) : null;
  },

  async advance(ctx, { round }) {
    const head = await ctx.get<Head>(HEAD);
    return head?.round === round ? advance(ctx, head, await ctx.once(({ now }) => now)) : null;
  },

  async answered(ctx, { round, value: result }) {
    const head = await ctx.get<Head>(HEAD);
    if (head?.round !== round) return null;
    if (result.type === "interrupted") return poll(ctx, head);
    const now = await ctx.once(({ now }) => now);
    if (result.type === "reply") return takeIn(ctx, head, result.value as Polled, now);
    const { outage, retryAt, fails } = setbackOf(ctx, titleOf(head.name), result, head.outage, now);
    if (fails === "all" || (fails && !head.grant)) return end(ctx, head, result.error);
    return advanceAt(ctx, { ...head, outage }, retryAt);
  },
});
