import { fail } from "../../kinds/kind.ts";
import { type Letter, letter } from "../../protocol/letters.ts";
import type { Passage } from "../../protocol/policies.ts";
import { callTimeoutOf } from "../calls.ts";
import { failAttempt } from "../conclusions.ts";
import type { Machine } from "../machine.ts";
import type { Place } from "../place.ts";
import type { Check } from "./clearance.ts";

/** Beyond a probe's timeout, for its outcome to arrive. */
const GRACE_MS = 10_000;

const keyOf = ({ state }: Machine, { step }: Place): string => `${state.workflow}/${step.site}`;
const attemptOf = ({ state }: Machine, { ticket }: Place): string => `${state.id} ${ticket}`;

export const breakerCheck: Check = {
  question(machine, place, { undo }) {
    const [key, by] = [keyOf(machine, place), attemptOf(machine, place)];
    // The run may end before it hears that this is the probe.
    undo.probe = letter("Breaker", key, "withdraw", { by });
    const leaseMs = callTimeoutOf(machine, place.state.flight) + GRACE_MS;
    return letter("Breaker", key, "admit", { by, leaseMs });
  },
  async hear(machine, place, { undo }, reply) {
    const passage = reply as Passage;
    if (passage.type !== "probe") delete undo.probe;
    if (passage.type !== "open") return true;
    const until = new Date(passage.until).toISOString();
    await failAttempt(machine, place, fail(`breaker open: this step's calls keep failing; a probe passes by ${until}`));
    return false;
  },
};

export function breakerReport(machine: Machine, place: Place, ok: boolean): Letter | undefined {
  const terms = place.step.policies?.breaker;
  return terms && letter("Breaker", keyOf(machine, place), "report", { ...terms, by: attemptOf(machine, place), ok });
}
