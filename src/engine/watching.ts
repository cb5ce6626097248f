/** Steps that wait on the run's own data. Each looks again when something that it can see has changed. */
import { ask } from "./attempts.ts";
import type { Machine } from "./machine.ts";

export async function reconsider(machine: Machine): Promise<void> {
  const { state, changedScopes } = machine;
  while (state.watching && changedScopes.size) {
    const changed = [...changedScopes];
    changedScopes.clear();
    for (const ticket of state.watching.filter((ticket) => changed.some((scope) => ticket.startsWith(scope)))) {
      const place = machine.find(ticket);
      const flight = place?.state.flight;
      if (place && flight?.watches)
        await ask(machine, place, (context) => place.step.kind.onChange?.(flight.memo, context, place.step.literals));
    }
  }
  changedScopes.clear();
}
