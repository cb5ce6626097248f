/** A run that is not durable makes each call at most once, and fails where another would go on after a crash. */
import type { Machine } from "./machine.ts";

/** Its compensations are durable all the same. */
export const isDurable = ({ definition, state }: Machine): boolean =>
  (definition.durable ?? !state.settings.ephemeral) || state.unwinding !== undefined;

export function onCrash(machine: Machine): void {
  if (!isDurable(machine))
    machine.end("failed", "a crash or a restart interrupted the run, and it cannot go on because it is not durable");
}
