import { condition } from "../../expressions/fields.ts";
import { signalKey, signalName } from "../../protocol/signals.ts";
import { defineStart } from "./start.ts";

export const signalStart = defineStart({
  name: "signal",
  summary: "Starts a run for each broadcast of a signal",
  output: ["signal", "payload", "principal"],
  literals: { name: signalName, filter: condition.optional() },
  keeper: ({ name }) => ({ service: "SignalStart", key: signalKey(name) }),
});
