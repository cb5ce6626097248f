import { useReducer } from "react";
import type { JsonObject } from "../../../values/json.ts";
import type { Draft } from "./document/draft.ts";

const MAX_UNDOS = 200;
const RUN_GAP_MS = 1000;

type History = { past: Draft[]; draft: Draft; future: Draft[]; last?: { run: string; at: number } };

export type Move =
  | { type: "undo" | "redo" }
  | { type: "replace"; draft: Draft; run?: string; at: number }
  | { type: "edit"; change(document: JsonObject): JsonObject; run?: string; at: number };

function moved(history: History, move: Move): History {
  const { past, draft, future, last } = history;
  if (move.type !== "replace" && move.type !== "edit") {
    const [earlier, later] = [past.at(-1), future[0]];
    if (move.type === "undo")
      return earlier ? { past: past.slice(0, -1), draft: earlier, future: [draft, ...future] } : history;
    return later ? { past: [...past, draft], draft: later, future: future.slice(1) } : history;
  }
  const { run, at } = move;
  const continues = run !== undefined && run === last?.run && at - last.at < RUN_GAP_MS;
  const value = move.type === "edit" && draft.value && move.change(draft.value);
  const next = move.type === "replace" ? move.draft : value && value !== draft.value && draft.with(value, continues);
  if (!next) return history;
  return {
    past: continues ? past : [...past.slice(-MAX_UNDOS), draft],
    draft: next,
    future: [],
    last: run ? { run, at } : undefined,
  };
}

/** The canvas, the forms and the YAML editor have this one history. */
export const useHistory = (drafts: () => Draft[]): [History, (move: Move) => void] =>
  useReducer(moved, null, (): History => {
    const past = drafts();
    return { draft: past.pop() as Draft, past, future: [] };
  });
