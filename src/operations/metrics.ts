import type { Principal } from "../protocol/principals.ts";
import { takeCensus } from "../restate/census.ts";
import { censusText } from "../telemetry/metrics.ts";
import type { Deployment } from "./deployment.ts";
import { requireGrant } from "./permissions.ts";

/** This process's own are given even while Restate is down, which is when they are wanted most. */
export async function scrape({ restate, telemetry }: Deployment): Promise<string> {
  const census = await takeCensus(restate).catch(() => undefined);
  return `${await telemetry.metrics.text()}\n${await censusText(census)}`;
}

export function readMetrics(deployment: Deployment, principal: Principal): Promise<string> {
  requireGrant(principal, "metrics.read");
  return scrape(deployment);
}
