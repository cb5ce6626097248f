import { type Reason, Refusal } from "../refusal.ts";

/** The causes that A2A and its command extension have names for. */
const REASON_OF = {
  TASK_NOT_CANCELABLE: "conflict",
  UNSUPPORTED_OPERATION: "conflict",
  INTROSPECTION_DISABLED: "conflict",
  CONTENT_TYPE_NOT_SUPPORTED: "malformed",
  VERSION_NOT_SUPPORTED: "malformed",
  PARSE_ERROR: "malformed",
  INVALID_REQUEST: "malformed",
  METHOD_NOT_FOUND: "malformed",
  EXTENSION_NOT_ACTIVATED: "malformed",
  EXTENSION_NOT_MARKED: "malformed",
  COMMAND_ENVELOPE_AMBIGUOUS: "malformed",
  COMMAND_TASK_ID: "malformed",
  UNKNOWN_OP: "malformed",
  INVALID_COMMAND_ARGS: "unfit",
} satisfies Record<string, Reason>;

export type Cause = keyof typeof REASON_OF;

export class A2aRefusal extends Refusal {
  constructor(
    override readonly cause: Cause,
    message: string,
    readonly violations: { field: string; description: string }[] = [],
  ) {
    super(REASON_OF[cause], message);
  }
}
