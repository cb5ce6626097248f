import type { Json } from "../../values/json.ts";
import { listing, reading } from "./cache.ts";
import type { AnswerRecord, GateRecord } from "./records.ts";
import { path, request } from "./request.ts";

export type Answer = { decision: "approve" | "deny"; comment?: string } | { answer: Json };

export const GATES_A_PAGE = 25;

export const openGates = (filter: { run?: string } = {}) =>
  listing<{ approvals: GateRecord[] }>("/approvals", { ...filter, limit: GATES_A_PAGE });

export const gateOf = (id: string) => reading<GateRecord>(path`/approvals/${id}`, { closed: true });

export const answerGate = (id: string, body: Answer): Promise<AnswerRecord> =>
  request("POST", path`/approvals/${id}`, { body });
