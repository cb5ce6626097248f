/** Signing in to the console, and out. */
import { fastifyCookie } from "@fastify/cookie";
import { z } from "zod";
import { SESSION_MS, sessionRecord } from "../../operations/identity/sessions.ts";
import { bearerOf, callerOf } from "../callers.ts";
import { failures, type Routes } from "../routing.ts";
import { COOKIE, cookieNameOf } from "./cookie.ts";

const tags = ["session"];
const response = { 200: sessionRecord, ...failures };

export const sessionRoutes: Routes = async (app) => {
  const { deployment } = app;
  await app.register(fastifyCookie);
  app.addHook("onRequest", async (_, reply) => {
    reply.header("cache-control", "no-store");
    deployment.checkOpen();
  });

  app.get("/session", { schema: { tags, summary: "Say who the caller is", response } }, async (request) =>
    callerOf(request),
  );

  app.post(
    "/session",
    { schema: { tags, summary: "Trade a token, or the code of a sign-in link, for a session's cookie", response } },
    async (request, reply) => {
      const { authorization, origin } = request.headers;
      const given = bearerOf(authorization);
      // A JWT opens no session, which would outlast it.
      const principal =
        (given && deployment.sessions.principalOfLink(given)) || deployment.holderOf(given, request.ip ?? "");
      // Behind a proxy, only the browser knows whether it has TLS.
      const terms = { ...COOKIE, maxAge: SESSION_MS / 1000, secure: origin?.startsWith("https:") };
      reply.setCookie(cookieNameOf(request), deployment.sessions.open(principal), terms);
      return principal;
    },
  );

  app.delete(
    "/session",
    {
      schema: {
        tags,
        summary: "Remove the session's cookie",
        response: { 200: z.object({ ok: z.boolean() }), ...failures },
      },
    },
    async (request, reply) => {
      await callerOf(request);
      reply.clearCookie(cookieNameOf(request), COOKIE);
      return { ok: true };
    },
  );
};
