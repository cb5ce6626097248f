import { z } from "zod";
import { diagnosticRecord, runSummaryRecord } from "../records.ts";

const attemptRecord = z.object({
  number: z.int(),
  status: z.enum(["drafting", "valid", "invalid", "stopped"]),
  text: z.string().nullable().describe("The draft, once it has been checked"),
  errors: z.array(diagnosticRecord),
  warnings: z.array(diagnosticRecord),
  tokens: z.int(),
});

export const buildSummaryRecord = runSummaryRecord
  .pick({ id: true, status: true, error: true, principal: true, created_at: true, finished_at: true, tokens: true })
  .extend({ description: z.string(), attempts: z.array(attemptRecord.pick({ number: true, status: true })) })
  .meta({ id: "BuildSummary" });

export const buildRecord = buildSummaryRecord
  .extend({
    attempts: z.array(attemptRecord),
    text: z.string().nullable().describe("The workflow as YAML, once the build has completed. It is not saved"),
    definition: z.unknown().describe("The same as JSON"),
  })
  .meta({ id: "Build" });

export type AttemptRecord = z.output<typeof attemptRecord>;
export type BuildSummaryRecord = z.output<typeof buildSummaryRecord>;
export type BuildRecord = z.output<typeof buildRecord>;
