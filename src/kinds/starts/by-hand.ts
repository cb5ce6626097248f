/** The starts that need no trigger. What a start returns becomes the inputs of the run; its output is the payload. */
import { z } from "zod";
import { json } from "../../values/shapes.ts";
import { defineKind, done } from "../kind.ts";

const inputs = z.record(z.string(), json).optional();

export const manual = defineKind({
  name: "manual",
  aliases: ["start"],
  group: "start",
  summary: "Starts a run when someone asks for one; `inputs` are defaults under the caller's",
  output: ["requested_by"],
  fields: { inputs },
  begin: ({ inputs }) => done(inputs ?? {}),
});

export const once = defineKind({
  name: "once",
  group: "start",
  summary: "Starts one run when the workflow is armed",
  output: ["fired_at"],
  literals: { inputs, policy: z.enum(["ensure", "always"]).default("ensure") },
  keeper: (_, key) => ({ service: "Once", key }),
  begin: ({ inputs }) => done(inputs ?? {}),
});
