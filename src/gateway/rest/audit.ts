import { z } from "zod";
import { actRecord, listActs } from "../../operations/audit.ts";
import { ACTIONS } from "../../protocol/audit.ts";
import { failures, filter, next, paging, type Routes } from "../routing.ts";

const text = filter(z.string().max(1000));

export const auditRoutes: Routes = async (app) => {
  app.get(
    "/audit",
    {
      schema: {
        tags: ["deployment"],
        summary: "List who started, decided, cancelled and changed what, newest first",
        querystring: paging.extend({ action: filter(z.enum(ACTIONS)), by: text, workflow: text, run: text }),
        response: { 200: z.object({ acts: z.array(actRecord), next }), ...failures },
      },
    },
    ({ principal, query }) => listActs(app.deployment, principal, query),
  );
};
