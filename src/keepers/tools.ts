/** Tells a step which workflows it may call as tools, and which servers have more. */
import { toolOf } from "../language/tools.ts";
import { mayCallServers, mayCallWorkflow } from "../protocol/tools.ts";
import { defineStateless } from "./keeper.ts";

export const tools = defineStateless("Tools", {
  async list(ctx, caller) {
    const { hashes, servers } = await ctx.once(async ({ catalog }) => {
      const { entries, toolServers = [] } = await catalog();
      return { hashes: entries.flatMap(({ hash, file }) => (file === null ? [] : hash)), servers: toolServers };
    });
    const definitions = await Promise.all(hashes.map(ctx.definition));
    return {
      tools: definitions.flatMap((one) => (one.tool && mayCallWorkflow(caller, one) ? toolOf(one, one.tool) : [])),
      taken: definitions.flatMap(({ tool }) => tool?.name ?? []),
      servers: mayCallServers(caller) ? servers : [],
    };
  },
});
