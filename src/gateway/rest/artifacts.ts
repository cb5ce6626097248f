import contentDisposition from "content-disposition";
import { z } from "zod";
import { getArtifact } from "../../operations/artifacts.ts";
import { failures, type Routes, withId } from "../routing.ts";

/** A workflow chooses the content and its type, so a browser must neither show it in this origin nor run it. */
const INERT = {
  "content-security-policy": "sandbox; default-src 'none'",
  "x-content-type-options": "nosniff",
  "cross-origin-resource-policy": "same-origin",
  "cache-control": "no-store",
};

export const artifactRoutes: Routes = async (app) => {
  app.get(
    "/artifacts/:id",
    {
      schema: {
        tags: ["runs"],
        summary: "Download an artifact, or an output that is too large for its run's record",
        params: withId,
        response: { 200: { description: "Its content", content: { "*/*": { schema: z.string() } } }, ...failures },
      },
    },
    async ({ principal, params }, reply) => {
      const { name, mime, text } = await getArtifact(app.deployment, principal, params.id);
      reply.headers({ ...INERT, "content-disposition": contentDisposition(name) });
      reply.type(`${mime.replace(/ *; *charset=[^;]*/i, "")}; charset=utf-8`);
      return text;
    },
  );
};
