import type { RunRecord } from "../operations/records.ts";
import { valueAt } from "../values/json.ts";

/** The id of the artifact that stands in a run's record for its output, if one does. */
export function artifactOf({ id, output }: RunRecord): string | undefined {
  const artifact = valueAt(output, ["$artifact"]);
  return typeof artifact === "string" && artifact.startsWith(`${id}.`) ? artifact : undefined;
}
