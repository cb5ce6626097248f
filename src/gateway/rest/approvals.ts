import { z } from "zod";
import { answerGate, getGate, listGates } from "../../operations/gates.ts";
import { answerRecord, gateRecord } from "../../operations/records.ts";
import { json } from "../../values/shapes.ts";
import { failures, filter, next, optionalBody, paging, type Routes, withId } from "../routing.ts";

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
    { schema: { tags, summary: "Get an open gate", params: withId, response: { 200: gateRecord, ...failures } } },
    ({ principal, params }) => getGate(deployment, principal, params.id),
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
