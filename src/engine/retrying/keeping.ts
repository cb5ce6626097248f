/**
 * A retry is scheduled like any run, but a step that has a precedent ends as that did.
 *
 * 1. Such steps go before all others, in their old order. So variables fill as they did, and a race has its old winner.
 * 2. A container is entered again, with its old elements. The new run's history and compensations are thus complete.
 * 3. A step is stale if one before it has run since. A stale gate asks again, and a stale pure step is computed again.
 */
import type { Action } from "../../kinds/kind.ts";
import type { Step } from "../../language/definition.ts";
import type { Inheritance } from "../../protocol/retries.ts";
import type { SettledStatus } from "../../protocol/runs.ts";
import type { Log } from "../../protocol/stored.ts";
import { messageOf } from "../../values/text.ts";
import { isGate } from "../addresses.ts";
import { passesGuard } from "../attempts.ts";
import { compute } from "../compute.ts";
import { decline, failAttempt, settle } from "../conclusions.ts";
import type { Machine } from "../machine.ts";
import { enclosing, type Place } from "../place.ts";
import type { Heritage } from "../state.ts";
import { prepareUndo } from "../undos.ts";
import { instanceOf, lookUp, type Outcome, type Precedent } from "./precedents.ts";
import { digestOf, note } from "./tracing.ts";

const LAST = Number.MAX_SAFE_INTEGER;

const inheritanceOf = ({ state }: Machine): Inheritance => state.inheritance as Inheritance;
const ownersOf = ({ scope }: Place): Place[] => enclosing(scope).flatMap(({ owner }) => owner ?? []);

const keyedAround = ({ scope }: Place): number =>
  (scope.state.undoes ? scope.state.undoes.keyedIn : scope.owner?.state.heritage?.keyedIn) ?? 0;

/** Nothing counts that was done in a container before that got a new key. */
async function precedentOf(machine: Machine, place: Place, ticket = place.ticket): Promise<Precedent | undefined> {
  const precedent = await lookUp(machine.data, inheritanceOf(machine), instanceOf(ticket));
  return precedent && Math.max(precedent.ranIn, precedent.keyedIn) >= keyedAround(place) ? precedent : undefined;
}

const declineOf = async (machine: Machine, place: Place): Promise<Precedent | undefined> =>
  place.step.when && precedentOf(machine, place, `${place.ticket}?${(place.state.declined ?? 0) + 1}`);

/** The latest run in which a step before this one did any work. */
function newestBefore({ scope, step, state }: Place): number {
  const { owner } = scope;
  const before = new Set(state.pass > 1 ? scope.graph.steps : [...step.needs, ...step.routers]);
  let newest = owner ? newestBefore(owner) : 0;
  for (const earlier of before) {
    newest = Math.max(newest, scope.stateOf(earlier).heritage?.newest ?? 0);
    for (const further of [...earlier.needs, ...earlier.routers]) before.add(further);
  }
  // Only the bodies of a loop follow one another.
  return Math.max(newest, (owner?.step.kind.name === "iterate" && owner.state.heritage?.newest) || 0);
}

function countWork(place: Place, ranIn: number): void {
  for (const { state } of [place, ...ownersOf(place)])
    if (state.heritage) state.heritage.newest = Math.max(state.heritage.newest, ranIn);
}

/** A container around it whose failure stands. Once its finished steps have been gone over, that has no more to do. */
async function failedOwnerOf(machine: Machine, place: Place): Promise<[Place, Outcome, order: number] | undefined> {
  if (enclosing(place.scope).some(({ state }) => state.undoes)) return undefined;
  for (const owner of ownersOf(place)) {
    const { outcome, ranIn = 0, order = 0 } = (await precedentOf(machine, owner)) ?? {};
    if (outcome?.error !== undefined && newestBefore(owner) <= ranIn) return [owner, outcome, order];
  }
}

async function rankOf(machine: Machine, key: string, index: number): Promise<number> {
  const scope = machine.scope(key);
  const place = scope?.at(scope.graph.steps[index] as Step);
  if (!place || place.state.attempt) return LAST;
  const declined = await declineOf(machine, place);
  if (declined) return declined.order;
  const precedent = await precedentOf(machine, place);
  if (precedent?.began && !precedent.outcome) place.state.begunBefore = true;
  if (precedent && place.step.bodies.size) return precedent.enteredAt ?? precedent.order;
  if (precedent?.outcome) return precedent.order;
  if (key && (await precedentOf(machine, place, key))?.sinks) return -1;
  return (await failedOwnerOf(machine, place))?.[2] ?? LAST;
}

/** Sorts in the steps that have become ready since it last did. */
export async function putKeptFirst(machine: Machine): Promise<void> {
  const { ready } = machine.state;
  for (const [key, index] of ready.splice(ready.findLastIndex(([, , rank]) => rank !== undefined) + 1)) {
    const rank = await rankOf(machine, key, index);
    ready.splice(ready.findLastIndex(([, , other = LAST]) => other <= rank) + 1, 0, [key, index, rank]);
  }
}

