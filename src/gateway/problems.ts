/** Every error is an RFC 9457 problem document. */
import { STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import type { ConnectionError, FastifyReply, FastifyRequest } from "fastify";
import { z } from "zod";
import { diagnosticRecord } from "../operations/records.ts";
import { isOutage, type Reason, Refusal, Throttled } from "../operations/refusal.ts";
import { inMib, MAX_REQUEST_BYTES } from "../values/limits.ts";
import { messageOf, shorten } from "../values/text.ts";

export const problem = z
  .object({
    type: z.string(),
    title: z.string(),
    status: z.int(),
    detail: z.string(),
    errors: z.array(diagnosticRecord).optional(),
  })
  .meta({ id: "Problem" });

const STATUS_OF: Record<Reason, number> = {
  malformed: 400,
  unauthenticated: 401,
  forbidden: 403,
  missing: 404,
  conflict: 409,
  unfit: 422,
  full: 429,
  unavailable: 503,
};

export const PROBLEM_TYPE = "application/problem+json";
const STATUS_OF_BROKEN: Record<string, number> = { HPE_HEADER_OVERFLOW: 431, ERR_HTTP_REQUEST_TIMEOUT: 408 };

const problemText = (status: number, detail: string, errors?: Refusal["errors"]): string =>
  JSON.stringify({ type: "about:blank", title: STATUS_CODES[status], status, detail, errors });

export function explain(error: unknown, request: FastifyRequest): { status: number; detail: string } {
  if (error instanceof Refusal) return { status: STATUS_OF[error.reason], detail: error.message };
  if (isOutage(error)) {
    request.log.warn(messageOf(error));
    return { status: 503, detail: "Restate or the Stepwell services did not answer; try again" };
  }
  const { statusCode: status = 500 } = error as { statusCode?: number };
  if (status === 413) return { status, detail: `the request's body is over the limit of ${inMib(MAX_REQUEST_BYTES)}` };
  if (status === 415) {
    const types = request.routeOptions.schema?.consumes ?? ["application/json"];
    return { status, detail: `this route cannot read that Content-Type; send ${types.join(" or ")}` };
  }
  if (status < 500) return { status, detail: shorten(messageOf(error), 500) };
  request.log.error(error);
  return { status: 500, detail: "an internal error occurred; the gateway's log has it" };
}

/** With the headers that the status calls for. */
export function withStatus(reply: FastifyReply, status: number, error: unknown): FastifyReply {
  if (error instanceof Throttled) reply.header("retry-after", error.retryAfterS);
  if (status === 401) reply.header("www-authenticate", "Bearer");
  // Fastify would hang up, and a client that is still sending would see a broken pipe instead of this answer.
  if (status === 413) reply.removeHeader("connection");
  if (status === 503) reply.header("retry-after", "1");
  return reply.code(status);
}

export function sendProblem(error: unknown, request: FastifyRequest, reply: FastifyReply): void {
  const { status, detail } = explain(error, request);
  const errors = error instanceof Refusal ? error.errors : undefined;
  withStatus(reply, status, error)
    .type(PROBLEM_TYPE)
    .send(problemText(status, detail, errors));
}

const routeOf = ({ method, url }: FastifyRequest): string => `${method} ${shorten(url, 100)}`;

export function refuseMethod(request: FastifyRequest, reply: FastifyReply, allowed: string[]): void {
  const allow = allowed.join(", ");
  reply.code(405).header("allow", allow).type(PROBLEM_TYPE);
  reply.send(problemText(405, `there is no route ${routeOf(request)}; this path takes ${allow}`));
}

export function refuseUnrouted(request: FastifyRequest, reply: FastifyReply): void {
  const { url, server } = request;
  const allowed = ["GET", "POST", "PUT", "DELETE"].filter((method) => server.findRoute({ method, url }));
  // A route that has no such file ends here too.
  if (allowed.length && !allowed.includes(request.method)) return refuseMethod(request, reply, allowed);
  const hint = server.hasRoute({ method: "GET", url: "/openapi.json" }) ? "; /openapi.json lists them" : "";
  throw new Refusal("missing", `there is no route ${routeOf(request)}${hint}`);
}

/** What Node cannot read as HTTP never becomes a request, so its answer goes straight to the socket. */
export function refuseBroken(error: ConnectionError, socket: Socket): void {
  const status = STATUS_OF_BROKEN[error.code] ?? 400;
  const body = problemText(status, `the request cannot be read as HTTP: ${error.message}`);
  const headers = `Content-Type: ${PROBLEM_TYPE}\r\nContent-Length: ${Buffer.byteLength(body)}\r\nConnection: close`;
  if (socket.writable) socket.write(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${headers}\r\n\r\n${body}`);
  socket.destroy();
}
