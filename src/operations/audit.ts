import { z } from "zod";
import { ACTIONS, type Recorded } from "../protocol/audit.ts";
import type { Principal } from "../protocol/principals.ts";
import { type ActFilter, selectActs, selectStarts } from "../restate/audit.ts";
import { type Paging, pageOf, positionOf } from "./cursors.ts";
import type { Deployment } from "./deployment.ts";
import { requireGrant } from "./permissions.ts";
import { timeOf } from "./records.ts";

export const actRecord = z
  .object({
    id: z.string(),
    at: z.iso.datetime(),
    action: z.enum(ACTIONS),
    by: z.string().nullable().describe("A principal, or null for the configuration"),
    workflow: z.string().nullable(),
    run: z.string().nullable(),
    details: z.record(z.string(), z.union([z.string(), z.boolean()]).nullish()),
  })
  .meta({ id: "Act" });

export type { ActFilter };
export type ActRecord = z.output<typeof actRecord>;

function presentAct({ id, at, action, by, workflow, run, details = {} }: Recorded): ActRecord {
  return { id, at: timeOf(at), action, by, workflow: workflow ?? null, run: run ?? null, details };
}

/** Newest first. */
export async function listActs(
  { restate }: Deployment,
  principal: Principal,
  { limit, cursor, ...filter }: ActFilter & Paging,
): Promise<{ acts: ActRecord[]; next: string | null }> {
  requireGrant(principal, "audit.read");
  const before = positionOf(cursor);
  const found = await Promise.all(
    [selectActs, selectStarts].map((source) => source(restate, filter, limit + 1, before)),
  );
  const merged = found.flat().sort((a, b) => b.at - a.at || (a.id < b.id ? 1 : -1));
  const { shown, next } = pageOf(merged, limit, ({ at, id }) => [at, id]);
  return { acts: shown.map(presentAct), next };
}
