/** The starts that need no trigger. */
import { z } from "zod";
import { defineStart, inputs } from "./start.ts";

export const manual = defineStart({
  name: "manual",
  aliases: ["start"],
  summary: "Starts a run when someone asks for one; `inputs` are defaults under the caller's",
  output: ["requested_by"],
});

export const once = defineStart({
  name: "once",
  summary: "Starts one run when the workflow is armed",
  output: ["fired_at"],
  fields: {},
  literals: { inputs, policy: z.enum(["ensure", "always"]).default("ensure") },
  keeper: (_, key) => ({ service: "Once", key }),
});
