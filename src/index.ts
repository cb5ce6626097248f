/** What the package gives to programs. Like the API's records, it may grow, and never changes. */
export { Client, type EventOptions, type StartOptions } from "./client/client.ts";
export { ApiError, type ServerAddress, UnreachableError } from "./client/connection.ts";
export type { RunEventRecord } from "./client/events.ts";
export { type Validation, validate } from "./config/validate.ts";
export { type Diagnostic, formatDiagnostic } from "./language/source.ts";
export type {
  AnswerRecord,
  DeploymentRecord,
  GateRecord,
  InstanceRecord,
  RunRecord,
  RunSummaryRecord,
  StepRecord,
  VoteRecord,
  WorkflowDetail,
  WorkflowRecord,
} from "./operations/records.ts";
export type { RunStatus, StepStatus } from "./protocol/runs.ts";
export type { Json } from "./values/json.ts";
