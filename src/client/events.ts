/** What `GET /v1/runs/:id/events` sends. */
import type { StepRecord, VoteRecord } from "../operations/records.ts";
import type { HistoryEntry } from "../protocol/runs.ts";
import type { JsonObject } from "../values/json.ts";

type Head = { seq: number; at: string };

export type StepEventRecord = Head & StepRecord & { type: "step"; step: string; input?: JsonObject };

type Presented<Entry> = Entry extends { type: "step" }
  ? StepEventRecord
  : Entry extends { type: "gate.decided" }
    ? Head & Omit<Entry, "at" | "votes"> & { votes: VoteRecord[] }
    : Head & Omit<Entry, "at">;

export type RunEventRecord = Presented<HistoryEntry>;
