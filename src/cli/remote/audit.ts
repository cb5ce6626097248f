import type { ActFilter, ActRecord } from "../../operations/audit.ts";
import { printable, table } from "../terminal/text.ts";
import { noteIfMore, type Remote } from "./remote.ts";

const SHOWN_HASH_LENGTH = 12;

function rowOf({ at, by, action, workflow, run, details }: ActRecord): string[] {
  const said = Object.entries(details).flatMap(([name, value]) => {
    if (value === null || name === "gate") return [];
    return `${name}: ${name.endsWith("hash") ? String(value).slice(0, SHOWN_HASH_LENGTH) : value}`;
  });
  return [at, by ?? "(configuration)", action, workflow ?? "", run ?? "", said.join(", ")].map(printable);
}

export async function audit(
  { client, print, style }: Remote,
  { action, by, workflow, run, limit }: ActFilter & { limit: number },
): Promise<void> {
  const found = await client.audit({ action, by, workflow, run, limit: limit + 1 });
  const acts = found.slice(0, limit);
  const head = ["WHEN", "WHO", "ACTION", "WORKFLOW", "RUN", "DETAILS"].map((title) => style("dim", title));
  print({ acts }, () => (acts.length ? table([head, ...acts.map(rowOf)]) : "Nothing is recorded."));
  noteIfMore(found, limit);
}
