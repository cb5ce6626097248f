/** A run's state with the means to find things in it, and what has come of it since the driver last looked. */

import { type Definition, type Graph, outermostOf, type Step } from "../language/definition.ts";
import type { TurnedAway } from "../protocol/admission.ts";
import { type Ambient, QUIET } from "../protocol/catalog.ts";
import type { Letter } from "../protocol/letters.ts";
import type { MemoryReader } from "../protocol/memory.ts";
import {
  type EndStatus,
  type HistoryEntry,
  hasEnded,
  isSettled,
  type StepStatus,
  type StepView,
} from "../protocol/runs.ts";
import type { PageReader } from "../protocol/stored.ts";
import { shorten } from "../values/text.ts";
import { releaseSlots } from "./admission.ts";
import { announceEnd } from "./announcements.ts";
import { Data } from "./data.ts";
import { endStepPause } from "./pauses.ts";
import { gateIdOf, type Place, Scope, splitTicket } from "./place.ts";
import { note, takeTrace } from "./retrying/tracing.ts";
import type { Command, Conclusion, RunState, ScopeState, StepState } from "./state.ts";
import { clearTimers } from "./timers.ts";
import { keepUndo } from "./undos.ts";
import { endCompensation, startUnwinding } from "./unwinding.ts";
import { Vars } from "./vars.ts";

export const MAX_ERROR_LENGTH = 2000;

export const freshSteps = ({ steps }: Graph): StepState[] =>
  steps.map(({ id, kind }) => ({ id, kind: kind.name, status: "pending", attempt: 0, pass: 1 }));

export const viewOfStep = (
  { kind, status, attempt, output, shown, error, startedAt, finishedAt, child, tokens, kept }: StepState,
  id: string,
): StepView => ({
  id,
  kind,
  status,
  attempt,
  output: shown ?? output,
  error,
  startedAt,
  finishedAt,
  child,
  tokens,
  kept,
});

export class Machine {
  readonly data: Data;
  readonly vars: Vars;
  readonly commands: Command[] = [];
  readonly history: HistoryEntry[] = [];
  /** The keys of the scopes whose data has changed since the steps that watch it last looked. */
  readonly changedScopes = new Set<string>();
  now = 0;
  ambient: Ambient = QUIET;
  /** Roughly how much computing the run has done, counted in steps. */
  effort = 0;
  wantsSave = false;
  /** The run is new, and has not yet shown a status. */
  isUnseen = false;
  /** Who has asked for it, if it is new and a retry. */
  askedBy?: string;
  turnedAway?: TurnedAway;
  openScopes: number;
  readonly #scopes = new Map<string, Scope>();

  constructor(
    readonly definition: Definition,
    readonly state: RunState,
    readPage: PageReader,
    readonly readMemory: MemoryReader = () => Promise.reject(new Error("this driver has no memory")),
  ) {
    this.data = new Data(readPage, state.settings.inlineMaxBytes);
    this.vars = new Vars(state, definition.variables, this.data);
    this.openScopes = Object.keys(state.scopes).length;
  }

  get hasEnded(): boolean {
    return hasEnded(this.state.status);
  }

  get top(): Scope {
    return this.scope("") as Scope;
  }

