import { z } from "zod";
import { appendEvent } from "../../operations/streams.ts";
import { correlation, label, subject } from "../../protocol/streams.ts";
import { json } from "../../values/shapes.ts";
import { failures, optionalBody, type Routes, withName } from "../routing.ts";

export const streamRoutes: Routes = async (app) => {
  app.post(
    "/streams/:name/events",
    {
      schema: {
        tags: ["streams"],
        summary: "Append an event to a stream",
        params: withName,
        body: optionalBody({
          subject,
          data: json.optional(),
          correlation: correlation.optional(),
          id: label.optional().describe("The same id appends one event, however often it is sent"),
        }),
        response: { 200: z.object({ id: z.string(), seq: z.int() }), ...failures },
      },
    },
    ({ principal, params, body }) => appendEvent(app.deployment, principal, params.name, body),
  );
};
