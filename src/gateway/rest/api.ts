/** Everything under /v1. No route here is reached without a principal. */
import { callerOf } from "../callers.ts";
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

const ROUTES = [
  workflowRoutes,
  runRoutes,
  signalRoutes,
  approvalRoutes,
  streamRoutes,
  artifactRoutes,
  connectorRoutes,
  pausingRoutes,
  designingRoutes,
  buildRoutes,
  auditRoutes,
];

export const api: Routes = async (app) => {
  app.addHook("onRequest", async (request) => {
    request.principal = await callerOf(request);
    app.deployment.checkOpen();
  });
  for (const routes of ROUTES) await app.register(routes);
};
