/** Gathers the endings for one `join`, a key each, so its run is woken once and not once for every handle. */
import type { JoinOutcome } from "../../protocol/children.ts";
import { blank, filled, letter, replyTo, type Waiter } from "../../protocol/letters.ts";
import { isRunId } from "../../protocol/reach.ts";
import type { Ending } from "../../protocol/runs.ts";
import { SUBAGENT } from "../../protocol/subagents.ts";
import type { Json } from "../../values/json.ts";
import { inMib, MAX_VALUE_BYTES } from "../../values/limits.ts";
import { type Context, defineObject } from "../keeper.ts";

/** It is gone once the waiter has been told. */
type Tally = { waiter: Waiter; missing: number; bytes: number };
const TALLY = "tally";
const HANDLES = "handles";
const READS_AT_ONCE = 500;

function resultOf(ending: Ending | null): Json {
  if (!ending) return { error: "unknown handle" };
  const { workflow, status, output, error } = ending;
  return workflow === SUBAGENT
    ? { kind: "subagent", status, result: output, error }
    : { kind: "run", status, output, error };
}

/** The handles, and the places among them that have a result. */
async function standing(ctx: Context): Promise<{ handles: string[]; ended: number[] }> {
  const handles = (await ctx.get<string[]>(HANDLES)) ?? [];
  const names = new Set(await ctx.names());
  return { handles, ended: [...handles.keys()].filter((index) => names.has(String(index))) };
}

async function gather(ctx: Context, timedOut: boolean): Promise<JoinOutcome> {
  const { handles, ended } = await standing(ctx);
  const results: Json[] = [];
  for (let start = 0; start < ended.length; start += READS_AT_ONCE)
    results.push(...(await ctx.getAll<Json>(ended.slice(start, start + READS_AT_ONCE).map(String))));
  return { results: Object.fromEntries(ended.map((index, at) => [handles[index], results[at]])), timedOut };
}

function conclude(ctx: Context, { waiter }: Tally, outcome: JoinOutcome): void {
  ctx.clear(TALLY);
  ctx.send(filled(replyTo(waiter), outcome));
}

export const join = defineObject("Join", {
  async open(ctx, { waiter, handles, min, onlyOf }) {
    ctx.set(TALLY, { waiter, missing: min, bytes: Buffer.byteLength(JSON.stringify(handles)) } satisfies Tally);
    ctx.set(HANDLES, handles);
    for (const [index, handle] of handles.entries()) {
      const ending = blank("Join", ctx.key, "ended", { index });
      if (isRunId(handle))
        ctx.send(letter("Run", handle, "event", { type: "subscribe", name: ctx.key, blank: ending, onlyOf }));
      else ctx.send(filled(ending, null));
    }
    return null;
  },

  async ended(ctx, { index, value }) {
    const tally = await ctx.get<Tally>(TALLY);
    if (!tally) return null;
    const ending = value as Ending | null;
    const result = resultOf(ending);
    const bytes = tally.bytes + Buffer.byteLength(JSON.stringify(result));
    if (ending?.lost || bytes > MAX_VALUE_BYTES) {
      conclude(ctx, tally, { refusal: `the results are over the limit of ${inMib(MAX_VALUE_BYTES)}` });
      return null;
    }
    ctx.set(String(index), result);
    if (tally.missing > 1) ctx.set(TALLY, { ...tally, missing: tally.missing - 1, bytes });
    else conclude(ctx, tally, await gather(ctx, false));
    return null;
  },

  async expire(ctx) {
    const tally = await ctx.get<Tally>(TALLY);
    if (tally) conclude(ctx, tally, await gather(ctx, true));
    return null;
  },

  async close(ctx) {
    const { handles, ended } = await standing(ctx);
    const settled = new Set(ended);
    for (const [index, handle] of handles.entries())
      if (!settled.has(index) && isRunId(handle))
        ctx.send(letter("Run", handle, "event", { type: "unsubscribe", name: ctx.key }));
    ctx.clearAll();
    return null;
  },
});
