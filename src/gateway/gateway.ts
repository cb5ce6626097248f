/** The HTTP server. It only translates: what may be done, and by whom, is in `operations/`. */

import { setMaxListeners } from "node:events";
import type { ServerOptions } from "node:https";
import swagger from "@fastify/swagger";
import Fastify, { type FastifyBaseLogger, type FastifyInstance, LogController } from "fastify";
import { jsonSchemaTransform, jsonSchemaTransformObject } from "fastify-type-provider-zod";
import type { z } from "zod";
import type { Deployment } from "../operations/deployment.ts";
import { Refusal } from "../operations/refusal.ts";
import { MAX_REQUEST_BYTES } from "../values/limits.ts";
import { VERSION } from "../values/package.ts";
import { check } from "../values/shapes.ts";
import { a2aRoutes } from "./a2a/routes.ts";
import { readJson } from "./bodies.ts";
import { oidcRoutes } from "./console/oidc.ts";
import { consoleRoutes } from "./console/pages.ts";
import { sessionRoutes } from "./console/session.ts";
import { healthRoutes } from "./health.ts";
import { mcpRoutes } from "./mcp/routes.ts";
import { metricsRoutes, observeRequests } from "./observing.ts";
import { refuseBroken, refuseUnrouted, sendProblem } from "./problems.ts";
import { api } from "./rest/api.ts";
import { webhookReceiver } from "./webhooks/receiver.ts";

const RECEIVE_WITHIN_MS = 300_000;

function buildServer(deployment: Deployment, log: FastifyBaseLogger, tls?: ServerOptions): FastifyInstance {
  const proxies = deployment.gateway.trusted_proxies;
  const app = Fastify({
    https: tls ?? null,
    loggerInstance: log,
    logController: new LogController({ disableRequestLogging: true }),
    bodyLimit: MAX_REQUEST_BYTES,
    requestTimeout: RECEIVE_WITHIN_MS,
    routerOptions: { maxParamLength: 256 },
    trustProxy: proxies.length > 0 && proxies,
    return503OnClosing: false,
    frameworkErrors: sendProblem,
    clientErrorHandler: refuseBroken,
  });
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  app.decorate("deployment", deployment).decorate("closing", closing.signal);
  observeRequests(app);
  app.addHook("preClose", async () => closing.abort());
  // Or a reply that was cut short would leave its connection open, and the server with it.
  app.addHook("onResponse", (_request, _reply, done) => {
    if (closing.signal.aborted) app.server.closeIdleConnections();
    done();
  });
  return app.setErrorHandler(sendProblem);
}

/** For `webhooks.listen`: a port that can be opened to the world, since it has none of the API. */
export async function buildWebhookListener(
  deployment: Deployment,
  log: FastifyBaseLogger,
  tls?: ServerOptions,
): Promise<FastifyInstance> {
  const app = buildServer(deployment, log, tls);
  await app.register(webhookReceiver);
  return app;
}

/** For `a2a.listen`: a port for other agents, with none of the API. */
export async function buildA2aListener(
  deployment: Deployment,
  log: FastifyBaseLogger,
  tls?: ServerOptions,
): Promise<FastifyInstance> {
  const app = buildServer(deployment, log, tls).setNotFoundHandler(refuseUnrouted);
  await app.register(a2aRoutes, { alone: true });
  return app;
}

/** For `--metrics-listen`: a port with nothing else, which takes no token. */
export async function buildMetricsListener(deployment: Deployment, log: FastifyBaseLogger): Promise<FastifyInstance> {
  const app = buildServer(deployment, log).setNotFoundHandler(refuseUnrouted);
  await app.register(metricsRoutes, { open: true });
  return app;
}

export async function buildGateway(
  deployment: Deployment,
  log: FastifyBaseLogger,
  withWebhooks = true,
  withA2a = true,
): Promise<FastifyInstance> {
  const app = buildServer(deployment, log);
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("application/json", { parseAs: "buffer" }, readJson);
  app.setValidatorCompiler<z.ZodType>(({ schema, httpPart }) => (input) => {
    const { value, findings } = check(schema, input, `the ${httpPart === "querystring" ? "query" : httpPart}`);
    return findings
      ? { error: new Refusal("malformed", findings.map(({ message }) => message).join("; ")) }
      : { value };
  });
  // The response schemas type the handlers and describe the API. Replies are not checked against them again.
  app.setSerializerCompiler(() => JSON.stringify);
  if (withWebhooks) await app.register(webhookReceiver);
  else app.setNotFoundHandler(refuseUnrouted);

  await app.register(swagger, {
    openapi: {
      openapi: "3.1.0",
      info: { title: "Stepwell", version: VERSION },
      components: { securitySchemes: { token: { type: "http", scheme: "bearer" } } },
      security: [{ token: [] }],
    },
    transform: jsonSchemaTransform,
    transformObject: jsonSchemaTransformObject,
  });
  app.get("/openapi.json", { schema: { hide: true } }, async () => app.swagger());
  await app.register(healthRoutes);
  await app.register(metricsRoutes);
  await app.register(consoleRoutes);
  await app.register(oidcRoutes);
  if (withA2a) await app.register(a2aRoutes);
  await app.register(mcpRoutes);
  await app.register(sessionRoutes, { prefix: "/v1" });
  await app.register(api, { prefix: "/v1" });
  return app;
}
