/** Whether the configuration has the server that a step names, and allows its tool. */
import { allowsTool, toolNotAllowed } from "../../protocol/mcp-calls.ts";
import type { Json } from "../../values/json.ts";
import { type Finding, NAME_PATTERN } from "../../values/shapes.ts";
import { didYouMean } from "../../values/text.ts";
import type { Limits } from "../kind.ts";

/** A name that is a template can be checked only at the call. */
export function checkServer(server: Json | undefined, { mcpServers }: Limits, path = ["server"]): Finding[] {
  if (typeof server !== "string" || !NAME_PATTERN.test(server) || !mcpServers) return [];
  const names = mcpServers.map(({ name }) => name);
  if (names.includes(server)) return [];
  return [{ path, message: `the configuration has no mcp server "${server}"${didYouMean(server, names)}` }];
}

export function checkTool(server: Json | undefined, tool: Json | undefined, limits: Limits, at: string): Finding[] {
  const known = limits.mcpServers?.find(({ name }) => name === server);
  if (!known || typeof tool !== "string" || !/^[\w./-]+$/.test(tool) || allowsTool(known, tool)) return [];
  return [{ path: [at], message: toolNotAllowed(known.name, tool) }];
}
