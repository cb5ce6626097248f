/** One resource of an MCP server, for as long as a step or a start listens to it. */
import { letter } from "../../protocol/letters.ts";
import type { News, ResourceName } from "../../protocol/watches.ts";
import { defineObject } from "../keeper.ts";
import { addListener, removeListener, tell, tellAll } from "./listeners.ts";

const HEAD = "head";

/** `standing` is what a new listener is told, once the resource has been read. */
type Head = ResourceName & { standing?: News };

export const resource = defineObject("Resource", {
  async listen(ctx, { listener, ...name }) {
    const head = await ctx.get<Head>(HEAD);
    if (!head) ctx.set(HEAD, name);
    await addListener(ctx, listener);
    if (head?.standing) tell(ctx, listener, head.standing);
    // A start asks each time, so that arming mends a watch whose call was killed in Restate.
    if (!head?.standing || listener.blank.service === "Subscriber")
      ctx.send(letter("Watchlist", name.server, "add", { uri: name.uri }));
    return null;
  },

  async forget(ctx, { name, expired }) {
    if (!(await removeListener(ctx, name, expired))) return null;
    const { server, uri } = (await ctx.get<Head>(HEAD)) as Head;
    ctx.clearAll();
    ctx.send(letter("Watchlist", server, "drop", { uri }));
    return null;
  },

  async read(ctx, { at, content = null, fault, changed }) {
    const head = await ctx.get<Head>(HEAD);
    if (!head) return null;
    const standing: News = fault ? { type: "fault", message: fault } : { type: "watching" };
    if (fault || standing.type !== head.standing?.type) {
      ctx.set(HEAD, { ...head, standing });
      await tellAll(ctx, standing);
    }
    if (changed && !fault) await tellAll(ctx, { type: "change", content }, at);
    return null;
  },

  async unreachable(ctx, { message }) {
    await tellAll(ctx, { type: "fault", message });
    return null;
  },
});
