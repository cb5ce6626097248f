import { letter } from "../../protocol/letters.ts";
import { isGranted } from "../../protocol/principals.ts";
import { boundOf } from "../../protocol/reach.ts";
import { type Delivery, faultInSignal, signalKey, signalName } from "../../protocol/signals.ts";
import { json } from "../../values/shapes.ts";
import { runId } from "../fields.ts";
import { defineKind, done, fail } from "../kind.ts";

export const workflowSignal = defineKind({
  name: "workflow.signal",
  group: "wait",
  summary: "Sends a signal to one run, or to every wait and start that listens for it",
  output: ["delivered"],
  fields: { name: signalName, payload: json.default(null), run: runId.optional() },
  begin({ name, payload, run }, { run: own, self: waiter, isWrittenOut }) {
    const bound = boundOf(own);
    if (bound && run === undefined && !isWrittenOut("name") && !isGranted(bound, "workflow.signal"))
      return fail(`to broadcast under a name that comes from data, ${bound.id} needs the grant workflow.signal`);
    const sending = { signal: name, payload, from: own.id, run, onlyOf: bound?.id };
    const fault = faultInSignal(sending);
    if (fault) return fail(fault);
    // Not asked: a broadcast can take longer than a slice may.
    const tell = [letter("Signal", signalKey(name), "relay", { sending, waiter })];
    return { type: "wait", memo: null, busy: true, tell };
  },
  onHeard(value) {
    const delivery = value as Delivery;
    if ("delivered" in delivery) return done(delivery);
    return delivery.reason === "ended" ? done({ delivered: 0 }) : fail(delivery.message);
  },
});
