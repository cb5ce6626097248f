/** Everything under /v1. No route here is reached without a principal. */

import type { FastifyRequest } from "fastify";
import type { Principal } from "../../protocol/principals.ts";
import { principalOfCookie } from "../console/cookie.ts";
import type { Routes } from "../routing.ts";
import { approvalRoutes } from "./approvals.ts";
import { artifactRoutes } from "./artifacts.ts";
import { auditRoutes } from "./audit.ts";
import { buildRoutes } from "./builds.ts";
import { connectorRoutes } from "./connectors.ts";
import { designingRoutes } from "./designing.ts";
import { pausingRoutes } from "./pausing.ts";
import { runRoutes } from "./runs.ts";
import { signalRoutes } from "./signals.ts";
import { streamRoutes } from "./streams.ts";
import { workflowRoutes } from "./workflows.ts";

export const bearerOf = (authorization: string | undefined): string | undefined =>
  /^Bearer +(\S+)/i.exec(authorization ?? "")?.[1];

export const bearerCallerOf = ({ server, headers, ip = "" }: FastifyRequest): Promise<Principal> =>
  server.deployment.authenticate(bearerOf(headers.authorization), ip);

/** By the token if there is one, else by the session. */
export async function callerOf(request: FastifyRequest): Promise<Principal> {
  const bySession = request.headers.authorization === undefined && principalOfCookie(request);
  return bySession || bearerCallerOf(request);
}

export const api: Routes = async (app) => {
  app.addHook("onRequest", async (request) => {
    request.principal = await callerOf(request);
    app.deployment.checkOpen();
  });
  for (const routes of [workflowRoutes, runRoutes, signalRoutes, approvalRoutes, streamRoutes, artifactRoutes])
    await app.register(routes);
  await app.register(connectorRoutes);
  await app.register(pausingRoutes);
  await app.register(designingRoutes);
  await app.register(buildRoutes);
  await app.register(auditRoutes);
};
