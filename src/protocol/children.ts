/** Runs that start, follow and join other runs. */

import type { Json, JsonObject } from "../values/json.ts";
import type { Waiter } from "./letters.ts";
import type { Principal } from "./principals.ts";
import type { RunStatus, RunSummary, StartRequest } from "./runs.ts";
import type { Caller } from "./tools.ts";

export interface ChildOrder {
  waiter: Waiter;
  name: string;
  version?: string;
  /** Of a definition that is not in the catalog. */
  hash?: string;
  start?: string;
  inputs?: Json;
  /** What the child has from its parent. */
  heritage: Pick<StartRequest, "id" | "principal" | "actor" | "ancestors" | "lineage" | "parentSpan">;
  /** The step hears the child's `Ending`. */
  awaited: boolean;
  /** The child is cancelled if its parent is, even after the step has ended. */
  tied: boolean;
  /** Whose rights must admit the workflow, and the start. `caller` has named the workflow to a tool. */
  rights: { workflow?: Principal; start?: Principal; caller?: Caller };
}

export type ChildNews = { started: string; status: RunStatus } | { refusal: string };

export type JoinOutcome = { results: JsonObject; timedOut: boolean } | { refusal: string };

export interface ChildServices {
  /** Keyed by the parent's id. */
  Children: {
    /** The waiter hears `ChildNews`. */
    start(order: ChildOrder): null;
    cancel(request: { child: string; reason: string }): null;
    forget(ending: { child: string; value: Json }): null;
    /** The parent has ended. */
    close(ending: { value: Json }): null;
  };
  /** Keyed by the attempt's id. The waiter hears one `JoinOutcome`. */
  Join: {
    open(terms: { waiter: Waiter; handles: string[]; min: number; onlyOf?: string }): null;
    ended(ending: { index: number; value: Json }): null;
    expire(none: null): null;
    close(none: null): null;
  };
  /** Null for a run that is unknown or out of reach. */
  Lookup: { summaries(request: { runs: string[]; onlyOf?: string }): (RunSummary | null)[] };
}
