/** Finds the tools that a caller has: the built-ins, the workflows, and then each server's, a call each. */
import { BUILT_IN_NAMES, builtInsFor } from "../../protocol/built-ins.ts";
import { letter } from "../../protocol/letters.ts";
import type { McpTool } from "../../protocol/mcp-calls.ts";
import type { OutputOf } from "../../protocol/services.ts";
import { type Caller, findTool, type Tool, type ToolServer, wireNameOf } from "../../protocol/tools.ts";
import { type Action, definePart, done, fail } from "../kind.ts";

export type ToolQuery = {
  caller: Caller;
  /** Only these servers are asked. Without it, all are. */
  servers?: string[];
  /** The search ends at this tool, and gives no other. */
  only?: string;
  /** No more servers are asked once all of these are found. */
  enough?: string[];
};

/** `left` are the servers still to ask. `taken` holds names as they travel to a model. */
type Search = ToolQuery & { found: Tool[]; taken: string[]; left: ToolServer[] };

/** The step's `onPart` gets a list of `Tool` as the output. */
export const listTools = <Memo>(query: ToolQuery, memo: Memo): Action<Memo> => ({
  type: "part",
  part: "listTools",
  input: query,
  memo,
});

function goOn(search: Search, more: Tool[]): Action<Search> {
  const { only, enough, left } = search;
  const wanted = only === undefined ? undefined : findTool(more, only);
  if (wanted) return done([wanted]);
  const found = only === undefined ? [...search.found, ...more] : [];
  if (!left[0] || enough?.every((name) => findTool(found, name))) return done(found);
  return { type: "call", call: { type: "mcp", server: left[0].name, op: "tools" }, memo: { ...search, found } };
}

export const listing = definePart<ToolQuery, Search>({
  begin(query) {
    const builtIn = query.only !== undefined && findTool(builtInsFor(query.caller), query.only);
    if (builtIn) return done([builtIn]);
    const memo = { ...query, found: [], taken: [], left: [] };
    return { type: "wait", memo, busy: true, ask: letter("Tools", undefined, "list", query.caller) };
  },

  onHeard(value, search) {
    const { tools, taken, servers: known } = value as OutputOf<"Tools", "list">;
    const { caller, servers, only } = search;
    const unknown = servers?.find((name) => !known.some((server) => server.name === name));
    if (unknown) return fail(`mcp server "${unknown}" is unknown or not granted to ${caller.grantee}`);
    const asked = known.filter(({ name }) => servers?.includes(name) ?? true);
    // A name that says its server does not depend on the others being up.
    const isNamed = ({ name, ns }: ToolServer): boolean => [name, ns].includes(only?.split(".")[0] ?? "");
    const left = [...asked.filter(isNamed), ...asked.filter((server) => !isNamed(server))];
    const names = [...BUILT_IN_NAMES, ...taken].map(wireNameOf);
    return goOn({ ...search, taken: names, left }, [...builtInsFor(caller), ...tools]);
  },

  onReply(reply, search) {
    const [{ name: server, ns }, ...left] = search.left as [ToolServer, ...ToolServer[]];
    const taken = new Set(search.taken);
    const more = (reply as { tools: McpTool[] }).tools.flatMap(({ name: tool, description = "", inputSchema }) => {
      const name = [ns ? `${ns}.${tool}` : tool, `${server}.${tool}`].find((one) => !taken.has(wireNameOf(one)));
      if (name === undefined) return [];
      taken.add(wireNameOf(name));
      return [{ name, description, inputSchema, target: { type: "mcp" as const, server, tool } }];
    });
    return goOn({ ...search, taken: [...taken], left }, more);
  },
});
