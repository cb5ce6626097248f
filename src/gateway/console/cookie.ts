/** A session's cookie stands in for a token under /v1, and nowhere else. */
import { type CookieSerializeOptions, fastifyCookie } from "@fastify/cookie";
import type { FastifyRequest } from "fastify";
import { Refusal } from "../../operations/refusal.ts";
import type { Principal } from "../../protocol/principals.ts";

/** A page of another origin cannot send it without asking first, and the gateway never says yes. */
const CSRF_HEADER = "x-stepwell-console";

export const COOKIE: CookieSerializeOptions = { path: "/v1", httpOnly: true, sameSite: "strict" };

/** Browsers share cookies among the ports of a host, and two servers on one machine must not sign each other out. */
export const cookieNameOf = ({ port }: FastifyRequest): string => (port ? `stepwell-${port}` : "stepwell");

export function principalOfCookie(request: FastifyRequest): Principal | undefined {
  const { headers, method, server } = request;
  const session = headers.cookie && fastifyCookie.parse(headers.cookie)[cookieNameOf(request)];
  if (!session) return undefined;
  // Until it is open no principal is known, and a good session would look as if it had ended.
  server.deployment.checkOpen();
  const { oidc, sessions } = server.deployment;
  const principal = oidc?.principalOfSession(session) ?? sessions.principalOf(session);
  if (method !== "GET" && method !== "HEAD" && !headers[CSRF_HEADER])
    throw new Refusal("forbidden", `a change that is made with a session's cookie needs the header ${CSRF_HEADER}`);
  return principal;
}
