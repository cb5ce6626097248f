/** The A2A endpoint and its card. The SDK loads with the first call. */
import type { FastifyPluginAsync } from "fastify";
import { sha256 } from "../../values/text.ts";
import { bearerCallerOf } from "../callers.ts";
import { cardOf, legacyCardOf } from "./card.ts";
import { sendFailure } from "./failures.ts";

const hidden = { schema: { hide: true } };

/** With `alone`, the port is A2A's own, and its root takes calls too. */
export const a2aRoutes: FastifyPluginAsync<{ alone?: boolean }> = async (app, { alone }) => {
  const { deployment } = app;

  app.get("/.well-known/agent-card.json", hidden, async (request, reply) => {
    const principal = request.headers.authorization ? await bearerCallerOf(request) : undefined;
    deployment.checkOpen();
    const card = await cardOf(request, principal);
    const text = JSON.stringify(
      /^(0\.3|$)/.test(String(request.headers["a2a-version"] ?? "")) ? legacyCardOf(card) : card,
    );
    const etag = `"${sha256(text).slice(0, 32)}"`;
    const caching = `${principal ? "private" : "public"}, max-age=60`;
    reply.type("application/json").headers({ etag, "cache-control": caching, vary: "A2A-Version, Authorization" });
    return request.headers["if-none-match"] === etag ? reply.code(304).send() : text;
  });

  await app.register(async (rpc) => {
    rpc.removeAllContentTypeParsers();
    rpc.addContentTypeParser("*", { parseAs: "buffer" }, async (_: unknown, body: Buffer) => body);
    rpc.setErrorHandler((error, _, reply) => sendFailure(reply, error));
    rpc.addHook("onRequest", async (request) => {
      request.principal = await bearerCallerOf(request);
      deployment.checkOpen();
    });
    for (const path of ["/a2a", "/a2a/", ...(alone ? ["/"] : [])])
      rpc.post(path, hidden, async (request, reply) => (await import("./rpc.ts")).answer(request, reply));
  });
};
