/** What an attempt was given: the fields that the run has filled in. It goes into the history, and never into the state. */
import { excerptOf } from "../values/excerpt.ts";
import type { Machine } from "./machine.ts";
import type { Place } from "./place.ts";

const MAX_FIELD_LENGTH = 2000;

/** Adds it to the step's first entry from `from` on. Nothing is kept that could hold a sensitive artifact. */
export function noteGiven(
  { state, history }: Machine,
  place: Place,
  filled: Record<string, unknown>,
  from: number,
): void {
  if (state.sawSensitive || filled.sensitive) return;
  const { id, step } = place;
  const entry = history.slice(from).find((entry) => entry.type === "step" && entry.step.id === id);
  if (entry?.type !== "step") return;
  entry.input = {};
  for (const field of step.fields.varying) entry.input[field] = excerptOf(filled[field], MAX_FIELD_LENGTH);
}
