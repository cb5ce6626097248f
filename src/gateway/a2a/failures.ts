/** Every failure of an A2A call is a JSON-RPC error, with its cause as a `google.rpc.ErrorInfo`. */
import type { FastifyReply } from "fastify";
import { A2aRefusal, type Cause } from "../../operations/a2a/refusals.ts";
import { type Reason, Refusal } from "../../operations/refusal.ts";
import { explain, withStatus } from "../problems.ts";

export type RpcId = string | number | null;

const INVALID_PARAMS = -32602;
const INTERNAL_ERROR = -32603;
const DETAIL = "type.googleapis.com/google.rpc";

const CODE_OF: Partial<Record<Cause, number>> = {
  PARSE_ERROR: -32700,
  INVALID_REQUEST: -32600,
  METHOD_NOT_FOUND: -32601,
  TASK_NOT_CANCELABLE: -32002,
  UNSUPPORTED_OPERATION: -32004,
  INTROSPECTION_DISABLED: -32004,
  CONTENT_TYPE_NOT_SUPPORTED: -32005,
  VERSION_NOT_SUPPORTED: -32009,
};

type Terms = [code: number, cause: string, status: number];

const TERMS_OF: Record<Reason, Terms> = {
  malformed: [INVALID_PARAMS, "INVALID_PARAMS", 200],
  unfit: [INVALID_PARAMS, "INVALID_PARAMS", 200],
  missing: [-32001, "TASK_NOT_FOUND", 200],
  conflict: [-32004, "UNSUPPORTED_OPERATION", 200],
  unauthenticated: [-31401, "UNAUTHENTICATED", 401],
  forbidden: [-31403, "PERMISSION_DENIED", 403],
  full: [-31429, "RESOURCE_EXHAUSTED", 429],
  unavailable: [INTERNAL_ERROR, "UNAVAILABLE", 503],
};

function termsOf(error: unknown, status: number): Terms {
  if (error instanceof A2aRefusal) return [CODE_OF[error.cause] ?? INVALID_PARAMS, error.cause, 200];
  if (error instanceof Refusal) return TERMS_OF[error.reason];
  if (status === 503) return TERMS_OF.unavailable;
  return status < 500 ? [-32600, "INVALID_REQUEST", status] : [INTERNAL_ERROR, "INTERNAL_ERROR", status];
}

/** In 0.3, an error's `data` is an object, so it goes without the details. */
export function failureOf({ request }: FastifyReply, error: unknown, id: RpcId, isLegacy: boolean) {
  const { status: usual, detail: message } = explain(error, request);
  const [code, reason, status] = termsOf(error, usual);
  const fieldViolations = error instanceof A2aRefusal ? error.violations : [];
  const details = [
    { "@type": `${DETAIL}.ErrorInfo`, reason, domain: "a2a-protocol.org" },
    ...(fieldViolations.length ? [{ "@type": `${DETAIL}.BadRequest`, fieldViolations }] : []),
  ];
  return { status, body: { jsonrpc: "2.0", id, error: { code, message, data: isLegacy ? { reason } : details } } };
}

export function sendFailure(reply: FastifyReply, error: unknown, id: RpcId = null, isLegacy = false): FastifyReply {
  const { status, body } = failureOf(reply, error, id, isLegacy);
  return withStatus(reply, status, error).send(body);
}