async function asksTheSame(machine: Machine, place: Place, { asked }: Outcome): Promise<boolean> {
  const { step } = place;
  const rendered = await compute(machine, place, async (context, environment): Promise<Action> => {
    return step.kind.begin({ ...step.literals, ...(await step.fields.render(environment)) }, context);
  });
  return "value" in rendered && rendered.value.type === "gate" && digestOf(rendered.value.terms) === asked;
}

async function stands(machine: Machine, place: Place, { outcome, ranIn }: Precedent): Promise<boolean> {
  const { kind, bodies } = place.step;
  if (!outcome?.attempt || bodies.size) return false;
  if (isGate(place.state)) return newestBefore(place) <= ranIn && asksTheSame(machine, place, outcome);
  return (kind.group !== "data" && kind.group !== "control") || newestBefore(place) <= ranIn;
}

async function endAs(machine: Machine, place: Place, outcome: Outcome): Promise<void> {
  const { data, vars } = machine;
  const { state, step } = place;
  const { status, attempt, output, shown, error, child, write, goto, asked } = outcome;
  machine.release(place);
  Object.assign(state, { attempt, output, shown, error, child, startedAt: state.startedAt ?? machine.now });
  if (write) {
    const value = await data.load(() => data.read(output));
    const entry = await data.using(() => vars.prepare({ ...write, value }));
    if ("error" in entry)
      return failAttempt(machine, place, { type: "fail", error: messageOf(entry.error), final: true });
    vars.write(write.name, entry.value);
    machine.changedScopes.add("");
  }
  if (step.compensation) await prepareUndo(machine, place, step.compensation.words);
  state.kept = true;
  note(place, { write, asked });
  await settle(machine, place, status as SettledStatus, goto);
}

/** As a step is about to begin: "kept" if that has ended it, and "entered" if it begins whatever its guard says now. */
export async function inherit(machine: Machine, place: Place): Promise<"kept" | "entered" | undefined> {
  const { state, step, scope } = place;
  if (state.attempt) return undefined;
  const precedent = await precedentOf(machine, place);
  const keyedIn = Math.max(precedent?.keyedIn ?? 0, keyedAround(place));
  const heritage = { ranIn: inheritanceOf(machine).generation, keyedIn, newest: state.heritage?.newest ?? 0 };
  state.heritage = heritage;
  const declined = await declineOf(machine, place);
  if (declined?.outcome && newestBefore(place) <= declined.ranIn) {
    heritage.ranIn = declined.ranIn;
    await decline(machine, place);
    return "kept";
  }
  if (declined && !(await passesGuard(machine, place))) return "kept";
  if (precedent?.outcome && (await stands(machine, place, precedent))) {
    heritage.ranIn = precedent.ranIn;
    countWork(place, precedent.ranIn);
    await endAs(machine, place, precedent.outcome);
    return "kept";
  }
  if (precedent && step.bodies.size && (precedent.outcome?.attempt ?? 1)) {
    if (precedent.rendersAgain || newestBefore(place) > precedent.ranIn) return undefined;
    heritage.ranIn = precedent.ranIn;
    return precedent.outcome || precedent.items ? "entered" : undefined;
  }
  if (!scope.owner || precedent?.outcome?.attempt) return undefined;
  const [owner, failure] = (await failedOwnerOf(machine, place)) ?? [];
  if (owner && failure) {
    await endAs(machine, owner, failure);
    return "kept";
  }
  const body = await precedentOf(machine, place, scope.key);
  if (!body?.sinks || newestBefore(place) > body.ranIn) return undefined;
  // A finished body takes no step that it did not take then, even one that is new in the definition.
  scope.state.sinks = body.sinks;
  await settle(machine, place, "skipped");
  return "kept";
}

/** The step is past its guard, and was not kept. What a container does is counted in its bodies. */
export function countAttempt(machine: Machine, place: Place): void {
  if (!place.step.bodies.size) countWork(place, inheritanceOf(machine).generation);
}

/**
 * A fan-out's old elements, unless its list may have changed for a reason. If it then has, the old results and keys
 * would be those of other elements, so it begins anew.
 */
export async function inheritItems(machine: Machine, place: Place, items: Log): Promise<{ items: Log; kept?: number }> {
  const precedent = await precedentOf(machine, place);
  const heritage = place.state.heritage as Heritage;
  if (!precedent?.items) return { items };
  if (heritage.ranIn === precedent.ranIn || JSON.stringify(items) === JSON.stringify(precedent.items))
    return { items: precedent.items, kept: precedent.finished };
  heritage.keyedIn = heritage.ranIn;
  return { items };
}

/** A container has gathered its output again, but is kept if it has done nothing else. */
export function markIfKept(machine: Machine, { state }: Place): void {
  const { ranIn, newest } = state.heritage as Heritage;
  if (Math.max(ranIn, newest) < inheritanceOf(machine).generation) state.kept = true;
}
