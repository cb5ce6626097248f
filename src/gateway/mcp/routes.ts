/** The MCP endpoint. The SDK loads with the first call. */
import type { FastifyPluginAsync } from "fastify";
import { bearerCallerOf } from "../callers.ts";
import { explain, withStatus } from "../problems.ts";

/** The SDK's code for what is refused before its message is read. */
const REFUSED = -32000;

export const mcpRoutes: FastifyPluginAsync = async (app) => {
  const { deployment } = app;
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", { parseAs: "buffer" }, async (_: unknown, body: Buffer) => body);
  app.setErrorHandler((error, request, reply) => {
    const { status, detail: message } = explain(error, request);
    withStatus(reply, status, error).send({ jsonrpc: "2.0", id: null, error: { code: REFUSED, message } });
  });
  app.addHook("onRequest", async (request) => {
    request.principal = await bearerCallerOf(request);
    deployment.checkOpen();
  });
  for (const url of ["/mcp", "/mcp/"]) {
    app.route({
      // The SDK answers the other two with 405, which tells a client that there is no stream and no session.
      method: ["POST", "GET", "DELETE"],
      url,
      schema: { hide: true },
      handler: async (request, reply) => (await import("./exchange.ts")).answer(request, reply),
    });
  }
};
