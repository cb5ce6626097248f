/** One day of the audit trail. An act never changes, and goes only when its retention is over. */
import { type Act, actKey, recording } from "../protocol/audit.ts";
import { type Context, defineObject } from "./keeper.ts";

const COUNT = "count";

export const audit = defineObject("Audit", {
  async record(ctx, { acts }) {
    let count = (await ctx.get<number>(COUNT)) ?? 0;
    for (const { at, action, by, workflow, run, details = {} } of acts) {
      const id = `${ctx.key}.${String(++count).padStart(8, "0")}`;
      if (by !== null) ctx.log("info", `${action} by ${by}`, { event: action, by, workflow, run, ...details });
      // The listing finds a field by the commas around it, so none that it filters by comes first or last.
      ctx.set(actKey(at, id), { at, id, action, by, workflow, run, details });
    }
    ctx.set(COUNT, count);
    return null;
  },

  async trim(ctx, { keys }) {
    for (const key of keys) ctx.clear(key);
    return null;
  },

  async forget(ctx) {
    ctx.clearAll();
    return null;
  },
});

/** For another keeper, whose change and its record then stand or fall together. */
export async function record(ctx: Context, acts: Omit<Act, "at">[]): Promise<void> {
  if (!acts.length) return;
  const at = await ctx.once(({ now }) => now);
  for (const sent of recording(acts.map((act) => ({ at, ...act })))) ctx.send(sent);
}
