import { letter } from "../../../protocol/letters.ts";
import { type Signal, type SignalRefusal, signalName } from "../../../protocol/signals.ts";
import { positiveDuration } from "../../../values/duration.ts";
import { done, fail } from "../../kind.ts";
import { defineForm } from "../form.ts";

export const onSignal = defineForm("signal", {
  summary: "Waits for a signal, or takes one that was sent to this run earlier",
  output: ["signal", "payload", "from"],
  asks: true,
  fields: { signal: signalName, timeout: positiveDuration.optional() },
  begin({ signal: name, timeout }, { attemptId: id, self: waiter, now }) {
    const wait = { name, listener: { id, waiter, deadlineAt: timeout && now + timeout } };
    return {
      type: "wait",
      memo: null,
      waitsFor: `the signal "${name}"`,
      ask: letter("Mailbox", waiter.run, "listen", wait),
      expire: letter("Wait", id, "decide", { waiter, verdict: { type: "expired" } }),
      abandon: [letter("Mailbox", waiter.run, "leave", { ...wait, heard: false })],
      acknowledge: [letter("Mailbox", waiter.run, "leave", { ...wait, heard: true })],
    };
  },
  onHeard(value) {
    const heard = value as Signal | SignalRefusal;
    return "reason" in heard ? fail(heard.message) : done(heard);
  },
});
