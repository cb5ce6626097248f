/** The bodies of a container step. Its kind decides which to open and what their results mean. */

import { type Action, type BodyEnd, fail } from "../kinds/kind.ts";
import type { Cause } from "../protocol/runs.ts";
import type { Json } from "../values/json.ts";
import { MAX_OPEN_BODIES, MAX_OPENED_STEPS } from "../values/limits.ts";
import { bounded } from "../values/size.ts";
import { messageOf } from "../values/text.ts";
import { act, ask } from "./attempts.ts";
import { issueTokens } from "./callbacks.ts";
import { emptyLog } from "./data.ts";
import { freshSteps, type Machine } from "./machine.ts";
import { containerOf } from "./names.ts";
import type { Place, Scope } from "./place.ts";
import { inheritItems } from "./retrying/keeping.ts";
import { review } from "./scheduler.ts";
import type { Flight } from "./state.ts";
import { setTimer } from "./timers.ts";
import { endCompensation } from "./unwinding.ts";

const OPENED_STEPS_PER_EFFORT = 50;

export const steer = (machine: Machine, place: Place, end?: BodyEnd): Promise<void> =>
  ask(machine, place, async (context) => {
    const action = await place.step.kind.steer?.(containerOf(machine, place), context, place.step.literals, end);
    return action?.type === "fail" ? { cause: end?.cause, ...action } : action;
  });

export async function contain(machine: Machine, place: Place, flight: Flight, elements: Json[] = []): Promise<void> {
  const items = emptyLog();
  for (const element of elements) machine.data.append(items, element);
  Object.assign(flight, { items, ends: emptyLog(), open: {}, openCount: 0 });
  if (machine.state.inheritance) Object.assign(flight, await inheritItems(machine, place, items));
  return steer(machine, place);
}

export async function openBodies(
  machine: Machine,
  place: Place,
  { memo, open, wakeInMs }: Extract<Action, { type: "steer" }>,
): Promise<void> {
  if (machine.openScopes - 1 + open.length > MAX_OPEN_BODIES) {
    return act(
      machine,
      place,
      fail(`the run would have more than the limit of ${MAX_OPEN_BODIES} bodies open at once; lower size or parallel`),
    );
  }
  const steps = open.reduce((sum: number, slot) => sum + place.bodyGraph(slot).steps.length, 0);
  if (steps > MAX_OPENED_STEPS) {
    const error = `its bodies would open ${steps} steps at once, over the limit of ${MAX_OPENED_STEPS}; lower size or parallel`;
    return act(machine, place, fail(error));
  }
  machine.effort += steps / OPENED_STEPS_PER_EFFORT;
  const flight = place.state.flight as Required<Flight>;
  flight.memo = memo;
  flight.openCount += open.length;
  if (wakeInMs !== undefined) setTimer(machine.state, place, "wake", machine.now + wakeInMs);
  for (const slot of open) {
    const [key, graph] = [place.bodyKey(slot), place.bodyGraph(slot)];
    flight.open[key] = true;
    const scope = machine.addScope(key, { owner: { ticket: place.ticket, slot }, steps: freshSteps(graph) });
    issueTokens(machine, scope, graph.steps);
    review(machine, scope, graph.steps);
  }
}

function resultOf({ data }: Machine, scope: Scope): Json {
  const sinks = scope.state.sinks?.flatMap((id) => scope.graph.byId.get(id) ?? []) ?? scope.graph.sinks;
  const outputs = sinks.map((sink): [string, Json] => [sink.id, data.read(scope.stateOf(sink).output)]);
  return outputs.length === 1 ? (outputs[0]?.[1] ?? null) : bounded(Object.fromEntries(outputs));
}

export async function endBody(machine: Machine, scope: Scope, error?: string, cause?: Cause): Promise<void> {
  if (scope.state.undoes) return endCompensation(machine, error);
  const owner = scope.owner as Place;
  const result = error === undefined ? await machine.data.using(() => resultOf(machine, scope)) : { value: null };
  if ("error" in result) return endBody(machine, scope, `the body's result: ${messageOf(result.error)}`);
  const end: BodyEnd = {
    slot: scope.state.owner?.slot ?? null,
    output: result.value,
    ...(error !== undefined && { error }),
    ...(cause && { cause }),
  };
  const flight = owner.state.flight as Required<Flight>;
  machine.closeScope(scope);
  delete flight.open[scope.key];
  flight.openCount--;
  machine.data.append(flight.ends, end);
  await steer(machine, owner, end);
}
