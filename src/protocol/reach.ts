/** Which other runs a run or a caller can reach. Someone else's run is missing, as an unknown one is. */
import { shorten } from "../values/text.ts";
import type { Principal } from "./principals.ts";
import type { RunSummary } from "./runs.ts";

export const isRunId = (id: string): boolean => /^\w{1,64}$/.test(id);

export const noSuchRun = (id: string): string => `there is no run "${shorten(id, 70)}"`;

/** Whose rights bound what a run does with names from its data. Nobody's, if an operator or a trigger started it. */
export function boundOf({ principal, actor }: { principal: string | null; actor?: Principal }): Principal | undefined {
  if (principal === null || actor?.role === "operator") return undefined;
  return actor ?? { id: principal, role: "agent", labels: {}, grants: [] };
}

export const isOpenTo = ({ principal }: Pick<RunSummary, "principal">, onlyOf: string | undefined): boolean =>
  onlyOf === undefined || principal === onlyOf;
