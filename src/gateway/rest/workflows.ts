import { z } from "zod";
import { armWorkflow, deleteWorkflow, putWorkflow, validateWorkflow } from "../../operations/defining.ts";
import { diagnosticRecord, workflowDetail, workflowRecord } from "../../operations/records.ts";
import { getWorkflow, getWorkflowText, listWorkflows } from "../../operations/workflows.ts";
import { keyOfText } from "../../protocol/catalog.ts";
import { readText } from "../bodies.ts";
import { failures, filter, type Routes, withName } from "../routing.ts";

const DOCUMENT_TYPES = ["application/json", "application/yaml", "application/x-yaml", "text/yaml"];

const ARMING = { arm: "Let a workflow's triggers fire", disarm: "Stop a workflow's triggers; its runs go on" };

const tags = ["workflows"];
const diagnostics = z.array(diagnosticRecord);
const document = { consumes: DOCUMENT_TYPES.slice(0, 2), body: z.any().describe("A workflow document") };

export const workflowRoutes: Routes = async (app) => {
  const { deployment } = app;
  // A document stays text here, so that its errors have lines and columns.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser(DOCUMENT_TYPES, { parseAs: "buffer" }, readText);

  app.get(
    "/workflows",
    {
      schema: {
        tags,
        summary: "List the workflows",
        response: { 200: z.object({ workflows: z.array(workflowRecord) }), ...failures },
      },
    },
    async ({ principal }) => ({ workflows: await listWorkflows(deployment, principal) }),
  );

  app.get(
    "/workflows/:name",
    {
      schema: {
        tags,
        summary: "Get a workflow",
        params: withName,
        response: { 200: workflowDetail, ...failures },
      },
    },
    ({ principal, params }) => getWorkflow(deployment, principal, params.name),
  );

  const saved = workflowRecord.pick({ name: true, hash: true, armed: true }).extend({ warnings: diagnostics });
  app.put(
    "/workflows/:name",
    {
      schema: {
        tags,
        summary: "Create or replace a workflow. The header Stepwell-Version has its new version",
        params: withName,
        querystring: z.strictObject({
          replaces: filter(z.string().max(100)).describe("The version that it must replace, or none for a new name"),
        }),
        ...document,
        response: { 200: saved, ...failures },
      },
    },
    async ({ principal, params, body, query }, reply) => {
      const replaces = query.replaces === "none" ? null : query.replaces;
      const text = String(body ?? "");
      const outcome = await putWorkflow(deployment, principal, params.name, text, replaces);
      reply.header("stepwell-version", keyOfText(text));
      return outcome;
    },
  );

  app.get(
    "/workflows/:name/text",
    {
      schema: {
        tags,
        summary: "Get a workflow as it was written, with its comments",
        params: withName,
        response: {
          200: z.object({ text: z.string(), version: z.string(), file: z.string().nullable() }),
          ...failures,
        },
      },
    },
    ({ principal, params }) => getWorkflowText(deployment, principal, params.name),
  );

  app.delete(
    "/workflows/:name",
    {
      schema: {
        tags,
        summary: "Delete a workflow; its runs go on, unless its unload cancels them",
        params: withName,
        response: { 200: z.object({ ok: z.boolean() }), ...failures },
      },
    },
    async ({ principal, params }) => {
      await deleteWorkflow(deployment, principal, params.name);
      return { ok: true };
    },
  );

  for (const [verb, summary] of Object.entries(ARMING)) {
    app.post(
      `/workflows/:name/${verb}`,
      { schema: { tags, summary, params: withName, response: { 200: workflowDetail, ...failures } } },
      ({ principal, params }) => armWorkflow(deployment, principal, params.name, verb === "arm"),
    );
  }

  const verdict = z.object({ valid: z.boolean(), errors: diagnostics, warnings: diagnostics });
  app.post(
    "/validate",
    {
      schema: {
        tags,
        summary: "Check a workflow without saving it",
        ...document,
        response: { 200: verdict, ...failures },
      },
    },
    async ({ principal, body }) => validateWorkflow(deployment, principal, String(body ?? "")),
  );
};
