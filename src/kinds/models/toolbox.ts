/** Which tools an agent has, which of its calls need a person, and which runs it can reach. */
import { z } from "zod";
import { type BuiltInName, isReadOnly } from "../../protocol/built-ins.ts";
import { noSuchRun } from "../../protocol/reach.ts";
import type { Tool } from "../../protocol/tools.ts";
import { wireNameOf } from "../../protocol/tools.ts";
import type { JsonObject } from "../../values/json.ts";
import { oneOrMany } from "../../values/shapes.ts";

export type Held = Pick<Tool, "name" | "target">;

export const patterns = oneOrMany(
  z.string().regex(/^[^?[\]{},]{1,200}$/, { error: "it must be a tool's name, in which * stands for any text" }),
);

export const isExact = (pattern: string): boolean => !pattern.includes("*");

/** Each piece is taken at its first place, so no pattern backtracks. */
function fits(name: string, pattern: string): boolean {
  const [first = "", ...inner] = pattern.split("*");
  const last = inner.pop();
  if (last === undefined || !name.startsWith(first)) return name === pattern;
  let at = first.length;
  for (const piece of inner) {
    const found = name.indexOf(piece, at);
    if (found < 0) return false;
    at = found + piece.length;
  }
  return name.slice(at).endsWith(last);
}

/** Under any name that `findTool` takes, so that another spelling is no way round a pattern. */
export function isMatched({ name, target }: Held, among: string[]): boolean {
  const names = [name, wireNameOf(name), ...(target.type === "mcp" ? [`${target.server}.${target.tool}`] : [])];
  return among.some((pattern) => names.some((one) => fits(one, pattern)));
}

/** Unless they are asked for, a model gets none of the built-ins that start, cancel or signal runs. */
export const narrowed = (granted: Tool[], wanted: string[] | undefined): Tool[] =>
  granted.filter((tool) =>
    wanted ? isMatched(tool, wanted) : tool.target.type !== "built-in" || isReadOnly(tool.name as BuiltInName),
  );

export const findUnmatched = (names: string[], tools: Held[]): string | undefined =>
  names.find((name) => isExact(name) && !tools.some((tool) => isMatched(tool, [name])));

/** A server's own name for its tool counts too, and so does the tool of the workflow that `workflow.run` would start. */
export function needsApproval(guarded: string[], tool: Held, args: JsonObject, held: Held[]): boolean {
  const { name, target } = tool;
  if (isMatched(tool, guarded) || (target.type === "mcp" && isMatched({ name: target.tool, target }, guarded)))
    return true;
  if (target.type !== "built-in" || name !== "workflow.run") return false;
  return held.some(
    (one) => one.target.type === "workflow" && one.target.workflow === args.name && isMatched(one, guarded),
  );
}

/** For a run that no principal's rights bound. Its model reaches only the runs that it has started. */
export function barToReaching({ name, target }: Held, { run }: JsonObject, started: string[]): string | undefined {
  if (target.type !== "built-in") return undefined;
  if (typeof run === "string") return started.includes(run) ? undefined : noSuchRun(run);
  return name === "workflow.status" ? "name a run that you have started" : undefined;
}
