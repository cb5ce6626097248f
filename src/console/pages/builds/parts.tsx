/** What the queue and a build's page share. */
import type { ReactNode } from "react";
import type { BuildSummaryRecord } from "../../api/records.ts";
import { counted } from "../../components/format.ts";
import { Time } from "../../components/time.tsx";

export const POLL_MS = 1000;

export const isLive = ({ finished_at }: BuildSummaryRecord): boolean => finished_at === null;

function progressOf(build: BuildSummaryRecord): string {
  const { length } = build.attempts;
  if (!isLive(build)) return counted(length, "attempt");
  return length > 1 ? `Repairing, attempt ${length}` : length ? "Drafting" : "Waiting for its turn";
}

export const BuildFacts = ({ build }: { build: BuildSummaryRecord }): ReactNode => (
  <>
    {progressOf(build)} · {build.tokens > 0 && `${counted(build.tokens, "token")} · `}
    {build.principal}, <Time at={build.created_at} />
  </>
);
