/**
 * What a run keeps of each step that it may have to undo. By then the step's body may be closed, or the run sent back
 * over it, so its compensation is given the steps and the local names that it mentions, as they were.
 */
import { settle } from "../expressions/lazy.ts";
import { isSettled, type StepView } from "../protocol/runs.ts";
import type { Stored } from "../protocol/stored.ts";
import type { Json } from "../values/json.ts";
import { MAX_GATHERED_BYTES } from "../values/limits.ts";
import { emptyLog } from "./data.ts";
import type { Machine } from "./machine.ts";
import { localsOf } from "./names.ts";
import { enclosing, type Place } from "./place.ts";

export interface Undo {
  site: string;
  /** Of the attempt that is to be undone. */
  ticket: string;
  /** A step with a new key is undone under a new key. */
  keyedIn?: number;
  /** Once the step is done, it is the first of them. */
  steps: StepView[];
  locals: [name: string, value: Stored][];
}

const kept = ({ id, kind, status, attempt, output, error }: StepView): StepView => ({
  id,
  kind,
  status,
  attempt,
  output,
  error,
});

/** As an attempt begins: the end of a run, which may abort it, cannot wait for a page. */
export async function prepareUndo(machine: Machine, place: Place, words: ReadonlySet<string>): Promise<void> {
  const { data } = machine;
  const scopes = enclosing(place.scope);
  const undo: Undo = { site: place.step.site, ticket: place.ticket, steps: [], locals: [] };
  if (place.state.heritage) undo.keyedIn = place.state.heritage.keyedIn;
  for (const word of words) {
    const scope = scopes.find(({ graph }) => graph.byId.has(word));
    const state = scope?.state.steps[scope.graph.byId.get(word)?.index ?? -1];
    // The top level is still there at the end, and then shows what became of the steps that were yet to settle.
    if (state && state !== place.state && (scope?.owner || isSettled(state.status))) undo.steps.push(kept(state));

    const locals = scopes.map((scope) => localsOf(machine, scope)).find((names) => Object.keys(names).includes(word));
    const read = locals && (await data.using(() => data.store(settle(locals[word] ?? null), MAX_GATHERED_BYTES)));
    if (read && "value" in read) undo.locals.push([word, read.value]);
  }
  place.state.undo = undo;
}

export function keepUndo({ state, data }: Machine, undo: Undo, done: StepView): void {
  state.undos ??= emptyLog();
  data.append(state.undos, { ...undo, steps: [kept(done), ...undo.steps] } as unknown as Json);
}
