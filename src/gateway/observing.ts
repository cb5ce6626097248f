/** What the gateway tells of its requests. It names a route and never a URL, which may hold a callback's token. */
import type { FastifyInstance, FastifyRequest } from "fastify";
import { z } from "zod";
import { readMetrics, scrape } from "../operations/metrics.ts";
import { currentSpan } from "../telemetry/current-span.ts";
import { METRICS_TYPE } from "../telemetry/metrics.ts";
import type { Tracing } from "../telemetry/tracing.ts";
import { callerOf } from "./callers.ts";
import { failures, type Routes } from "./routing.ts";

/** They would bury the traces of real work. */
const UNTRACED = /^\/(healthz|readyz|metrics|console)\b/;

/** Webhooks and callbacks are what no route takes. */
const routeOf = (request: FastifyRequest): string => request.routeOptions.url ?? "*";

function traceRequests(app: FastifyInstance, tracing: Tracing): void {
  const spans = new WeakMap<FastifyRequest, ReturnType<Tracing["request"]>>();
  app.addHook("onRequest", (request, { raw }, done) => {
    const route = routeOf(request);
    if (UNTRACED.test(route)) return done();
    const span = tracing.request(request.method, route, request.headers);
    spans.set(request, span);
    raw.once("close", () => span.end(raw.headersSent ? raw.statusCode : undefined));
    done();
  });
  // Any earlier, and reading the body would lose it.
  app.addHook("preHandler", (request, _reply, done) => currentSpan.run(spans.get(request)?.link, done));
}

export function observeRequests(app: FastifyInstance): void {
  const { metrics, tracing } = app.deployment.telemetry;
  if (tracing) traceRequests(app, tracing);
  app.addHook("onResponse", (request, { statusCode, elapsedTime }, done) => {
    metrics.countRequest(request.method, routeOf(request), statusCode, elapsedTime);
    done();
  });
}

/** With `open`, it takes no token. */
export const metricsRoutes: Routes<{ open?: boolean }> = async (app, { open }) => {
  const response = { 200: { description: "Prometheus text", content: { "text/plain": { schema: z.string() } } } };
  const schema = { tags: ["health"], summary: "Metrics for Prometheus", response: { ...response, ...failures } };
  app.get("/metrics", open ? {} : { schema }, async (request, reply) => {
    const text = await (open ? scrape(app.deployment) : readMetrics(app.deployment, await callerOf(request)));
    return reply.type(METRICS_TYPE).send(text);
  });
};
