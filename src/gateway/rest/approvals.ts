import { z } from "zod";
import { answerGate, getGate, listGates } from "../../operations/gates.ts";
import { answerRecord, gateRecord } from "../../operations/records.ts";
import { json } from "../../values/shapes.ts";
import { failures, filter, flag, next, optionalBody, paging, type Routes, withId } from "../routing.ts";

const tags = ["approvals"];

export const approvalRoutes: Routes = async (app) => {
  const { deployment } = app;

  app.get(
    "/approvals",
    {
      schema: {
        tags,
        summary: "List the open gates that the caller may see",
        querystring: paging.extend({ run: filter(z.string()), workflow: filter(z.string()) }),
        response: { 200: z.object({ approvals: z.array(gateRecord), next }), ...failures },
      },
    },
    ({ principal, query }) => listGates(deployment, principal, query),
  );

  app.get(
    "/approvals/:id",
    {
      schema: {
        tags,
        summary: "Get an open gate",
        params: withId,
        querystring: z.object({ closed: flag.describe("With true, a closed gate is shown with its outcome") }),
        response: { 200: gateRecord, ...failures },
      },
    },
    ({ principal, params, query }) => getGate(deployment, principal, params.id, query),
  );

  app.post(
    "/approvals/:id",
    {
      schema: {
        tags,
        summary: "Approve, deny or answer",
        params: withId,
        body: optionalBody({
          decision: z.enum(["approve", "deny"]).optional(),
          comment: z.string().max(2000).nullish(),
          answer: json.optional(),
        }),
        response: { 200: answerRecord, ...failures },
      },
    },
    ({ principal, params, body }) => answerGate(deployment, principal, params.id, body),
  );
};
