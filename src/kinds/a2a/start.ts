/** The gateway reads this start's fields for each message, so it has no keeper to arm. */
import { z } from "zod";
import { template } from "../../expressions/fields.ts";
import { role } from "../../protocol/principals.ts";
import { BUILT_IN_OPS } from "../../protocol/tasks.ts";
import { isObject } from "../../values/json.ts";
import { jsonSchema } from "../../values/json-schema.ts";
import { name, oneOrMany } from "../../values/shapes.ts";
import { defineStart } from "../starts/start.ts";
import { checkDeclared } from "../streams/declared.ts";

export const commandName = z
  .string()
  .regex(/^[\w.:/-]{1,128}$/, { error: "it must be a name of at most 128 letters, digits and . _ - : /" });

const literals = {
  command: commandName
    .refine((op) => !BUILT_IN_OPS.some((builtIn) => builtIn === op), "that is the name of a built-in op")
    .optional(),
  roles: oneOrMany(role)
    .refine((roles) => roles.length > 0, "it needs one role at least")
    .optional(),
  schema: jsonSchema.optional(),
  into: z.strictObject({ stream: name, subject: template }).optional(),
};

export type A2aTerms = z.output<z.ZodObject<typeof literals>>;

export const a2aStart = defineStart({
  name: "a2a",
  summary: "Starts a run for each A2A message that carries its `command`, or without one, for each plain message",
  output: ["command", "args", "text", "parts", "principal", "role", "conversation", "task", "message_id"],
  literals,
  check: (written, limits) => [
    ...("into" in written && "inputs" in written
      ? [{ path: ["inputs"], message: "into starts no run, so it excludes inputs", atKey: true }]
      : []),
    ...(isObject(written.into) ? checkDeclared(written.into, limits, ["into"]) : []),
  ],
});
