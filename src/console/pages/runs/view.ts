import type { RunRecord } from "../../api/records.ts";
import type { History } from "./history.ts";

/** What each part of a run's page is given. A selection is a step's id, such as `each[3].get`, or its site. */
export type RunView = { run: RunRecord; history: History; onSelect(step: string | undefined): void };
