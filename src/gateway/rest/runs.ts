import { Readable } from "node:stream";
import { z } from "zod";
import { type EventRecord, listInstances, watchRun } from "../../operations/history.ts";
import { instanceRecord, runRecord, runSummaryRecord } from "../../operations/records.ts";
import { retryRun } from "../../operations/retrying.ts";
import { cancelRun, getRun, getRunDefinition, listRuns } from "../../operations/runs.ts";
import { startRun } from "../../operations/starting.ts";
import { MAX_REASON_LENGTH } from "../../protocol/pauses.ts";
import { hasEnded, RUN_STATUSES } from "../../protocol/runs.ts";
import { json } from "../../values/shapes.ts";
import {
  failures,
  filter,
  idempotent,
  next,
  optionalBody,
  paging,
  type Routes,
  untilGone,
  waiting,
  withId,
  withName,
} from "../routing.ts";

const tags = ["runs"];
const endedOrNot = { 200: runRecord, 202: runRecord, ...failures };

async function* serverSent(events: AsyncGenerator<EventRecord | null>): AsyncGenerator<string> {
  for await (const event of events) yield event ? `id: ${event.seq}\ndata: ${JSON.stringify(event)}\n\n` : ":\n\n";
}

export const runRoutes: Routes = async (app) => {
  const { deployment } = app;

  app.post(
    "/workflows/:name/runs",
    {
      schema: {
        tags,
        summary: "Start a run: 202 once it is durable, or 200 if it ends within `wait`",
        params: withName,
        querystring: waiting,
        headers: idempotent,
        body: optionalBody({ inputs: json.optional(), start: z.string().optional() }),
        response: endedOrNot,
      },
    },
    async ({ principal, params, query: { wait }, headers, body }, reply) => {
      const order = {
        workflow: params.name,
        inputs: body.inputs ?? undefined,
        start: body.start,
        idempotencyKey: headers["idempotency-key"],
      };
      const run = await startRun(deployment, principal, { ...order, waitMs: wait, signal: untilGone(reply) });
      reply.code(wait !== undefined && hasEnded(run.status) ? 200 : 202).header("location", `/v1/runs/${run.id}`);
      return run;
    },
  );

  app.get(
    "/runs",
    {
      schema: {
        tags,
        summary: "List runs, newest first",
        querystring: paging.extend({
          workflow: filter(z.string()),
          status: filter(z.enum(RUN_STATUSES)),
          key: filter(z.string()),
          parent: filter(z.string()),
        }),
        response: { 200: z.object({ runs: z.array(runSummaryRecord), next }), ...failures },
      },
    },
    ({ principal, query }) => listRuns(deployment, principal, query),
  );

  app.get(
    "/runs/:id",
    {
      schema: {
        tags,
        summary: "Get a run",
        params: withId,
        querystring: waiting,
        response: { 200: runRecord, ...failures },
      },
    },
    ({ principal, params, query }, reply) =>
      getRun(deployment, principal, params.id, { waitMs: query.wait, signal: untilGone(reply) }),
  );

  app.get(
    "/runs/:id/definition",
    {
      schema: {
        tags,
        summary: "Get the document that a run is pinned to",
        params: withId,
        response: { 200: z.object({ hash: z.string(), definition: json }), ...failures },
      },
    },
    ({ principal, params }) => getRunDefinition(deployment, principal, params.id),
  );

  app.get(
    "/runs/:id/steps",
    {
      schema: {
        tags,
        summary: "List the steps of a run's bodies",
        params: withId,
        querystring: paging,
        response: { 200: z.object({ steps: z.array(instanceRecord), next }), ...failures },
      },
    },
    ({ principal, params, query }) => listInstances(deployment, principal, params.id, query),
  );

  app.get(
    "/runs/:id/events",
    {
      schema: {
        tags,
        summary: "Follow a run's history and then its live events, as server-sent events",
        params: withId,
        headers: z.looseObject({ "last-event-id": z.coerce.number().int().min(0).optional() }),
        produces: ["text/event-stream"],
        response: { 200: z.any(), 204: z.null().describe("The run has ended, and no event follows"), ...failures },
      },
    },
    async ({ principal, params, headers, method }, reply) => {
      const events = await watchRun(deployment, principal, params.id, {
        after: headers["last-event-id"],
        signal: untilGone(reply),
      });
      // An EventSource connects again after any other status.
      if (!events) return reply.code(204).send(null);
      reply.type("text/event-stream").headers({ "cache-control": "no-store", "x-accel-buffering": "no" });
      // Fastify would drain the stream of a HEAD request, for as long as the run lasts.
      return Readable.from(method === "HEAD" ? [] : serverSent(events));
    },
  );

  app.post(
    "/runs/:id/retry",
    {
      schema: {
        tags,
        summary:
          "Retry an ended run as a new one, which keeps its finished steps: 202, or 200 if it ends within `wait`",
        params: withId,
        querystring: waiting,
        body: optionalBody({
          from: z
            .string()
            .min(1)
            .max(200)
            .optional()
            .describe("A top-level step to run again, with all that follows it"),
          latest: z.boolean().optional().describe("Go by the workflow's latest definition, and not the run's own"),
        }),
        response: endedOrNot,
      },
    },
    async ({ principal, params, query: { wait }, body }, reply) => {
      const run = await retryRun(deployment, principal, params.id, { ...body, waitMs: wait, signal: untilGone(reply) });
      reply.code(wait !== undefined && hasEnded(run.status) ? 200 : 202).header("location", `/v1/runs/${run.id}`);
      return run;
    },
  );

  app.post(
    "/runs/:id/cancel",
    {
      schema: {
        tags,
        summary: "Cancel a run: 200 once it has ended, or 202 while it has yet to",
        params: withId,
        body: optionalBody({
          reason: z.string().max(MAX_REASON_LENGTH).nullish(),
          compensate: z.boolean().optional().describe("With false, no more compensations run"),
        }),
        response: endedOrNot,
      },
    },
    async ({ principal, params, body }, reply) => {
      const run = await cancelRun(deployment, principal, params.id, body);
      reply.code(hasEnded(run.status) ? 200 : 202);
      return run;
    },
  );
};
