/** Signing in at the company's provider. A browser navigates to two of these routes, so they answer with redirects. */
import { type CookieSerializeOptions, fastifyCookie } from "@fastify/cookie";
import type { FastifyReply, FastifyRequest } from "fastify";
import { z } from "zod";
import { ATTEMPT_MS, type Oidc } from "../../operations/identity/oidc.ts";
import { Refusal } from "../../operations/refusal.ts";
import { areEqual } from "../../values/constant-time.ts";
import { filter, flag, type Routes } from "../routing.ts";
import { COOKIE, cookieNameOf } from "./cookie.ts";

const BASE = "/console/oidc";
const BEGIN = `${BASE}/begin`;
const RETURN = `${BASE}/callback`;
const MAX_PAGE_LENGTH = 2000;

/** Lax, since the browser comes back from another site. */
const ATTEMPT_COOKIE: CookieSerializeOptions = { path: BASE, httpOnly: true, sameSite: "lax" };
const attemptCookieOf = (request: FastifyRequest): string => `${cookieNameOf(request)}-attempt`;

const hidden = { exposeHeadRoute: false, schema: { hide: true } };
const beginning = z.strictObject({ to: filter(z.string()), afresh: flag });

/** Only a path and a query are kept, and they follow the gateway's own origin, so no link can lead elsewhere. */
function pageOf(to = "/"): string {
  const { pathname = "", search = "" } = URL.parse(to, "http://gateway") ?? {};
  return pathname.startsWith("/") && (pathname + search).length <= MAX_PAGE_LENGTH ? pathname + search : "/";
}

export const oidcRoutes: Routes = async (app) => {
  const { deployment } = app;
  /** Never from a request's headers, which its sender chooses. */
  const origin = (): string => new URL(deployment.gateway.url ?? (deployment.listeners.gateway as string)).origin;
  const lasting = (ms: number) => ({ maxAge: Math.ceil(ms / 1000), secure: origin().startsWith("https:") });

  function configured(): Oidc {
    if (deployment.oidc?.takesBrowsers) return deployment.oidc;
    throw new Refusal("missing", "signing in with a provider needs oidc.client_id in the configuration");
  }

  /** The page gets one word, so that no link can put a sentence on it. The log gets the cause. */
  function turnBack(reply: FastifyReply, to: string, error: unknown): FastifyReply {
    if (!(error instanceof Refusal)) throw error;
    reply.log.warn(`a sign-in failed: ${error.message}`);
    return reply.redirect(`${origin()}${to}#sign-in-failed=${error.reason}`);
  }

  await app.register(fastifyCookie);
  app.addHook("onRequest", async (_, reply) => {
    reply.headers({ "cache-control": "no-store", "referrer-policy": "no-referrer" });
  });

  app.get(BASE, hidden, async () => {
    const { oidc } = deployment;
    return { provider: oidc?.takesBrowsers ? { name: oidc.name, url: origin() + BEGIN } : null };
  });

  app.get(BEGIN, { ...hidden, schema: { ...hidden.schema, querystring: beginning } }, async (request, reply) => {
    const oidc = configured();
    const to = pageOf(request.query.to);
    try {
      const { url, pass } = await oidc.begin(origin() + RETURN, to, request.query.afresh ?? false);
      reply.setCookie(attemptCookieOf(request), pass, { ...ATTEMPT_COOKIE, ...lasting(ATTEMPT_MS) });
      return reply.redirect(url);
    } catch (error) {
      return turnBack(reply, to, error);
    }
  });

  app.get(RETURN, hidden, async (request, reply) => {
    const oidc = configured();
    const url = new URL(origin() + RETURN + new URL(request.url, origin()).search);
    const attempt = oidc.attemptOf(request.cookies[attemptCookieOf(request)] ?? "");
    try {
      if (!attempt || !areEqual(attempt.state, url.searchParams.get("state") ?? ""))
        throw new Refusal("conflict", "it took over ten minutes, or was not the last that this browser began");
      reply.clearCookie(attemptCookieOf(request), ATTEMPT_COOKIE);
      const session = await oidc.finish(attempt, url);
      reply.setCookie(cookieNameOf(request), session, { ...COOKIE, ...lasting(oidc.sessionMs) });
      return reply.redirect(origin() + attempt.to);
    } catch (error) {
      return turnBack(reply, attempt?.to ?? "/", error);
    }
  });
};
