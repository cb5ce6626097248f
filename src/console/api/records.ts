/** The API's shapes. Only this file reaches into the server's code, and only for types. */
export type { RunEventRecord, StepEventRecord } from "../../client/events.ts";
export type { KindListing, KindRecord } from "../../language/kind-records.ts";
export type { Diagnostic } from "../../language/source.ts";
export type { AttemptRecord, BuildRecord, BuildSummaryRecord } from "../../operations/builds/records.ts";
export type {
  AnswerRecord,
  DeploymentRecord,
  GateRecord,
  PauseRecord,
  RunRecord,
  RunSummaryRecord,
  StepRecord,
  VoteRecord,
  WorkflowDetail,
  WorkflowRecord,
} from "../../operations/records.ts";
export type { Offer, Palette, WorkflowText } from "../../protocol/designing.ts";
export type { Principal } from "../../protocol/principals.ts";
