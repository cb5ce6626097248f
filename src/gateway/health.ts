import { z } from "zod";
import { failures, type Routes } from "./routing.ts";

const open = { tags: ["health"], security: [], response: { 200: z.object({ status: z.string() }), ...failures } };

export const healthRoutes: Routes = async (app) => {
  app.get("/healthz", { schema: { ...open, summary: "The process is alive" } }, async () => ({ status: "ok" }));

  app.get("/readyz", { schema: { ...open, summary: "A run can start now" } }, async () => {
    await app.deployment.checkReady();
    return { status: "ready" };
  });
};
