/** Everything under /v1. No route here is reached without a principal. */

import type { Routes } from "../routing.ts";
import { approvalRoutes } from "./approvals.ts";
import { artifactRoutes } from "./artifacts.ts";
import { connectorRoutes } from "./connectors.ts";
import { pausingRoutes } from "./pausing.ts";
import { runRoutes } from "./runs.ts";
import { signalRoutes } from "./signals.ts";
import { streamRoutes } from "./streams.ts";
import { workflowRoutes } from "./workflows.ts";

export const bearerOf = (authorization: string | undefined): string | undefined =>
  /^Bearer +(\S+)/i.exec(authorization ?? "")?.[1];

export const api: Routes = async (app) => {
  app.addHook("onRequest", async (request) => {
    request.principal = app.deployment.authenticate(bearerOf(request.headers.authorization));
    app.deployment.checkOpen();
  });
  for (const routes of [workflowRoutes, runRoutes, signalRoutes, approvalRoutes, streamRoutes, artifactRoutes])
    await app.register(routes);
  await app.register(connectorRoutes);
  await app.register(pausingRoutes);
};
