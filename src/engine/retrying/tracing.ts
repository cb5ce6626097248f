/** Every run notes in its history what a retry of it would need. That takes no entry of its own. */
import type { Graph } from "../../language/definition.ts";
import type { GateTerms } from "../../protocol/gates.ts";
import type { Trace } from "../../protocol/retries.ts";
import { isSettled } from "../../protocol/runs.ts";
import { fingerprint, type Json } from "../../values/json.ts";
import { sha256 } from "../../values/text.ts";
import type { Place } from "../place.ts";

const routing = new WeakMap<Graph, boolean>();

/** A run that is sent back forgets the outputs of the pass before. */
function hasRoutes(graph: Graph): boolean {
  const has =
    routing.get(graph) ??
    graph.steps.some(({ kind, literals, onError }) => typeof onError === "object" || kind.routes?.(literals).length);
  routing.set(graph, has);
  return has;
}

export const digestOf = (terms: GateTerms): string => sha256(fingerprint(terms as unknown as Json)).slice(0, 32);

/** For the step's next entry in the history. */
export function note({ state }: Place, notes: Partial<Trace>): void {
  state.notes = state.notes ? Object.assign(state.notes, notes) : notes;
}

export function takeTrace(place: Place): Trace | undefined {
  const { state, scope, step } = place;
  const { notes, shown, output, heritage, status } = state;
  if (!notes && !isSettled(status) && !step.bodies.size) return undefined;
  if (notes) state.notes = undefined;
  const trace: Trace = { ticket: place.ticket, ...notes };
  if (shown || (!scope.owner && hasRoutes(scope.graph))) Object.assign(trace, { output, shown });
  return heritage ? { ...trace, ranIn: heritage.ranIn, keyedIn: heritage.keyedIn } : trace;
}
