import { z } from "zod";
import { sendSignal } from "../../operations/signals.ts";
import { json } from "../../values/shapes.ts";
import { failures, type Routes } from "../routing.ts";

export const signalRoutes: Routes = async (app) => {
  app.post(
    "/signals",
    {
      schema: {
        tags: ["signals"],
        summary: "Send a signal to one run, which holds it until it waits for it, or else to all who listen now",
        body: z.strictObject({ name: z.string(), payload: json.optional(), run: z.string().optional() }),
        response: { 200: z.object({ delivered: z.int().describe("How many waits it woke") }), ...failures },
      },
    },
    async ({ principal, body }) => sendSignal(app.deployment, principal, body),
  );
};
