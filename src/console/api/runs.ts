import type { JsonObject } from "../../values/json.ts";
import { listing, reading } from "./cache.ts";
import type { RunRecord, RunSummaryRecord } from "./records.ts";
import { path } from "./request.ts";

export type RunFilter = Partial<Record<"workflow" | "status" | "key" | "parent", string>>;

export const runsOf = (filter: RunFilter) => listing<{ runs: RunSummaryRecord[] }>("/runs", { ...filter, limit: 50 });

export const runOf = (id: string) => reading<RunRecord>(path`/runs/${id}`);

/** A definition never changes, so it is read once for all its runs. */
export const definitionOf = ({ id, hash }: RunSummaryRecord) => ({
  ...reading<{ definition: JsonObject }>(path`/runs/${id}/definition`),
  queryKey: ["definitions", hash] as unknown[],
  staleTime: "static" as const,
});
