/**
 * The resources that are watched on one server. However many they are, one call at a time waits for their news.
 * Each has the digest of its last reading, by which a new connection finds what changed while there was none.
 */
import { blank, letter } from "../../protocol/letters.ts";
import type { Readings, WatchCursor } from "../../protocol/mcp-calls.ts";
import { keyOfWatch } from "../../protocol/watches.ts";
import { type Context, defineObject } from "../keeper.ts";
import { type Outage, setbackOf } from "./outages.ts";

const KEY = "watchlist";
/** Each call carries the whole list. */
const MAX_RESOURCES = 1000;
/** A quiet call ends sooner by itself. Restate suspends an invocation after a minute. */
const CALL_MS = 55_000;

interface State {
  /** Null until its first reading. */
  digests: [uri: string, digest: string | null][];
  cursor?: WatchCursor;
  /** Numbers the calls. A change to the list makes a new one before the last has answered. */
  round: number;
  /** The first call that was made from this cursor. What an earlier one says is known already. */
  firstRound: number;
  outage?: Outage;
}

const read = async (ctx: Context): Promise<State> =>
  (await ctx.get<State>(KEY)) ?? { digests: [], round: 0, firstRound: 0 };

const resourceKey = (ctx: Context, uri: string): string => keyOfWatch({ server: ctx.key, uri });

function refuse(ctx: Context, uri: string, message: string): null {
  ctx.send(letter("Resource", resourceKey(ctx, uri), "unreachable", { message }));
  return null;
}

/** Through the queue, so that many changes at once make one call. */
function refreshSoon(ctx: Context, state: State, at?: number): null {
  ctx.set(KEY, state);
  ctx.send(letter("Watchlist", ctx.key, "refresh", { round: state.round }), at);
  return null;
}

/** An empty list is sent too, for the process to unsubscribe. */
function ask(ctx: Context, state: State): null {
  const [server, round, { digests, cursor }] = [ctx.key, state.round + 1, state];
  ctx.set(KEY, { ...state, round });
  const call = {
    type: "mcp",
    server,
    op: "watch",
    round,
    digests,
    cursor,
    atOnce: state.outage !== undefined,
  } as const;
  const reply = blank("Watchlist", server, "answered", { round });
  ctx.send(letter("Courier", undefined, "call", { call, timeoutMs: CALL_MS, reply }));
  return null;
}

function passOn(ctx: Context, state: State, { readings }: Readings): State["digests"] {
  const digests = new Map(state.digests);
  for (const { uri, digest, announced, ...reading } of readings) {
    const before = digests.get(uri);
    if (before === undefined || (before === digest && (!announced || reading.fault))) continue;
    digests.set(uri, digest);
    if (reading.fault) ctx.log("error", `cannot watch ${uri}: ${reading.fault}`);
    ctx.send(letter("Resource", resourceKey(ctx, uri), "read", { ...reading, changed: announced || before !== null }));
  }
  return [...digests];
}

export const watchlist = defineObject(
  "Watchlist",
  {
    async add(ctx, { uri }) {
      const state = await read(ctx);
      if (state.digests.some(([other]) => other === uri)) return refreshSoon(ctx, state);
      if (state.digests.length < MAX_RESOURCES)
        return refreshSoon(ctx, { ...state, digests: [...state.digests, [uri, null]] });
      const message = `mcp server "${ctx.key}" is at the limit of ${MAX_RESOURCES} watched resources`;
      ctx.log("error", `cannot watch ${uri}: ${message}`);
      return refuse(ctx, uri, message);
    },

    async drop(ctx, { uri }) {
      const state = await read(ctx);
      return refreshSoon(ctx, { ...state, digests: state.digests.filter(([other]) => other !== uri) });
    },

    async refresh(ctx, { round }) {
      const state = await read(ctx);
      return round === state.round ? ask(ctx, state) : null;
    },

    async answered(ctx, { round, value: result }) {
      const state = await read(ctx);
      const [isLatest, what] = [round === state.round, `the resources of mcp server "${ctx.key}"`];
      if (round < state.firstRound) return null;
      if (!state.digests.length) {
        ctx.set(KEY, { ...state, cursor: undefined, outage: undefined });
        return null;
      }
      if (result.type === "reply") {
        const news = result.value as Readings;
        if (!isLatest && !news.readings.length) return null;
        if (state.outage) ctx.log("info", `watching ${what} again`);
        const digests = passOn(ctx, state, news);
        return ask(ctx, { digests, cursor: news.cursor, round: state.round, firstRound: state.round + 1 });
      }
      if (!isLatest) return null;
      if (result.type === "interrupted") return ask(ctx, state);
      const { outage, retryAt, fails } = setbackOf(ctx, what, result, state.outage, await ctx.once(({ now }) => now));
      for (const [uri, digest] of state.digests)
        if (fails === "all" || (fails && digest === null)) refuse(ctx, uri, result.error);
      return refreshSoon(ctx, { ...state, outage }, retryAt);
    },
  },
  { small: true },
);
