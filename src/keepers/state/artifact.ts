/** One artifact. It lives as long as the record of the run that made it, unless a step deletes it. */
import type { Artifact, Asker } from "../../protocol/artifacts.ts";
import { letter } from "../../protocol/letters.ts";
import type { Json } from "../../values/json.ts";
import { type Context, defineObject } from "../keeper.ts";

const ABOUT = "about";
const CONTENT = "content";
const LEASE = "lease";

type Lease = { retentionMs: number; timer: string };

/** A run without a principal acts for the deployment, as when a stream's consumer picks up what a user's run made. */
const isOpenTo = ({ principal }: Asker, artifact: Artifact): boolean =>
  principal === artifact.principal || (principal === null && !artifact.sensitive);

async function lease(ctx: Context, retentionMs: number, from: number): Promise<void> {
  const timer = await ctx.send(letter("Artifact", ctx.key, "review", null), from + retentionMs).id();
  ctx.set(LEASE, { retentionMs, timer });
}

export const artifact = defineObject(
  "Artifact",
  {
    async create(ctx, { content, retentionMs, ...about }): Promise<true> {
      ctx.set(CONTENT, content);
      ctx.set(ABOUT, about);
      if (retentionMs !== undefined && !(await ctx.get(LEASE)))
        await lease(ctx, retentionMs, await ctx.once(({ now }) => now));
      return true;
    },

    describe: (ctx) => ctx.get<Artifact>(ABOUT),

    async get(ctx, asker) {
      const about = await ctx.get<Artifact>(ABOUT);
      return about && isOpenTo(asker, about) ? { ...about, content: await ctx.get<Json>(CONTENT) } : false;
    },

    async delete(ctx, asker) {
      const about = await ctx.get<Artifact>(ABOUT);
      if (!about || !isOpenTo(asker, about)) return false;
      const { timer } = (await ctx.get<Lease>(LEASE)) ?? {};
      if (timer) ctx.cancel(timer);
      ctx.clearAll();
      return true;
    },

    /** A run that is still live cannot be purged within one more retention, so that is when to look again. */
    async review(ctx) {
      const [about, terms] = [await ctx.get<Artifact>(ABOUT), await ctx.get<Lease>(LEASE)];
      if (!about || !terms) return null;
      const run = await ctx.call("Run", about.run, "summary", null);
      const now = await ctx.once(({ now }) => now);
      const from = run?.finishedAt ?? now;
      if (run && from + terms.retentionMs > now) await lease(ctx, terms.retentionMs, from);
      else ctx.clearAll();
      return null;
    },
  },
  { shared: ["describe"], exposed: true, reads: ["describe", "get"] },
);
