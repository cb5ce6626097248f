/** Every Restate handler, with what it takes and gives. Callers and handlers are both checked against this. */

import type { Json } from "../values/json.ts";
import type { AdmissionServices, TurnedAway } from "./admission.ts";
import type { ArtifactServices } from "./artifacts.ts";
import type { AuditServices } from "./audit.ts";
import type { BudgetServices } from "./budgets.ts";
import type { CallRequest } from "./calls.ts";
import type { Application, Applied, Catalog, CatalogChange, CatalogPut, Moment } from "./catalog.ts";
import type { ChildServices } from "./children.ts";
import type { ConversationServices } from "./conversations.ts";
import type { Casting, CastResult, Gate } from "./gates.ts";
import type { Letter } from "./letters.ts";
import type { LimiterServices } from "./limiters.ts";
import type { MemoryServices } from "./memory.ts";
import type { Asker, DeploymentPause, PauseServices } from "./pauses.ts";
import type { PolicyServices } from "./policies.ts";
import type { Bequest, RetryOrder, RetryReply } from "./retries.ts";
import type { HistoryEntry, RunEvent, RunSummary, RunView, StartRequest, StepView } from "./runs.ts";
import type { SignalServices } from "./signals.ts";
import type { StreamServices } from "./streams.ts";
import type { SubagentServices } from "./subagents.ts";
import type { TaskServices } from "./tasks.ts";
import type { ToolServices } from "./tools.ts";
import type { TriggerServices } from "./triggers.ts";
import type { WaitServices } from "./waits.ts";
import type { WatchServices } from "./watches.ts";
import type { OpenCallback, WebhookServices } from "./webhooks.ts";

/** Wakes when the run ends, or when its history has more than `pages` pages. */
export type Interest = { pages: number | null };

export interface Services
  extends AdmissionServices,
    ArtifactServices,
    AuditServices,
    BudgetServices,
    MemoryServices,
    StreamServices,
    SubagentServices,
    TaskServices,
    WebhookServices,
    LimiterServices,
    PauseServices,
    PolicyServices,
    ChildServices,
    ConversationServices,
    SignalServices,
    ToolServices,
    TriggerServices,
    WatchServices,
    WaitServices {
  /** Keyed by run id. */
  Run: {
    /**
     * With `eager`, the first slice makes calls before it answers. A second start changes nothing, unless
     * `minted` vouches that the id was made at that moment for this one request, which spares a round trip.
     */
    start(request: StartRequest & { eager?: boolean; minted?: Moment }): RunView | TurnedAway;
    /** A gate's outcome comes with the gate's id as its idempotency key. If it ends the run, the reply is the run. */
    event(event: RunEvent): RunView | null;
    /** Starts a new run that goes on from this ended one. */
    retry(order: RetryOrder): RetryReply;
    /** Takes pages for a retry that is about to start. With null, it was turned away. */
    inherit(bequest: Bequest | null): null;
    /** Sleeps until `at`, and then sends the alarm. */
    ring(alarm: { at: number }): null;
    watch(watcher: Interest & { awakeable: string; until: number }): null;
    /** Posts the letter now, and after each slice that changes how the run stands as an A2A task. */
    observe(letter: Letter): null;
    /** Deletes the run, if its retention is over. */
    purge(request: { now: number }): null;
    /** A pool asks whether the run will ever give back its slot. */
    audit(request: { pool: string }): null;
    verify(request: { pool: string; suspect?: string }): null;

    summary(none: null): RunSummary | null;
    view(none: null): RunView | null;
    /** As `view`, once the run has taken the events that are already in its queue. */
    viewInTurn(none: null): RunView | null;
    follow(request: Interest & { forMs: number }): RunView | null;
    history(request: { page: number }): HistoryEntry[] | null;
    openInstances(none: null): StepView[];
    chunk(request: { page: string; index: number }): Uint8Array;
    callback(request: { token: string }): OpenCallback | null;
    gate(request: { id: string }): { gate: Gate; open: boolean } | null;
    gates(request: { after: string; limit: number }): Gate[];
  };
  /** `detached`: a slice has already sent the call, and its process holds the reply. */
  Effect: { call(effect: { request: CallRequest; detached: boolean }): null };
  /** Sleeps until `at`, and then sends the letter. */
  Alarm: { ring(alarm: { letter: Letter; at: number }): null };
  /** Keyed by gate id. */
  Gate: { run(none: null): null; cast(casting: Casting): CastResult };
  /** Keyed by `CATALOG_KEY`. */
  Catalog: {
    apply(application: Application): Applied;
    put(entry: CatalogPut): CatalogChange;
    remove(request: { name: string; by?: string }): CatalogChange;
    arm(request: { name: string; armed: boolean; by?: string }): CatalogChange;
    pause(asker: Asker): DeploymentPause;
    resume(asker: Asker): null;
    read(none: null): Catalog | null;
  };
  /** Keyed by `CATALOG_KEY`. */
  Retention: {
    plan(settings: { retentionMs: number; auditMs?: number }): null;
    sweep(plan: { round: number }): null;
    purge(batch: { runs: string[]; now: number }): null;
  };
  /** Keyed by hash. */
  Definition: { put(document: Json): null; get(none: null): Json };
}

export type ServiceName = keyof Services;
export type HandlerName<Service extends ServiceName> = keyof Services[Service] & string;

export type InputOf<
  Service extends ServiceName,
  Handler extends HandlerName<Service>,
> = Services[Service][Handler] extends (input: infer Input) => unknown ? Input : never;

export type OutputOf<
  Service extends ServiceName,
  Handler extends HandlerName<Service>,
> = Services[Service][Handler] extends (input: never) => infer Output ? Output : never;

/** The keys of a run's state that listings query. */
export const SUMMARY_KEY = "summary";
export const OPEN_GATE_PREFIX = "gate/";
