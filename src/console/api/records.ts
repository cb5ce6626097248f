/** The API's shapes. Only this file reaches into the server's code, and only for types. */
export type { RunEventRecord, StepEventRecord } from "../../client/events.ts";
export type { Diagnostic } from "../../language/source.ts";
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
export type { Principal } from "../../protocol/principals.ts";
