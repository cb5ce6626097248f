import { constants } from "node:os";
import type { RunSummaryRecord } from "../operations/records.ts";
import { messageOf } from "../values/text.ts";

export const EXIT = { ok: 0, failed: 1, usage: 2, stalled: 3, model: 4, refused: 5, limit: 7, deadline: 124 } as const;

/** The command was given something wrong. Its message is all that the user needs. */
export class UsageError extends Error {}

export function asUsageError(error: unknown): never {
  throw new UsageError(messageOf(error));
}

/** For a run that has ended. */
export function exitCodeOf({ status, cause }: RunSummaryRecord): number {
  if (status === "completed") return EXIT.ok;
  if (status === "stalled" || status === "refused") return EXIT[status];
  return cause === "limit" || cause === "model" || cause === "deadline" ? EXIT[cause] : EXIT.failed;
}

/** As a shell reports a process that the signal ended. */
export const exitCodeAfter = (signal: NodeJS.Signals): number => 128 + constants.signals[signal];
