/** What a run's events add up to. Taking one costs the same however many came before. */
import { isSettled, type StepStatus } from "../../../protocol/runs.ts";
import type { RunEventRecord, StepEventRecord, VoteRecord } from "../../api/records.ts";

export type Note = Exclude<RunEventRecord, StepEventRecord>;
export type Tally = Partial<Record<StepStatus, number>>;

/** One pass of one step, in one body. */
export interface Instance {
  id: string;
  site: string;
  latest: StepEventRecord;
  /** Of its latest attempt. */
  input?: StepEventRecord["input"];
  /** The last event of each attempt that has failed. */
  failures: StepEventRecord[];
}

export const siteOf = (id: string): string => id.replaceAll(/\[\d+\]/g, "");
export const isTopLevel = (id: string): boolean => !/[.[{]/.test(id.replace(/\.when$/, ""));
export const hasFailed = (status: StepStatus): boolean => status === "failed" || status === "timeout";

export class History {
  seq = 0;
  hasChildren = false;
  /** In the order in which they began. */
  readonly passes: Instance[] = [];
  /** The latest pass of each. */
  readonly byId = new Map<string, Instance>();
  readonly tallies = new Map<string, Tally>();
  readonly notes: Note[] = [];
  readonly votes: (VoteRecord & { step: string })[] = [];

  take(event: RunEventRecord): void {
    this.seq = event.seq;
    if (event.type === "step") return this.#takeStep(event);
    this.notes.push(event);
    if (event.type === "gate.decided") this.votes.push(...event.votes.map((vote) => ({ ...vote, step: event.step })));
  }

  #takeStep(event: StepEventRecord): void {
    const { step: id, status } = event;
    let instance = this.byId.get(id);
    const site = instance?.site ?? siteOf(id);
    const before = instance?.latest.status;
    const tally = this.tallies.get(site) ?? {};
    if (before) tally[before] = (tally[before] ?? 0) - 1;
    tally[status] = (tally[status] ?? 0) + 1;
    this.tallies.set(site, tally);
    // A cancelled call can still turn out to be done.
    if (!instance || (before && isSettled(before) && !(before === "cancelled" && status === "done"))) {
      instance = { id, site, latest: event, failures: [] };
      this.passes.push(instance);
      this.byId.set(id, instance);
    }
    instance.latest = event;
    instance.input = event.input ?? instance.input;
    this.hasChildren ||= Boolean(event.child) || event.kind === "workflow" || event.kind === "subagent";
    if (event.error && instance.failures.at(-1)?.attempt !== event.attempt) instance.failures.push(event);
  }
}
