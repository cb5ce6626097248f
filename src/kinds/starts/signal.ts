import { z } from "zod";
import { condition } from "../../expressions/fields.ts";
import { signalKey, signalName } from "../../protocol/signals.ts";
import { json } from "../../values/shapes.ts";
import { defineKind, done } from "../kind.ts";

export const signalStart = defineKind({
  name: "signal",
  group: "start",
  summary: "Starts a run for each broadcast of a signal",
  output: ["signal", "payload", "principal"],
  fields: { inputs: z.record(z.string(), json).optional() },
  literals: { name: signalName, filter: condition.optional() },
  keeper: ({ name }) => ({ service: "SignalStart", key: signalKey(name) }),
  begin: ({ inputs }) => done(inputs ?? {}),
});
