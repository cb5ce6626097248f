/** Every error is an RFC 9457 problem document. */
import { STATUS_CODES } from "node:http";
import type { FastifyReply, FastifyRequest } from "fastify";
import { z } from "zod";
import { diagnosticRecord } from "../operations/records.ts";
import { isOutage, type Reason, Refusal } from "../operations/refusal.ts";
import { inMib, MAX_REQUEST_BYTES } from "../values/limits.ts";
import { messageOf } from "../values/text.ts";

export const problem = z
  .object({
    type: z.string(),
    title: z.string(),
    status: z.int(),
    detail: z.string(),
    errors: z.array(diagnosticRecord).optional(),
  })
  .meta({ id: "Problem" });

export const STATUS_OF: Record<Reason, number> = {
  malformed: 400,
  unauthenticated: 401,
  forbidden: 403,
  missing: 404,
  conflict: 409,
  unfit: 422,
  full: 429,
  unavailable: 503,
};

const PLAINER = new Map([
  [413, `the request's body is over the limit of ${inMib(MAX_REQUEST_BYTES)}`],
  [415, "this route cannot read that Content-Type; send application/json"],
]);

function explain(error: unknown, request: FastifyRequest): { status: number; detail: string } {
  if (error instanceof Refusal) return { status: STATUS_OF[error.reason], detail: error.message };
  if (isOutage(error)) {
    request.log.warn(messageOf(error));
    return { status: 503, detail: "Restate or the Stepwell services did not answer; try again" };
  }
  const { statusCode: status = 500 } = error as { statusCode?: number };
  if (status < 500) return { status, detail: PLAINER.get(status) ?? messageOf(error) };
  request.log.error(error);
  return { status: 500, detail: "an internal error occurred; the gateway's log has it" };
}

export function sendProblem(error: unknown, request: FastifyRequest, reply: FastifyReply): void {
  const { status, detail } = explain(error, request);
  if (status === 401) reply.header("www-authenticate", "Bearer");
  if (status === 503) reply.header("retry-after", "1");
  const errors = error instanceof Refusal ? error.errors : undefined;
  const document = { type: "about:blank", title: STATUS_CODES[status], status, detail, errors };
  reply.code(status).type("application/problem+json").send(JSON.stringify(document));
}
