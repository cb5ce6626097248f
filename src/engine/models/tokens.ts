/** What a run and its steps have spent on models, and the limits on that. */
import { fail } from "../../kinds/kind.ts";
import { DEFAULT_RUN_TOKENS } from "../../values/limits.ts";
import { act } from "../attempts.ts";
import type { Machine } from "../machine.ts";
import { enclosing, type Place } from "../place.ts";

/** For the step, each step that contains it, and the run. */
export function countTokens(machine: Machine, place: Place, tokens: number): void {
  const owners = enclosing(place.scope).flatMap(({ owner }) => owner?.state ?? []);
  for (const spender of [place.state, ...owners, machine.state]) spender.tokens = (spender.tokens ?? 0) + tokens;
}

export const tokenLimitOf = ({ definition, state }: Machine): number =>
  definition.maxTokens ?? state.settings.maxTokens ?? DEFAULT_RUN_TOKENS;

/** Ends the run or fails the step if spending `more` would take it past its limit. */
export async function stopsAtLimit(machine: Machine, place: Place, more: number): Promise<boolean> {
  const { definition, state: run } = machine;
  const ofRun = tokenLimitOf(machine);
  if ((run.tokens ?? 0) + more > ofRun) {
    const setting = definition.maxTokens ? "limits.tokens" : "limits.run.tokens";
    machine.end("failed", `the run has used ${run.tokens} tokens, and its limit is ${ofRun} (${setting})`, {
      cause: "limit",
    });
    return true;
  }
  const { tokens = 0, flight } = place.state;
  const { limit = Number.POSITIVE_INFINITY, setting } = flight?.talk?.maxTokens ?? {};
  if (tokens + more <= limit) return false;
  const error = `it has used ${tokens} tokens, and its limit is ${limit} (${setting})`;
  await act(machine, place, { ...fail(error), final: true, cause: "limit" });
  return true;
}
