/** For a keeper whose whole state is the starts that listen for its key. */
import type { StartRef } from "../../protocol/triggers.ts";
import type { Context, SharedContext } from "../keeper.ts";

const keyOf = ({ workflow, start }: StartRef): string => `${workflow}/${start}`;

export const LISTENING = {
  async arm(ctx: Context, ref: StartRef): Promise<null> {
    ctx.set(keyOf(ref), ref);
    return null;
  },
  async disarm(ctx: Context, ref: StartRef): Promise<null> {
    ctx.clear(keyOf(ref));
    return null;
  },
};

export const listeningStarts = async (ctx: SharedContext): Promise<StartRef[]> =>
  (await ctx.getAll<StartRef>((await ctx.names()).sort())).flatMap((ref) => ref ?? []);
