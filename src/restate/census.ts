/** How many runs are live and how many gates are open, in the whole deployment. */
import { OPEN_GATE_PREFIX, SUMMARY_KEY } from "../protocol/services.ts";
import type { RestateClient } from "./client.ts";
import { stateWhere } from "./listings.ts";

export interface Census {
  runs: { workflow: string; status: string; total: number }[];
  gates: { workflow: string; total: number }[];
}

/** Under Prometheus's usual timeout for a scrape. */
const WITHIN_MS = 5000;

/** The first of that name, which comes before anything that a user wrote. */
const field = (name: string): string => `regexp_match(value_utf8, ',"${name}":"([^"]*)"')[1] AS ${name}`;

export async function takeCensus(restate: RestateClient): Promise<Census> {
  const count = <Row>(names: string[], conditions: string[]): Promise<Row[]> =>
    restate.query<Row>(
      `SELECT ${names}, count(*) AS total FROM (SELECT ${names.map(field)} FROM ${stateWhere(restate, conditions)}) GROUP BY ${names}`,
      { timeoutMs: WITHIN_MS },
    );
  const isLive = `strpos(value_utf8, ',"finishedAt":null,') > 0`;
  const [runs, gates] = await Promise.all([
    count<Census["runs"][number]>(["workflow", "status"], [`key = '${SUMMARY_KEY}'`, isLive]),
    count<Census["gates"][number]>(["workflow"], [`key LIKE '${OPEN_GATE_PREFIX}%'`]),
  ]);
  return { runs, gates };
}
