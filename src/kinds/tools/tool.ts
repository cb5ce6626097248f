import { z } from "zod";
import { isTemplated } from "../../expressions/placeholders.ts";
import { BUILT_IN_NAMES, builtInsFor } from "../../protocol/built-ins.ts";
import { boundOf } from "../../protocol/reach.ts";
import { type Caller, noSuchTool, type Tool, wireNameOf } from "../../protocol/tools.ts";
import type { JsonObject } from "../../values/json.ts";
import { json } from "../../values/shapes.ts";
import { didYouMean } from "../../values/text.ts";
import { type Action, defineKind, fail } from "../kind.ts";
import { callTool } from "./calling.ts";
import { listTools } from "./listing.ts";

type Memo = { name: string; args: JsonObject; caller: Caller };

export const tool = defineKind({
  name: "tool",
  group: "call",
  summary: "Calls a built-in tool, a workflow tool or an MCP server's tool by its name",
  output: "the tool's result",
  fields: { name: z.string().min(1), args: z.record(z.string(), json).default({}) },

  /** What a server offers is known only once it is asked. */
  check({ name }, { workflowTools, mcpServers }) {
    if (typeof name !== "string" || isTemplated(name)) return [];
    const granted = [...builtInsFor({ grantee: "workflows" }).map((one) => one.name), ...(workflowTools ?? [])];
    const isIn = (names: string[]): boolean => names.some((one) => one === name || wireNameOf(one) === name);
    const isUnknown = isIn(BUILT_IN_NAMES) || (workflowTools !== undefined && mcpServers?.length === 0);
    if (isIn(granted) || !isUnknown) return [];
    return [{ path: ["name"], message: noSuchTool(name, "workflows") + didYouMean(name, granted) }];
  },

  begin({ name, args }, { run, isWrittenOut }): Action<Memo> {
    const caller: Caller = { grantee: "workflows", principal: isWrittenOut("name") ? undefined : boundOf(run) };
    return listTools({ caller, only: name }, { name, args, caller });
  },

  onPart(outcome, { name, args, caller }: Memo, { isWrittenOut }): Action<Memo> {
    if (outcome.type === "fail") return outcome;
    const [found] = outcome.output as Tool[];
    if (!found) return fail(noSuchTool(name, caller.grantee));
    const writtenOut = isWrittenOut("name") ? Object.keys(args).filter((key) => isWrittenOut("args", key)) : [];
    return callTool<Memo>({ tool: found, args, caller, writtenOut }, null);
  },
});
