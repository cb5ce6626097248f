import { z } from "zod";
import { getBuild, listBuilds, startBuild } from "../../operations/builds/builds.ts";
import { buildRecord, buildSummaryRecord } from "../../operations/builds/records.ts";
import { MAX_DESCRIPTION_LENGTH } from "../../protocol/builds.ts";
import { hasEnded } from "../../protocol/runs.ts";
import { failures, idempotent, next, paging, type Routes, untilGone, waiting, withId } from "../routing.ts";

const tags = ["builds"];
const description = z
  .string()
  .trim()
  .refine((text) => text !== "", "say what the workflow should do")
  .refine(
    (text) => text.length <= MAX_DESCRIPTION_LENGTH,
    `it is over the limit of ${MAX_DESCRIPTION_LENGTH} characters`,
  );
const unavailable = z.string().nullable().describe("Why no build can start, if none can");

export const buildRoutes: Routes = async (app) => {
  const { deployment } = app;

  app.post(
    "/builds",
    {
      schema: {
        tags,
        summary: "Have a model write a workflow: 202 once the build is durable, or 200 if it ends within `wait`",
        querystring: waiting,
        headers: idempotent,
        body: z.strictObject({ description }),
        response: { 200: buildRecord, 202: buildRecord, ...failures },
      },
    },
    async ({ principal, query: { wait }, headers, body }, reply) => {
      const order = { ...body, idempotencyKey: headers["idempotency-key"], waitMs: wait, signal: untilGone(reply) };
      const build = await startBuild(deployment, principal, order);
      reply.code(wait !== undefined && hasEnded(build.status) ? 200 : 202).header("location", `/v1/builds/${build.id}`);
      return build;
    },
  );

  app.get(
    "/builds",
    {
      schema: {
        tags,
        summary: "List builds, newest first",
        querystring: paging,
        response: { 200: z.object({ builds: z.array(buildSummaryRecord), next, unavailable }), ...failures },
      },
    },
    ({ principal, query }) => listBuilds(deployment, principal, query),
  );

  app.get(
    "/builds/:id",
    {
      schema: {
        tags,
        summary: "Get a build, with each attempt's draft and diagnostics",
        params: withId,
        querystring: waiting,
        response: { 200: buildRecord, ...failures },
      },
    },
    ({ principal, params, query }, reply) =>
      getBuild(deployment, principal, params.id, { waitMs: query.wait, signal: untilGone(reply) }),
  );
};
