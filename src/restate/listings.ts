/**
 * Listings, by SQL. A summary and a gate are JSON that starts with a time and an id, so their text sorts by
 * age. A filter looks for `"field":value`, which no string inside them can imitate: its quotes are escaped.
 */
import { type Ballot, ballotName, type Gate } from "../protocol/gates.ts";
import type { RunStatus, RunSummary } from "../protocol/runs.ts";
import { OPEN_GATE_PREFIX, SUMMARY_KEY } from "../protocol/services.ts";
import type { RestateClient } from "./client.ts";

export type Position = [at: number, id: string];

export const literal = (text: string): string => `'${text.replaceAll("'", "''")}'`;

export const having = (fields: Record<string, string | undefined>): string[] =>
  Object.entries(fields).flatMap(([field, value]) =>
    value === undefined ? [] : [`strpos(value_utf8, ${literal(`,"${field}":${JSON.stringify(value)},`)}) > 0`],
  );

const headOf = (timeField: string, [at, id]: Position): string => `{"${timeField}":${at},"id":${JSON.stringify(id)}`;

export const stateWhere = ({ prefix }: RestateClient, conditions: string[]): string =>
  `state WHERE ${[`service_name = ${literal(`${prefix}Run`)}`, ...conditions].join(" AND ")}`;

export const olderThan = (before?: Position): string[] =>
  before ? [`value_utf8 < ${literal(headOf("createdAt", before))}`] : [];

export async function select<Row>(
  restate: RestateClient,
  conditions: string[],
  order: string,
  limit: number,
): Promise<Row[]> {
  const rows = await restate.query<{ value_utf8: string }>(
    `SELECT value_utf8 FROM ${stateWhere(restate, conditions)} ORDER BY value_utf8 ${order} LIMIT ${limit}`,
  );
  return rows.map(({ value_utf8 }) => JSON.parse(value_utf8));
}

export type RunFilter = Partial<Record<"workflow" | "status" | "key" | "principal" | "parent", string>>;

/** Newest first. */
export function selectRuns(
  restate: RestateClient,
  filter: RunFilter,
  limit: number,
  before?: Position,
): Promise<RunSummary[]> {
  return select(restate, [`key = '${SUMMARY_KEY}'`, ...having(filter), ...olderThan(before)], "DESC", limit);
}

/** The summary of a run that has ended closes with its `expiresAt`. */
export async function selectExpiredRuns(restate: RestateClient, now: number, limit: number): Promise<string[]> {
  const expiresAt = `CAST(regexp_match(value_utf8, '"expiresAt":([0-9]+)[}]$')[1] AS BIGINT)`;
  const rows = await restate.query<{ id: string }>(
    `SELECT service_key AS id FROM ${stateWhere(restate, [`key = '${SUMMARY_KEY}'`, `${expiresAt} <= ${now}`])} LIMIT ${limit}`,
  );
  return rows.map(({ id }) => id);
}

export interface TaskFilter {
  principal?: string;
  conversation?: string;
  statuses?: RunStatus[];
  /** Whether it has an open gate. */
  gated?: boolean;
  /** It has begun, ended or opened a gate at this time or later. */
  since?: number;
}

/** Newest first, and how many there are on all pages. A run that no message began is a conversation by itself. */
export async function selectTasks(
  restate: RestateClient,
  { principal, conversation, statuses, gated, since }: TaskFilter,
  limit: number,
  before?: Position,
): Promise<{ runs: RunSummary[]; total: number }> {
  const anyOf = (conditions: string[]): string => `(${["false", ...conditions].join(" OR ")})`;
  const timeAt = (field: string): string => `CAST(regexp_match(value_utf8, '"${field}":([0-9]+)')[1] AS BIGINT)`;
  const hasGate = (...conditions: string[]): string =>
    `service_key IN (SELECT service_key FROM ${stateWhere(restate, [`key LIKE '${OPEN_GATE_PREFIX}%'`, ...conditions])})`;
  const conditions = [`key = '${SUMMARY_KEY}'`, ...having({ principal })];
  if (conversation) conditions.push(anyOf([...having({ conversation }), `service_key = ${literal(conversation)}`]));
  if (statuses) conditions.push(anyOf(statuses.flatMap((status) => having({ status }))));
  if (gated !== undefined) conditions.push(gated ? hasGate() : `NOT (${hasGate()})`);
  if (since !== undefined) {
    const changedAt = `COALESCE(${timeAt("finishedAt")}, ${timeAt("createdAt")})`;
    conditions.push(anyOf([`${changedAt} >= ${since}`, hasGate(`${timeAt("openedAt")} >= ${since}`)]));
  }
  const [runs, [counted]] = await Promise.all([
    select<RunSummary>(restate, [...conditions, ...olderThan(before)], "DESC", limit),
    restate.query<{ total: number }>(`SELECT count(*) AS total FROM ${stateWhere(restate, conditions)}`),
  ]);
  return { runs, total: counted?.total ?? 0 };
}

/** Oldest first. A gate's details may imitate a filter, so the caller must check each one again. */
export function selectGates(
  restate: RestateClient,
  workflow: string | undefined,
  limit: number,
  after?: Position,
): Promise<Gate[]> {
  const newer = after ? [`value_utf8 > ${literal(`${headOf("openedAt", after)}~`)}`] : [];
  return select(restate, [`key LIKE '${OPEN_GATE_PREFIX}%'`, ...having({ workflow }), ...newer], "ASC", limit);
}

/** The ballots that each of these gates has counted, in order. */
export async function selectBallots(restate: RestateClient, gates: string[]): Promise<Map<string, Ballot[]>> {
  if (!gates.length) return new Map();
  const rows = await restate.query<{ gate: string; key: string; ballot?: string }>(
    `SELECT service_key AS gate, key, completion_success_value_utf8 AS ballot FROM sys_promise
     WHERE service_name = ${literal(`${restate.prefix}Gate`)} AND service_key IN (${gates.map(literal)})`,
  );
  const cast = new Map(rows.map(({ gate, key, ballot }) => [`${gate}/${key}`, ballot]));
  return new Map(
    gates.map((gate) => {
      const ballots: Ballot[] = [];
      const next = (): string | undefined => cast.get(`${gate}/${ballotName(ballots.length)}`);
      for (let text = next(); text; text = next()) ballots.push(JSON.parse(text));
      return [gate, ballots];
    }),
  );
}

/** Those of these invocations that have not ended. */
export async function selectLiveInvocations(restate: RestateClient, ids: string[]): Promise<string[]> {
  const rows = await restate.query<{ id: string }>(
    `SELECT id FROM sys_invocation_status WHERE id IN (${ids.map(literal)}) AND status != 'completed'`,
  );
  return rows.map(({ id }) => id);
}
