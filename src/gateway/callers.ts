/** Who sent a request. */
import type { FastifyRequest } from "fastify";
import type { Principal } from "../protocol/principals.ts";
import { principalOfCookie } from "./console/cookie.ts";

export const bearerOf = (authorization: string | undefined): string | undefined =>
  /^Bearer +(\S+)/i.exec(authorization ?? "")?.[1];

export const bearerCallerOf = ({ server, headers, ip = "" }: FastifyRequest): Promise<Principal> =>
  server.deployment.authenticate(bearerOf(headers.authorization), ip);

/** By the token if there is one, else by the session. */
export async function callerOf(request: FastifyRequest): Promise<Principal> {
  const bySession = request.headers.authorization === undefined && principalOfCookie(request);
  return bySession || bearerCallerOf(request);
}