  scope(key: string): Scope | undefined {
    const known = this.#scopes.get(key);
    const state = this.state.scopes[key];
    if (known || !state) return known;
    const scope = new Scope(key, ...this.#surroundingsOf(state));
    this.#scopes.set(key, scope);
    return scope;
  }

  /** The step that a ticket names, whichever attempt it is in now. */
  placeOf(ticket: string): Place | undefined {
    const [key, id] = splitTicket(ticket);
    const scope = this.scope(key);
    const step = scope?.graph.byId.get(id);
    return step && scope?.at(step);
  }

  /** The step that is in this very attempt, if there still is one. */
  find(ticket: string): Place | undefined {
    const place = this.placeOf(ticket);
    return place?.state.flight && place.ticket === ticket ? place : undefined;
  }

  addScope(key: string, state: ScopeState): Scope {
    this.state.scopes[key] = state;
    this.openScopes++;
    return this.scope(key) as Scope;
  }

  /** Cancels what is unfinished in a body, and forgets it. The history keeps its steps. */
  closeScope(scope: Scope): void {
    this.#cancelSteps(scope);
    delete this.state.scopes[scope.key];
    this.#scopes.delete(scope.key);
    this.openScopes--;
  }

  setStatus(place: Place, status: StepStatus): void {
    const { state, scope } = place;
    state.status = status;
    this.changedScopes.add(scope.key);
    if (isSettled(status) && state.startedAt !== undefined) state.finishedAt = this.now;
    if (state.shown) this.state.sawSensitive = true;
    const step = viewOfStep(state, place.id);
    if (state.undo && status === "done") keepUndo(this, state.undo, state);
    if (isSettled(status)) state.undo = state.unanswered = undefined;
    if (scope.owner && scope.state.undoes?.site === scope.owner.step.id) scope.owner.state.compensation = step;
    // The run's record shows the outputs of the top level.
    if (!scope.owner) step.output = undefined;
    this.history.push({ at: this.now, type: "step", step, trace: takeTrace(place) });
  }

  tell(letters: Letter[] = []): void {
    for (const letter of letters) this.commands.push({ type: "tell", letter });
  }

  /** Lets go of all that the step's attempt holds. `answered` means that its call or gate has ended by itself. */
  release(place: Place, answered = false): void {
    const { state } = place;
    const { flight } = state;
    if (!flight) return;
    clearTimers(this.state, place);
    if (flight.items?.length) note(place, { items: flight.items });
    for (const key in flight.open) this.closeScope(this.scope(key) as Scope);
    if (flight.on === "call" && !answered) this.commands.push({ type: "abort", ticket: place.callTicket });
    if (flight.on === "gate") this.closeGate(place, answered);
    if (flight.watches) {
      const { ticket } = place;
      this.state.watching = this.state.watching?.filter((other) => other !== ticket);
    }
    if (this.state.pauses) endStepPause(this, place.ticket);
    this.tell(flight.leave);
    this.tell(flight.abandon);
    if (flight.clearance) this.tell(Object.values(flight.clearance.undo));
    state.flight = undefined;
  }

  closeGate({ state, callTicket, waitTicket: ticket }: Place, decided: boolean): void {
    if (state.flight?.mail?.sending) this.commands.push({ type: "abort", ticket: callTicket });
    this.commands.push({ type: "close-gate", id: gateIdOf(this.state, ticket), ticket, decided });
  }

  cancelStep(place: Place): void {
    const { state, scope } = place;
    if (isSettled(state.status)) return;
    this.release(place);
    state.queued = undefined;
    if (state.attempt || !scope.owner) this.setStatus(place, "cancelled");
  }

  /** What would end the run fails only the compensation that is under way, if the run has come to those. */
  end(status: EndStatus, reason?: string, more: Pick<Conclusion, "cause" | "by"> = {}): void {
    if (this.hasEnded) return;
    const conclusion = { status, reason: reason && shorten(reason, MAX_ERROR_LENGTH), ...more };
    if (this.state.unwinding) endCompensation(this, conclusion.reason ?? status);
    else if (!startUnwinding(this, conclusion)) this.conclude(conclusion);
  }

  /** Cancels all that is unfinished. */
  halt(): void {
    this.state.timers = [];
    this.#cancelSteps(this.top);
    this.state.ready.length = 0;
  }

  /** Ends the run now, whatever is left to undo. */
  conclude({ status, reason: whole, cause, by }: Conclusion): void {
    this.halt();
    const reason = whole && shorten(whole, MAX_ERROR_LENGTH);
    const error = status === "completed" ? null : (reason ?? null);
    Object.assign(this.state, { status, error, cause: cause ?? null, finishedAt: this.now, undos: undefined });
    this.history.push({ at: this.now, type: "run", status, reason, by });
    delete this.state.pauses;
    delete this.state.breakpoint;
    releaseSlots(this);
    if (!this.isUnseen) announceEnd(this);
  }

  #surroundingsOf(state: ScopeState): [Graph, ScopeState, Place?] {
    const { graph, compensations } = this.definition;
    const { undoes } = state;
    if (undoes) {
      const outermost = graph.byId.get(outermostOf(undoes.site)) as Step;
      return [compensations.get(undoes.site)?.compensation?.graph as Graph, state, this.top.at(outermost)];
    }
    const owner = state.owner && this.find(state.owner.ticket);
    return [owner ? owner.bodyGraph(state.owner?.slot ?? null) : graph, state, owner];
  }

  #cancelSteps(scope: Scope): void {
    for (const step of scope.graph.steps) this.cancelStep(scope.at(step));
  }
}
