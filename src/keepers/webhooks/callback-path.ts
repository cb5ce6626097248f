/** The waits that have chosen one fixed path. Each call to it ends one of them, the oldest first. */
import { defineObject } from "../keeper.ts";

/** More callers than this at once, and the last of them find no wait. */
const MAX_LISTED = 1000;

const nameOf = ({ since, run, token }: { since: number; run: string; token: string }): string =>
  `${String(since).padStart(16, "0")} ${run} ${token}`;

export const callbackPath = defineObject(
  "CallbackPath",
  {
    async open(ctx, listener) {
      ctx.set(nameOf(listener), true);
      return null;
    },
    async close(ctx, listener) {
      ctx.clear(nameOf(listener));
      return null;
    },
    async list(ctx) {
      const names = (await ctx.names()).sort().slice(0, MAX_LISTED);
      return names.map((name) => name.split(" ")).map(([, run = "", token = ""]) => ({ run, token }));
    },
  },
  { shared: ["list"], exposed: true, reads: ["list"] },
);
