/** What a step can ask of an entry of `a2a.peers`, and what it hears back, in the JSON of A2A 1.0. */
import type { JsonObject } from "../values/json.ts";
import type { Task, TaskMessage } from "./tasks.ts";

export type PeerCall = { type: "a2a"; peer: string } & (
  | { op: "send"; message: TaskMessage }
  | { op: "get" | "cancel"; task: string }
);

/** `error` is the peer's own JSON-RPC error. */
export type PeerReply =
  { task: Task } | { message: TaskMessage } | { error: JsonObject & { code: number; message: string } };
