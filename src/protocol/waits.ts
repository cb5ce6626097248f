import type { Json } from "../values/json.ts";
import type { Waiter } from "./letters.ts";

/** How a wait ends. The first verdict on a wait stands. */
export type Verdict = { type: "heard"; value: Json } | { type: "expired" } | { type: "closed" };

export interface WaitServices {
  /** Keyed by the wait's id. */
  Wait: {
    /** True if this verdict is the first. The waiter is then told. `closes` is for a wait that may never begin. */
    decide(decision: { waiter: Waiter; verdict: Exclude<Verdict, { type: "closed" }>; closes?: true }): boolean;
    /** What a verdict that came before the wait began has to say. */
    recall(none: null): Json;
    /** Closes the wait, and starts the retention that deletes it. */
    run(none: null): null;
  };
}
