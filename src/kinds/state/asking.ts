/** What the kinds share that put one question to a keeper, and have its answer for their output. */
import type { Letter } from "../../protocol/letters.ts";
import { type Json, valueAt } from "../../values/json.ts";
import { type Action, done, fail } from "../kind.ts";

export const asking = (ask: Letter): Action<null> => ({ type: "wait", memo: null, ask });

function answered(answer: Json): Action<null> {
  const refusal = valueAt(answer, ["refusal"]);
  return typeof refusal === "string" ? fail(refusal) : done(answer);
}

export const ASKS = { group: "state", asks: true, onHeard: answered } as const;
