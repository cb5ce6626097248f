/** The audit trail's two sources, each newest first. */
import { ACT_PREFIX, actKey, dayOf, type Recorded } from "../protocol/audit.ts";
import type { Message } from "../protocol/format.ts";
import type { RunSummary } from "../protocol/runs.ts";
import { SUMMARY_KEY } from "../protocol/services.ts";
import type { RestateClient } from "./client.ts";
import { having, literal, olderThan, type Position, select } from "./listings.ts";

export type ActFilter = Partial<Record<"action" | "by" | "workflow" | "run", string>>;

const ofAudit = ({ prefix }: RestateClient): string => `service_name = ${literal(`${prefix}Audit`)}`;

export async function selectActs(
  restate: RestateClient,
  filter: ActFilter,
  limit: number,
  before?: Position,
): Promise<Recorded[]> {
  const older = before ? [`key < ${literal(actKey(...before))}`] : [];
  const conditions = [ofAudit(restate), `key LIKE '${ACT_PREFIX}%'`, ...having(filter), ...older];
  const rows = await restate.query<{ value_utf8: string }>(
    `SELECT value_utf8 FROM state WHERE ${conditions.join(" AND ")} ORDER BY key DESC LIMIT ${limit}`,
  );
  return rows.map(({ value_utf8 }) => (JSON.parse(value_utf8) as Message<Recorded>).body);
}

/** A child has its parent's principal, and a retry that of the first run, so neither says who asked for it. */
const STARTED_BY_A_PRINCIPAL = [
  `key = '${SUMMARY_KEY}'`,
  `strpos(value_utf8, ',"principal":null,') = 0`,
  `strpos(value_utf8, ',"parent":null,') > 0`,
  `strpos(value_utf8, ',"retryOf":"') = 0`,
];

export async function selectStarts(
  restate: RestateClient,
  { action = "run.started", by, workflow, run }: ActFilter,
  limit: number,
  before?: Position,
): Promise<Recorded[]> {
  if (action !== "run.started") return [];
  const conditions = [...STARTED_BY_A_PRINCIPAL, ...having({ principal: by, workflow }), ...olderThan(before)];
  if (run !== undefined) conditions.push(`service_key = ${literal(run)}`);
  const runs = await select<RunSummary>(restate, conditions, "DESC", limit);
  return runs.map(({ createdAt: at, id, principal: by, workflow, hash }) => {
    return { at, id, action, by, workflow, run: id, details: { hash } };
  });
}

/** The whole days before that of `time`, and the keys of that day's acts from before it. */
export async function selectExpiredActs(
  restate: RestateClient,
  time: number,
  limit: number,
): Promise<{ days: string[]; keys: string[] }> {
  const day = literal(dayOf(time));
  const [days, acts] = await Promise.all([
    restate.query<{ day: string }>(
      `SELECT DISTINCT service_key AS day FROM state WHERE ${ofAudit(restate)} AND service_key < ${day}`,
    ),
    restate.query<{ key: string }>(
      `SELECT key FROM state WHERE ${ofAudit(restate)} AND service_key = ${day}
       AND key LIKE '${ACT_PREFIX}%' AND key < ${literal(actKey(time, ""))} LIMIT ${limit}`,
    ),
  ]);
  return { days: days.map(({ day }) => day), keys: acts.map(({ key }) => key) };
}
