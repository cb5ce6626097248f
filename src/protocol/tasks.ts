/** A2A tasks, in the JSON of protocol 1.0. A task is a run, with the same id, and a few notes beside it. */
import type { Json, JsonObject } from "../values/json.ts";
import type { RunStatus } from "./runs.ts";

export const COMMAND_EXTENSION = "https://agentd.dev/a2a/ext/command";
/** The key, in a data part, of a command's envelope. */
export const COMMAND_KEY = "agentd";

export const BUILT_IN_OPS = [
  "status",
  "workflow.run",
  "workflow.status",
  "workflow.cancel",
  "workflow.signal",
  "run.get",
  "admin.pause",
  "admin.resume",
  "admin.cancel",
] as const;
export type BuiltInOp = (typeof BUILT_IN_OPS)[number];

export type ProtocolVersion = "1.0" | "0.3";

/** But for an open gate, which makes a task `INPUT_REQUIRED`. */
export const STATE_OF = {
  pending: "TASK_STATE_SUBMITTED",
  running: "TASK_STATE_WORKING",
  suspended: "TASK_STATE_WORKING",
  paused: "TASK_STATE_WORKING",
  completed: "TASK_STATE_COMPLETED",
  failed: "TASK_STATE_FAILED",
  stalled: "TASK_STATE_FAILED",
  refused: "TASK_STATE_REJECTED",
  cancelled: "TASK_STATE_CANCELED",
} as const satisfies Record<RunStatus, string>;

export const INPUT_REQUIRED = "TASK_STATE_INPUT_REQUIRED";
export type TaskState = (typeof STATE_OF)[RunStatus] | typeof INPUT_REQUIRED;

export const isTerminal = (state: string): boolean => /_(COMPLETED|FAILED|REJECTED|CANCELED)$/.test(state);

export const MAX_PARTS = 1000;
/** A part holds one of these. */
export const PART_CONTENTS = ["text", "data", "url", "raw"] as const;

export type TaskMessage = {
  messageId: string;
  role: "ROLE_USER" | "ROLE_AGENT";
  parts: JsonObject[];
  contextId?: string;
  taskId?: string;
  extensions?: string[];
  metadata?: JsonObject;
};

export type TaskArtifact = { artifactId: string; name?: string; parts: JsonObject[]; extensions?: string[] };

export type Task = {
  id: string;
  contextId: string;
  status: { state: TaskState; message?: TaskMessage; timestamp: string };
  artifacts?: TaskArtifact[];
  history?: TaskMessage[];
  metadata?: JsonObject;
};

export const dataPart = (data: Json): JsonObject => ({ data, mediaType: "application/json" });

/** Changes whenever a follower of the task has something to learn. */
export const standingOf = ({ status }: Task): string => `${status.state} ${status.message?.messageId}`;

/** Work that was over at once and made no run: a signal, a cancellation, an append. */
export type Deed = { principal: string; conversation: string; result: Json; at: number };

export interface TaskNotes {
  /** The latest messages that were sent to it. */
  messages: TaskMessage[];
  /** A command began it. */
  commanded?: boolean;
  deed?: Deed;
}

export interface PushTarget {
  id: string;
  url: string;
  token?: string;
  authentication?: { scheme: string; credentials?: string };
}

/** Only its `owner` sees or changes it. */
export type PushOrder = PushTarget & { owner: string; version: ProtocolVersion; setAt: number };
export type PushRef = { task: string; owner: string; id: string };

export const MAX_PUSH_TARGETS = 10;

export interface TaskServices {
  /** Keyed by task id. */
  Task: {
    /** A message is noted once, however often it comes. */
    note(note: Omit<TaskNotes, "messages"> & { message: TaskMessage }): null;
    /** A message answers one gate, ever. Gives that gate: `gate`, unless the message has been here before. */
    bind(binding: { message: string; gate?: string }): string | null;
    /** False if the task has as many as it may. */
    addPush(order: PushOrder): boolean;
    removePush(ref: PushRef): null;
    /** From its run, once that has a `PushOrder`. */
    changed(none: null): null;
    sweep(none: null): null;

    notes(none: null): TaskNotes | null;
    pushes(none: null): PushOrder[];
  };
  /** One key for each `PushRef`. A `retry` counts only if no other delivery came after the one that failed. */
  Push: { deliver(delivery: PushRef & { retry?: number }): null };
}
