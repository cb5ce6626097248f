/** The routes that the gateway really registers, hidden ones too. */
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { pino } from "pino";
import { buildGateway } from "../../src/gateway/gateway.ts";
import { Deployment } from "../../src/operations/deployment.ts";

/** As `GET /v1/runs/:id`. Fastify answers a HEAD with the GET's hooks and handler. */
export async function registeredRoutes() {
  const routes = new Set<string>();
  const note = ({ method, url }) => {
    for (const one of [method].flat()) routes.add(`${one === "HEAD" ? "GET" : one} ${url}`);
  };
  const watch = ({ fastify }) => fastify.addHook("onRoute", note);
  subscribe("fastify.initialization", watch);
  const app = await buildGateway(new Deployment(undefined), pino({ level: "silent" }));
  unsubscribe("fastify.initialization", watch);
  await app.ready();
  await app.close();
  return [...routes];
}

/** Whether a request, such as `GET /v1/runs/{own run}`, has the shape of this route. */
export const fits = (route, request) =>
  new RegExp(`^${route.replaceAll(".", "\\.").replace("*", ".*").replace(/:\w+/g, "[^/]+")}$`).test(request);
